/* Values of any width, one at a time and in vectors. */
#pragma once
#include "coding.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a value's first byte must be its lowest");

/* A kernel is written once, and compiled for each width by a call with a constant. */
#define SPECIALIZED static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 8")

enum {
    /* A message is coded in blocks, which bounds the working memory. This is also the size of zstd's own blocks. */
    BLOCK_BYTES = 128 << 10,
    /* Every x86-64 and every aarch64 has vectors of this size. */
    VECTOR_BYTES = 16,
};

/* 2^64 over the golden ratio. Its multiples are spread evenly and follow no short period (Knuth's hashing). */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

#define VECTOR_OF(type) type __attribute__((vector_size(VECTOR_BYTES)))
typedef VECTOR_OF(uint8_t) vector;

SPECIALIZED vector vector_at(const uint8_t *bytes) {
    vector values;
    memcpy(&values, bytes, sizeof values);
    return values;
}

SPECIALIZED uint64_t value_at(const void *bytes, ptrdiff_t index, unsigned width) {
    uint64_t value = 0;
    memcpy(&value, (const char *)bytes + index * (ptrdiff_t)width, width);
    return value;
}

SPECIALIZED uint64_t low_bits(uint64_t value, unsigned count) {
    return count < 64 ? value & ((UINT64_C(1) << count) - 1) : value;
}

SPECIALIZED unsigned bit_length(uint64_t value) {
    return 64 - __builtin_clzll(value | 1) - (value == 0);
}

/* The residual is the difference of the bit patterns, with 0, -1, 1, -2 turned into 0, 1, 2, 3 (zigzag). So a small
 * one has leading zeros whatever its sign. */
SPECIALIZED uint64_t residual_of(uint64_t value, uint64_t guess, unsigned width) {
    unsigned unused_bits = 64 - 8 * width;
    int64_t difference = (int64_t)((value - guess) << unused_bits) >> unused_bits;
    return (uint64_t)difference << 1 ^ (uint64_t)(difference >> 63);
}

SPECIALIZED uint64_t value_of(uint64_t residual, uint64_t guess) {
    return guess + (residual >> 1 ^ -(residual & 1));
}

/* Of IEEE 754's formats with 4 and 8 bytes. */
SPECIALIZED unsigned fraction_bits(unsigned width) {
    return width == 4 ? 23 : 52;
}

SPECIALIZED int exponent_bias(unsigned width) {
    return width == 4 ? 127 : 1023;
}

SPECIALIZED int exponent_of(uint64_t value, unsigned width) {
    return (int)(low_bits(value, 8 * width - 1) >> fraction_bits(width)) - exponent_bias(width);
}
