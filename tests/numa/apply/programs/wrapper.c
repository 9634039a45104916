#include <stdlib.h>

/* Optimised, both are jumps. */
__attribute__((noinline)) static void *get(size_t bytes) {
    return malloc(bytes);
}

double *from_wrapper(size_t bytes) {
    return get(bytes);
}
