/* libFuzzer's target for the decoder of `compress run`. It takes liblz4 and libzstd from the layer's variables.
 *
 * An input is a message's size in 3 bytes, the number of references in one, and then a code. Every buffer ends where
 * its allocation does, so that AddressSanitizer sees one byte too many. With WITHOUT_LIBFUZZER the inputs come from
 * stdin, each after its length in 4 bytes, and the number of accepted codes is printed.
 */
#include "compress/coding/values.h"

#include <stdio.h>
#include <stdlib.h>

enum { SIZE_BYTES = 3, PREFIX_BYTES = SIZE_BYTES + 1, LARGEST_MESSAGE = 2 * BLOCK_BYTES };

static uint8_t *reference_bytes;
static unsigned accepted;

int LLVMFuzzerInitialize(int *count, char ***arguments) {
    (void)count;
    (void)arguments;
    if (coding_open(getenv("HPCSIFT_COMPRESS_LZ4") ?: "", getenv("HPCSIFT_COMPRESS_ZSTD") ?: ""))
        abort();
    reference_bytes = calloc(LARGEST_MESSAGE, 1);
    return 0;
}

/* The input serves as a message too, which must come back as it was. */
static void check_round_trip(const uint8_t *input, size_t size) {
    struct values message = {input, size, 1};
    struct sketch sketch;
    sketch_of(message, &sketch);
    struct prediction prediction = predict(message, &sketch, NULL, 0);
    enum codec codec = CODEC_LZ4 + input[0] % (CODEC_COUNT - CODEC_LZ4);
    const void *references[MOST_REFERENCES] = {0};
    uint8_t *code = malloc(size), *decoded = malloc(size);
    size_t code_size = encode(codec, message, &prediction, references, code, size);
    if (code_size && (!decode(code, code_size, references, decoded, size) || memcmp(decoded, input, size)))
        abort();
    free(code);
    free(decoded);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t input_size) {
    if (input_size < PREFIX_BYTES)
        return 0;
    size_t size = value_at(input, 0, SIZE_BYTES) % LARGEST_MESSAGE;
    const void *references[MOST_REFERENCES] = {0};
    for (unsigned age = 0; age < input[SIZE_BYTES] && age < MOST_REFERENCES; age++)
        references[age] = reference_bytes + LARGEST_MESSAGE - size;
    uint8_t *message = malloc(size);
    accepted += decode(input + PREFIX_BYTES, input_size - PREFIX_BYTES, references, message, size);
    free(message);
    check_round_trip(input, input_size);
    return 0;
}

#ifdef WITHOUT_LIBFUZZER
int main(void) {
    LLVMFuzzerInitialize(NULL, NULL);
    uint32_t size;
    while (fread(&size, sizeof size, 1, stdin) == 1) {
        uint8_t *input = malloc(size);
        LLVMFuzzerTestOneInput(input, fread(input, 1, size, stdin));
        free(input);
    }
    printf("%u\n", accepted);
    return 0;
}
#endif
