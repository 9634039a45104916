#include "extrapolation.h"

#include <fenv.h>

/* Newton's formula: the next value is the newest plus its backward differences of every order. `oldest` holds the
 * differences of each order that end at the oldest reference so far.
 *
 * Sender and receiver must agree in every bit. So there is no product, which a compiler might fuse with a sum, and a
 * NaN, whose bits depend on the processor, becomes 0. */
#define EXTRAPOLATE(type)                                                                                              \
    for (size_t place = 0; place < size; place += VECTOR_BYTES) {                                                      \
        typedef VECTOR_OF(type) numbers;                                                                               \
        numbers newest = (numbers)vector_at(starts[0] + place);                                                        \
        numbers oldest[MOST_REFERENCES] = {newest};                                                                    \
        numbers change = {0};                                                                                          \
        UNROLLED for (unsigned age = 1; age < MOST_REFERENCES; age++) {                                                \
            if (age >= order)                                                                                          \
                break;                                                                                                 \
            numbers difference = (numbers)vector_at(starts[age] + place);                                              \
            UNROLLED for (unsigned level = 0; level < age; level++) {                                                  \
                numbers higher = oldest[level] - difference;                                                           \
                oldest[level] = difference;                                                                            \
                difference = higher;                                                                                   \
            }                                                                                                          \
            oldest[age] = difference;                                                                                  \
            change += difference;                                                                                      \
        }                                                                                                              \
        numbers guess = newest + change;                                                                               \
        vector bytes = (vector)guess & (vector)(guess == guess);                                                       \
        memcpy(guesses + place, &bytes, sizeof bytes);                                                                 \
    }

void extrapolate(const struct prediction *prediction, const void *const references[], size_t offset, size_t size,
                 uint8_t *guesses) {
    unsigned order = prediction->order;
    const uint8_t *starts[MOST_REFERENCES] = {0};
    for (unsigned age = 0; age < order; age++)
        starts[age] = (const uint8_t *)references[age] + offset;
    /* The program may round otherwise, flush small numbers to zero, or trap exceptions. */
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    if (prediction->is_float && prediction->width == 8) {
        EXTRAPOLATE(double)
    } else if (prediction->is_float) {
        EXTRAPOLATE(float)
    } else if (prediction->width == 8) {
        EXTRAPOLATE(uint64_t)
    } else if (prediction->width == 4) {
        EXTRAPOLATE(uint32_t)
    } else if (prediction->width == 2) {
        EXTRAPOLATE(uint16_t)
    } else {
        EXTRAPOLATE(uint8_t)
    }
    fesetenv(&environment);
}
