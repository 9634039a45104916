/* Splits each float into a symbol, which an entropy coder can shorten, and bits that are noise.
 *
 * Byte planes cut a residual at fixed places, so several planes pay for saying where its leading zeros end. Here one
 * symbol says it. That is shorter, and leaves zstd one plane to code.
 */
#pragma once
#include "values.h"

struct float_parts {
    uint8_t symbols[BLOCK_BYTES / sizeof(float)];
    /* No value takes more bits than it has. They are read and written 8 bytes at a time. */
    uint8_t bits[BLOCK_BYTES + sizeof(uint64_t)];
};

/* The values are at most a block, and 4 or 8 bytes wide. Returns how many bytes the bits fill. */
size_t split_floats(const uint8_t *values, const uint8_t *guesses, size_t count, unsigned width,
                    struct float_parts *parts);

/* Returns how many bytes of the bits were used, or SIZE_MAX if they make no sense. The guesses may be earlier values of
 * the same buffer. */
size_t join_floats(const struct float_parts *parts, const uint8_t *guesses, size_t count, unsigned width,
                   uint8_t *values);
