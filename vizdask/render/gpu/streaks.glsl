// The passes of streak_passes.py. Each function works out one item of `result`.

layout(std430, binding = 0) writeonly buffer Result { float result[]; };
layout(std430, binding = 1) readonly buffer First { float first[]; };
layout(std430, binding = 2) readonly buffer Second { float second[]; };
layout(std430, binding = 3) readonly buffer Third { float third[]; };

// Of `first`.
#define HEIGHT int(NUMBERS[0])
#define WIDTH int(NUMBERS[1])
#define PAIR(array, place) vec2(array[place], array[(place) + 1])

void directions(int item) {
    int block = item / 4, columns = (WIDTH + 1) / 2;
    ivec2 corner = 2 * ivec2(block % columns, block / columns);
    dvec2 sum = dvec2(0);
    for (int k = 0; k < 4; k++) {
        ivec2 pixel = min(corner + ivec2(k % 2, k / 2), ivec2(WIDTH, HEIGHT) - 1);
        sum += dvec2(first[pixel.y * WIDTH + pixel.x], second[pixel.y * WIDTH + pixel.x]);
    }
    double size = length(sum);
    bool flows = size > 0 && !isinf(size) && !isnan(size);
    result[item] = flows ? float((item % 2 == 0 ? sum.x : sum.y) / size) * (item % 4 < 2 ? 1 : -1) : 0;
}

void follow(int item) {
    int block = item / 4, axis = item % 4;
    vec2 stride = PAIR(first, item - item % 2);
    ivec2 last = ivec2(WIDTH, HEIGHT) - 1;
    vec2 end = clamp(vec2(block % WIDTH, block / WIDTH) + 0.5 * stride, vec2(0), vec2(last));
    ivec2 low = ivec2(end), high = min(low + 1, last);
    vec2 part = end - low;
    int top = 4 * low.y * WIDTH + axis, bottom = 4 * high.y * WIDTH + axis;
    float above = mix(second[top + 4 * low.x], second[top + 4 * high.x], part.x);
    float below = mix(second[bottom + 4 * low.x], second[bottom + 4 * high.x], part.x);
    result[item] = stride == vec2(0) ? 0 : first[item] + mix(above, below, part.y);
}

void average(int item) {
    int margin = int(NUMBERS[2]);
    ivec2 pixel = ivec2(item % WIDTH, item / WIDTH), inner = pixel - margin;
    ivec2 size = ivec2(WIDTH, HEIGHT) - 2 * margin;
    int block = 4 * (inner.y / 2 * (size.x / 2) + inner.x / 2);
    bool inside = all(greaterThanEqual(inner, ivec2(0))) && all(lessThan(inner, size));
    float sum = 0;
    if (inside && PAIR(second, block) != vec2(0)) {
        for (int tap = 0; tap < 4; tap++) {
            int way = block + 2 * (tap % 2);
            vec2 stride = tap < 2 ? NUMBERS[3] * PAIR(second, way) : NUMBERS[4] * PAIR(third, way);
            vec2 end = vec2(pixel - inner % 2) + NUMBERS[5] + stride;
            end = clamp(end, vec2(0), vec2(WIDTH, HEIGHT) - 3);
            ivec2 low = ivec2(end) + inner % 2;
            int at = low.y * WIDTH + low.x;
            vec2 between = mix(PAIR(first, at), PAIR(first, at + WIDTH), fract(end.y));
            sum += mix(between.x, between.y, fract(end.x));
        }
    }
    result[item] = sum / 4;
}

void sharpen(int item) {
    int column = item % WIDTH, row = item / WIDTH;
    result[item] = 0;
    if (column > 0 && row > 0 && column < WIDTH - 1 && row < HEIGHT - 1) {
        float around = first[item - WIDTH] + first[item + WIDTH] + first[item - 1] + first[item + 1];
        result[item] = first[item] + NUMBERS[2] * (4 * first[item] - around);
    }
}

void to_gain(int item) {
    int margin = int(NUMBERS[2]), columns = int(NUMBERS[3]);
    float value = first[(item / columns + margin) * WIDTH + item % columns + margin];
    value *= inversesqrt(2 + value * value);
    result[item] = 1 + value * (value > 0 ? NUMBERS[4] : NUMBERS[5]);
}
