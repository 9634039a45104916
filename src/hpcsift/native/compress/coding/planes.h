/* The shuffle: plane k holds byte k of every residual, so that the high planes are nearly all zeros. */
#pragma once
#include "values.h"

/* A cache line lies between planes, since at a power of two apart they would compete for the same sets of the cache. */
enum { PLANE_GAP = 64 };

static inline size_t plane_start(unsigned plane, size_t count) {
    return plane * (count + PLANE_GAP);
}

/* The planes end at plane_start(width, count). */
void split_planes(const uint8_t *values, const uint8_t *guesses, size_t count, unsigned width, uint8_t *planes);

/* The guesses may be earlier values of the same buffer. */
void join_planes(const uint8_t *planes, const uint8_t *guesses, size_t count, unsigned width, uint8_t *values);
