/* Values of any width as 64-bit integers, and the arithmetic of a prediction. */
#pragma once
#include "coding.h"

#include <string.h>

static inline uint64_t value_at(const void *bytes, size_t index, unsigned width) {
    uint64_t value = 0;
    memcpy(&value, (const char *)bytes + index * width, width);
    return value;
}

static inline uint64_t extrapolate(unsigned order, uint64_t a, uint64_t b, uint64_t c) {
    if (order == 1)
        return a;
    if (order == 2)
        return 2 * a - b;
    return 3 * (a - b) + c;
}

/* Turns 0, -1, 1, -2 into 0, 1, 2, 3, so that a small difference has leading zeros whatever its sign. */
static inline uint64_t zigzag(uint64_t difference, unsigned width) {
    unsigned unused_bits = 64 - 8 * width;
    int64_t extended = (int64_t)(difference << unused_bits) >> unused_bits;
    return (uint64_t)extended << 1 ^ (uint64_t)(extended >> 63);
}

static inline uint64_t unzigzag(uint64_t residual) {
    return residual >> 1 ^ -(residual & 1);
}
