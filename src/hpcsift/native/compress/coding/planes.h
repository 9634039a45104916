/* The shuffle: plane k holds byte k of every residual, so that the high planes are nearly all zeros. */
#pragma once
#include "values.h"

/* A cache line lies between planes, since at a power of two apart they would compete for the same sets of the cache. */
enum { PLANE_GAP = 64, PLANES_BYTES = BLOCK_BYTES + 8 * PLANE_GAP };

static inline size_t plane_start(unsigned plane, size_t count) {
    return plane * (count + PLANE_GAP);
}

/* The values are at most a block. */
void split_planes(const uint8_t *values, const uint8_t *guesses, size_t count, unsigned width,
                  uint8_t planes[PLANES_BYTES]);

/* The guesses may be earlier values of the same buffer. */
void join_planes(const uint8_t planes[PLANES_BYTES], const uint8_t *guesses, size_t count, unsigned width,
                 uint8_t *values);
