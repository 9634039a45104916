/* Random numbers that are the same with any C library. */
#include "random.h"

struct dice common, own, whim;

/* The finalizer of SplitMix64, over both numbers. */
uint64_t mix(uint64_t first, uint64_t second) {
    uint64_t bits = first + (second + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

int below(struct dice *dice, int limit) {
    dice->state = mix(dice->state, 0);
    return dice->state % limit;
}

bool one_in(struct dice *dice, int cases) {
    return below(dice, cases) == 0;
}
