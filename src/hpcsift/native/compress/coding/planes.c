#include "planes.h"

/* So many values fill one vector of each plane. */
enum { GROUP_VALUES = VECTOR_BYTES };

#ifdef __clang__
#define PICK_BYTES(first, second, ...) __builtin_shufflevector(first, second, __VA_ARGS__)
#else
#define PICK_BYTES(first, second, ...) __builtin_shuffle(first, second, (vector){__VA_ARGS__})
#endif

/* Interleaves the two halves of a group, which rotates the bits of each byte's position left by one. The position has
 * 4 bits for the value, above those for the byte in it. So 4 rounds give planes, and log2(width) more give values. */
SPECIALIZED void interleave(vector group[8], unsigned width, unsigned rounds) {
    UNROLLED for (unsigned round = 0; width > 1 && round < rounds; round++) {
        vector mixed[8];
        UNROLLED for (unsigned pair = 0; pair < width / 2; pair++) {
            vector first = group[pair];
            vector second = group[pair + width / 2];
            mixed[2 * pair] = PICK_BYTES(first, second, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            mixed[2 * pair + 1] =
                PICK_BYTES(first, second, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
        UNROLLED for (unsigned index = 0; index < width; index++) {
            group[index] = mixed[index];
        }
    }
}

/* residual_of and value_of, on vectors. */
#define RESIDUALS(type, values, guesses)                                                                               \
    ({                                                                                                                 \
        VECTOR_OF(type) difference = (VECTOR_OF(type))values - (VECTOR_OF(type))guesses;                               \
        (vector)(difference << 1 ^ -(difference >> (8 * sizeof(type) - 1)));                                           \
    })
#define VALUES(type, residuals, guesses)                                                                               \
    ({                                                                                                                 \
        VECTOR_OF(type) residual = (VECTOR_OF(type))residuals;                                                         \
        (vector)((VECTOR_OF(type))guesses + (residual >> 1 ^ -(residual & 1)));                                        \
    })
#define RETURN_FOR_WIDTH(width, operation, ...)                                                                        \
    switch (width) {                                                                                                   \
    case 1:                                                                                                            \
        return operation(uint8_t, __VA_ARGS__);                                                                        \
    case 2:                                                                                                            \
        return operation(uint16_t, __VA_ARGS__);                                                                       \
    case 4:                                                                                                            \
        return operation(uint32_t, __VA_ARGS__);                                                                       \
    default:                                                                                                           \
        return operation(uint64_t, __VA_ARGS__);                                                                       \
    }

SPECIALIZED vector residuals_of(vector values, vector guesses, unsigned width) {
    RETURN_FOR_WIDTH(width, RESIDUALS, values, guesses);
}

SPECIALIZED vector values_of(vector residuals, vector guesses, unsigned width) {
    RETURN_FOR_WIDTH(width, VALUES, residuals, guesses);
}

SPECIALIZED void split(const uint8_t *values, const uint8_t *guesses, size_t count, unsigned width, uint8_t *planes) {
    size_t index = 0;
    for (; index + GROUP_VALUES <= count; index += GROUP_VALUES) {
        vector group[8];
        UNROLLED for (unsigned part = 0; part < width; part++) {
            size_t place = index * width + part * VECTOR_BYTES;
            group[part] = residuals_of(vector_at(values + place), vector_at(guesses + place), width);
        }
        interleave(group, width, 4);
        UNROLLED for (unsigned plane = 0; plane < width; plane++) {
            memcpy(planes + plane_start(plane, count) + index, &group[plane], VECTOR_BYTES);
        }
    }
    for (; index < count; index++) {
        uint64_t residual = residual_of(value_at(values, index, width), value_at(guesses, index, width), width);
        for (unsigned plane = 0; plane < width; plane++)
            planes[plane_start(plane, count) + index] = residual >> 8 * plane;
    }
}

SPECIALIZED void join(const uint8_t *planes, const uint8_t *guesses, size_t count, unsigned width, uint8_t *values) {
    /* Where a guess is a value of the same vector, the values must be made one by one. */
    bool is_sequential = (uintptr_t)values - (uintptr_t)guesses < VECTOR_BYTES;
    size_t index = 0;
    for (; !is_sequential && index + GROUP_VALUES <= count; index += GROUP_VALUES) {
        vector group[8];
        UNROLLED for (unsigned plane = 0; plane < width; plane++) {
            group[plane] = vector_at(planes + plane_start(plane, count) + index);
        }
        interleave(group, width, __builtin_ctz(width));
        UNROLLED for (unsigned part = 0; part < width; part++) {
            size_t place = index * width + part * VECTOR_BYTES;
            vector joined = values_of(group[part], vector_at(guesses + place), width);
            memcpy(values + place, &joined, VECTOR_BYTES);
        }
    }
    for (; index < count; index++) {
        uint64_t residual = 0;
        UNROLLED for (unsigned plane = 0; plane < width; plane++) {
            residual |= (uint64_t)planes[plane_start(plane, count) + index] << 8 * plane;
        }
        uint64_t value = value_of(residual, value_at(guesses, index, width));
        memcpy(values + index * width, &value, width);
    }
}

void split_planes(const uint8_t *values, const uint8_t *guesses, size_t count, unsigned width, uint8_t *planes) {
    if (width == 1)
        split(values, guesses, count, 1, planes);
    else if (width == 2)
        split(values, guesses, count, 2, planes);
    else if (width == 4)
        split(values, guesses, count, 4, planes);
    else
        split(values, guesses, count, 8, planes);
}

void join_planes(const uint8_t *planes, const uint8_t *guesses, size_t count, unsigned width, uint8_t *values) {
    if (width == 1)
        join(planes, guesses, count, 1, values);
    else if (width == 2)
        join(planes, guesses, count, 2, values);
    else if (width == 4)
        join(planes, guesses, count, 4, values);
    else
        join(planes, guesses, count, 8, values);
}
