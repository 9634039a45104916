/* The guess of a message from equally spaced earlier ones. */
#pragma once
#include "values.h"

/* Guesses `size` bytes, a multiple of VECTOR_BYTES, from those at `offset` in the references. The order is at least 2.
 * Every machine gives the same bits. */
void extrapolate(const struct prediction *prediction, const void *const references[], size_t offset, size_t size,
                 uint8_t *guesses);
