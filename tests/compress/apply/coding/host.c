/* host LZ4 ZSTD: a difficult program to code messages in. It prints a line for each codec.
 *
 * It has functions named as those that liblz4 and libzstd call, as a program with another version of them would. Each
 * message is encoded in the default floating-point environment, and again and decoded in a hostile one.
 */
#include "compress/coding/coding.h"

#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef __SANITIZE_ADDRESS__
#define IMPOSTOR(name)                                                                                                 \
    void name(void) {                                                                                                  \
        abort();                                                                                                       \
    }
IMPOSTOR(LZ4_compress_fast)
IMPOSTOR(LZ4_compress_fast_extState)
IMPOSTOR(LZ4_decompress_safe)
IMPOSTOR(ZSTD_createCCtx_advanced)
IMPOSTOR(ZSTD_compressStream2)
IMPOSTOR(ZSTD_decompress_usingDDict)
#endif

enum { COUNT = 4096, ORDER = 3 };

static float steps[ORDER + 1][COUNT], decoded[COUNT];
static char first_code[2 * sizeof decoded], second_code[2 * sizeof decoded];

static void make_steps(void) {
    for (int age = 0; age <= ORDER; age++) {
        for (int index = 0; index < COUNT; index++)
            steps[age][index] = ldexp(sin(index + age * 0.3), index % 8 ? 0 : -130);
        steps[age][1] = INFINITY;
    }
}

static void make_environment_hostile(void) {
#ifdef __x86_64__
    enum { FLUSH_TO_ZERO = 0x8040 };
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | FLUSH_TO_ZERO);
#endif
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_INEXACT);
}

static void try_codec(enum codec codec) {
    struct values message = {steps[0], sizeof steps[0], sizeof(float)};
    const void *references[MOST_REFERENCES] = {steps[1], steps[2], steps[3]};
    struct prediction prediction = {.order = ORDER, .is_float = true};
    struct sketch sketches[ORDER + 1];
    struct earlier history[ORDER + 1];
    for (int age = 0; age <= ORDER; age++) {
        sketch_of((struct values){steps[age], message.size, message.width}, &sketches[age]);
        history[age] = (struct earlier){steps[age], &sketches[age], true};
    }
    size_t first_size = encode(codec, message, &prediction, references, first_code, sizeof first_code);

    make_environment_hostile();
    int traps = fegetexcept();
    errno = EDOM;
    unsigned order = predict(message, &sketches[0], history + 1, ORDER).order;
    size_t size = encode(codec, message, &prediction, references, second_code, sizeof second_code);
    bool is_decoded = decode(first_code, first_size, references, decoded, sizeof decoded);
    bool is_untouched =
        errno == EDOM && fegetround() == FE_UPWARD && fegetexcept() == traps && !fetestexcept(FE_ALL_EXCEPT);
    fesetenv(FE_DFL_ENV);

    bool is_same_code = size == first_size && memcmp(first_code, second_code, size) == 0;
    is_decoded = is_decoded && memcmp(decoded, steps[0], sizeof decoded) == 0;
    printf("order %u, same code %d, decoded %d, untouched %d\n", order, is_same_code, is_decoded, is_untouched);
}

int main(int count, char **arguments) {
    if (count != 3 || coding_open(arguments[1], arguments[2]))
        return 1;
    make_steps();
    for (enum codec codec = CODEC_LZ4; codec < CODEC_COUNT; codec++)
        try_codec(codec);
    return 0;
}
