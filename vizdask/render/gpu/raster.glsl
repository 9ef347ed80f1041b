// As `_keep_nearest` in scene/covering.py, rounding for rounding. Atomics have 32 bits, so one pass
// finds each sample's least depth and a second the triangle that has it.

struct Vertex { vec4 at; vec4 box; };

layout(std430, binding = 0) buffer Seen { uint seen[]; };
layout(std430, binding = 1) buffer Depths { uint depths[]; };
layout(std430, binding = 2) readonly buffer Vertices { Vertex vertices[]; };
layout(std430, binding = 3) readonly buffer Corners { int corners[]; };
layout(std430, binding = 4) readonly buffer Samples { vec2 samples[]; };

#define LEFT int(NUMBERS[0])
#define TOP int(NUMBERS[1])
#define RIGHT int(NUMBERS[2])
#define SHARES int(NUMBERS[3])
#define NEAREST NUMBERS[4]

const uint SIGN = 0x80000000u, INFINITE = 0x7f800000u;

// From a float's bits, to bits that sort as the floats do.
uint ordered(uint bits) { return bits > SIGN ? ~bits : bits | SIGN; }

void clear(int place) {
    seen[place] = ~0u;
    depths[place] = ordered(INFINITE);
}

void restore_depths(int place) {
    depths[place] = depths[place] < SIGN ? ~depths[place] : depths[place] ^ SIGN;
}

float crossed(vec2 one, vec2 other) {
    precise float product = one.x * other.y - one.y * other.x;
    return product;
}

float tie(vec4 one, vec4 other) {
    float rightward = crossed(one.yz, other.yz), downward = crossed(one.zx, other.zx);
    return (rightward != 0 ? rightward : downward) > 0 ? -1e-37 : 0.0;
}

void visit(int item, bool naming) {
    int triangle = item / SHARES;
    Vertex first = vertices[corners[3 * triangle]], second = vertices[corners[3 * triangle + 1]];
    Vertex third = vertices[corners[3 * triangle + 2]];
    vec4 a = first.at, b = second.at, c = third.at;
    if (!(max(a.z, max(b.z, c.z)) > 0)) return;
    ivec4 box = ivec4(min(first.box, min(second.box, third.box)));
    vec3 ties = vec3(tie(b, c), tie(c, a), tie(a, b));
    for (int row = box.y + item % SHARES; row < -box.w; row += SHARES) {
        for (int column = box.x; column < -box.z; column++) {
            for (int k = 0; k < 5; k++) {
                precise vec2 at = vec2(column, row) + samples[k];
                precise vec2 p = a.xy - at * a.z, q = b.xy - at * b.z, r = c.xy - at * c.z;
                vec3 weights = vec3(crossed(q, r), crossed(r, p), crossed(p, q));
                bvec3 sides = greaterThan(weights, ties);
                if (any(sides) && !all(sides)) continue;
                precise float sum = weights.x * a.w + weights.y * b.w + weights.z * c.w;
                precise float total = weights.x + weights.y + weights.z;
                // A GPU's division of floats is not rounded to the nearest.
                precise float depth = float(double(sum) / double(total));
                if (total == 0 || !(depth > NEAREST)) continue;
                uint key = ordered(floatBitsToUint(depth));
                int place = 5 * ((row - TOP) * (RIGHT - LEFT) + column - LEFT) + k;
                if (!naming) atomicMin(depths[place], key);
                else if (key == depths[place]) atomicMin(seen[place], uint(triangle));
            }
        }
    }
}

void find_depths(int item) { visit(item, false); }

void name_triangles(int item) { visit(item, true); }
