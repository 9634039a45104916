#include "compress/links/links.h"

#include <time.h>

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

double processor_s(void) {
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

double wall_s(void) {
    return seconds_on(CLOCK_MONOTONIC);
}
