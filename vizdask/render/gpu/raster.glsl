// As `_rasterise` in raster.py. Atomics have 32 bits, so one pass finds each sample's least depth
// and a second the triangle that has it.

layout(std430, binding = 0) buffer Seen { uint seen[]; };
layout(std430, binding = 1) buffer Nearest { uint nearest[]; };
layout(std430, binding = 2) readonly buffer Screen { dvec4 screen[]; };
layout(std430, binding = 3) readonly buffer Triangles { int triangles[]; };
layout(std430, binding = 4) readonly buffer Slots { int slots[]; };
layout(std430, binding = 5) readonly buffer Offsets { dvec2 offsets[]; };

#define SIZE ivec2(NUMBERS[0], NUMBERS[1])
#define SAMPLES int(NUMBERS[2])
#define SHARES int(NUMBERS[3])
#define SLACK NUMBERS[4]
#define DEPTH_ORIGIN NUMBERS[5]

void clear(int place) {
    seen[place] = nearest[place] = ~0u;
}

// Bits that sort as the numbers do.
uint ordered(float number) {
    uint bits = floatBitsToUint(number);
    return number < 0 ? ~bits : bits | 0x80000000u;
}

void visit(int item, bool naming) {
    int triangle = item / SHARES;
    dvec4 a = screen[triangles[3 * triangle]], b = screen[triangles[3 * triangle + 1]];
    dvec4 c = screen[triangles[3 * triangle + 2]];
    if (!(max(a.z, max(b.z, c.z)) > 0)) return;
    ivec2 low = ivec2(0), high = SIZE;
    if (min(a.z, min(b.z, c.z)) > 0) {
        dvec2 p = a.xy / a.z, q = b.xy / b.z, r = c.xy / c.z;
        low = ivec2(clamp(min(p, min(q, r)), dvec2(0), dvec2(SIZE)));
        high = ivec2(clamp(max(p, max(q, r)) + 1, dvec2(0), dvec2(SIZE)));
    }
    dmat3 edges = dmat3(cross(b.xyz, c.xyz), cross(c.xyz, a.xyz), cross(a.xyz, b.xyz));
    for (int row = low.y + item % SHARES; row < high.y; row += SHARES) {
        for (int column = low.x; column < high.x; column++) {
            int slot = slots[row * SIZE.x + column];
            for (int k = 0; slot >= 0 && k < SAMPLES; k++) {
                dvec3 weights = dvec3(dvec2(column, row) + offsets[k], 1) * edges;
                weights = weights.x + weights.y + weights.z < 0 ? -weights : weights;
                double total = weights.x + weights.y + weights.z;
                if (min(weights.x, min(weights.y, weights.z)) < -SLACK * total) continue;
                if (!(total > 1e-9 * a.z * a.z && dot(weights, dvec3(a.z, b.z, c.z)) > 0)) continue;
                uint depth = ordered(float(dot(weights, dvec3(a.w, b.w, c.w)) / total - DEPTH_ORIGIN));
                int place = slot * SAMPLES + k;
                if (!naming) atomicMin(nearest[place], depth);
                // The two passes are compiled apart, and may round apart.
                else if (depth <= nearest[place] + 1u) atomicMin(seen[place], uint(triangle));
            }
        }
    }
}

void find_depths(int item) { visit(item, false); }

void name_triangles(int item) { visit(item, true); }
