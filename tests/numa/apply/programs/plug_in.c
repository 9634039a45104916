/* A plug-in that fills an allocation of 256 pages and a global of 16. */
#include <stdlib.h>

static volatile char in_plug_in[16 * 4096] __attribute__((aligned(4096)));

void use(void) {
    volatile char *block = aligned_alloc(4096, 256 * 4096);
    for (int page = 0; page < 256; page++) {
        block[page * 4096] = 1;
        in_plug_in[page % 16 * 4096] = 1;
    }
    free((void *)block);
}
