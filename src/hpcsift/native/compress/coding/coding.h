/* Lossless coding of one message, as the difference from what earlier messages predict. This needs no MPI.
 *
 * One thread calls at a time. No buffer needs any alignment. The working memory does not depend on a message's size,
 * and stays under CODING_MEMORY_BYTES. No function changes errno or the floating-point environment.
 */
#pragma once
#include "base/support.h"

enum codec { CODEC_RAW, CODEC_LZ4, CODEC_ZSTD, CODEC_SHUFFLE_LZ4, CODEC_SHUFFLE_ZSTD, CODEC_COUNT };

/* Only these take a prediction. */
static inline bool is_shuffled(enum codec codec) {
    return codec == CODEC_SHUFFLE_LZ4 || codec == CODEC_SHUFFLE_ZSTD;
}

enum {
    CODING_MEMORY_BYTES = 4 << 20,
    /* In molecular dynamics each reference up to the sixth shortens the code, and further ones do not. */
    MOST_REFERENCES = 6,
    /* So many words of 8 bytes stand for a message in the search for its predecessors. */
    SKETCH_VALUES = 32,
};

/* Loads liblz4 and libzstd from these files, or else the system's. A path may be empty. Returns NULL, or else the name
 * of the library that cannot be loaded. */
const char *coding_open(const char *lz4_path, const char *zstd_path);

/* `size` is a multiple of `width`, the bytes of one value: 1, 2, 4 or 8. A complex number is two values. */
struct values {
    const void *bytes;
    size_t size;
    unsigned width;
};

struct sketch {
    uint64_t values[SKETCH_VALUES];
};
void sketch_of(struct values message, struct sketch *sketch);

/* An earlier message to the same peer, with the size and width of the present one. */
struct earlier {
    const void *bytes;
    const struct sketch *sketch;
    /* Whether the peer is known to hold it. One that is not only keeps its place in the order. */
    bool is_usable;
};

/* How each value is guessed. All zeros is no prediction. */
struct prediction {
    /* The number of references. The guess continues the polynomial through them: 1 guesses a, 2 guesses 2a - b, 3
     * guesses 3a - 3b + c, and so on. */
    unsigned order;
    /* Which of the earlier messages a, b, c and the others are. */
    unsigned references[MOST_REFERENCES];
    /* If not 0, the order is 0, and the guess is the value so many places back in the message itself. At most 255. */
    unsigned stride;
    /* What the values appear to be, since programs send numbers as bytes too. A width of 0 is the message's. */
    unsigned width;
    bool is_float;
};

/* The prediction that promises the shortest code. `earlier` has the newest message first, and may be empty. */
struct prediction predict(struct values message, const struct sketch *sketch, const struct earlier earlier[],
                          unsigned earlier_count);

/* Returns the bytes written, or 0 if they would be more than `capacity`. `references` has the bytes of the
 * prediction's references. Only the shuffled codecs take a prediction. The first values of a message may be coded
 * alone, with the references of the whole. The code describes itself, and holds a checksum of the message. */
size_t encode(enum codec codec, struct values message, const struct prediction *prediction,
              const void *const references[MOST_REFERENCES], void *code, size_t capacity);

/* Writes `size` bytes, and returns whether they are those that were encoded. Each reference has `size` bytes or is
 * NULL. Whatever the code holds, nothing outside these buffers is read or written. No two of them overlap, but a
 * reference may be given twice. */
bool decode(const void *code, size_t code_size, const void *const references[MOST_REFERENCES], void *message,
            size_t size);
