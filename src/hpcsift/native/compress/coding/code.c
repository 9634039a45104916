/* The layout of a code.
 *
 * After the header come the message's first and last bytes as they are: those that a stride cannot predict, and those
 * that do not fill a vector. Each block of the rest is a byte that says whether it equals its guess, and if not, its
 * sections: the block itself (lz4, zstd), its floats' symbols and bits (shuffle-zstd), or else its byte planes.
 *
 * A section starts with its length in 4 bytes. It is all zeros if that is 0, and stored if that is its full size.
 */
#include "extrapolation.h"
#include "floats.h"
#include "libraries.h"
#include "planes.h"

#include <errno.h>

struct __attribute__((packed)) header {
    uint64_t checksum;
    uint8_t codec, width, is_float, order, stride;
};

/* What the encoder and the decoder both know. */
struct plan {
    enum codec codec;
    struct prediction prediction;
    const void *const *references;
    const uint8_t *message;
    /* The blocks lie between these offsets. */
    size_t start, end;
};

/* The part of a code that is still to be written or read. */
struct cursor {
    uint8_t *next;
    size_t left;
};

/* This is never written. As a constant it would take room in the library's file. */
static uint8_t zeros[BLOCK_BYTES];
static uint8_t extrapolated[BLOCK_BYTES];
static uint8_t planes[BLOCK_BYTES + 8 * PLANE_GAP];
static struct float_parts float_parts;

static size_t smaller(size_t first, size_t second) {
    return first < second ? first : second;
}

/* One to one in either argument, so a change in a single word always changes the checksum. */
static uint64_t mix(uint64_t sum, uint64_t word) {
    sum += word * GOLDEN_RATIO;
    return (sum << 29 | sum >> 35) * GOLDEN_RATIO;
}

static uint64_t checksum_of(const uint8_t *bytes, size_t size) {
    /* Independent sums hide the latency of multiplication. */
    uint64_t sums[4] = {0};
    size_t place = 0;
    for (; size - place >= sizeof sums; place += sizeof sums) {
        UNROLLED for (unsigned lane = 0; lane < LENGTH(sums); lane++) {
            sums[lane] = mix(sums[lane], value_at(bytes + place, lane, sizeof *sums));
        }
    }
    uint64_t checksum = size;
    for (unsigned lane = 0; lane < LENGTH(sums); lane++)
        checksum = mix(checksum, sums[lane]);
    for (; place < size; place++)
        checksum = mix(checksum, bytes[place]);
    return checksum;
}

static bool is_valid(const struct header *header, const void *const references[]) {
    if (header->codec == CODEC_RAW || header->codec >= CODEC_COUNT)
        return false;
    if (header->width != 1 && header->width != 2 && header->width != 4 && header->width != 8)
        return false;
    if (header->is_float > 1 || (header->is_float && header->width < sizeof(float)))
        return false;
    if (header->order > MOST_REFERENCES || (header->order && header->stride))
        return false;
    for (unsigned age = 0; age < header->order; age++)
        if (!references[age])
            return false;
    return true;
}

static struct plan plan_of(const struct header *header, const void *const references[], const void *message,
                           size_t size) {
    size_t start = smaller(header->stride * header->width, size);
    return (struct plan){
        .codec = header->codec,
        .prediction = {.order = header->order,
                       .stride = header->stride,
                       .width = header->width,
                       .is_float = header->is_float},
        .references = references,
        .message = message,
        .start = start,
        .end = size - (size - start) % VECTOR_BYTES,
    };
}

/* lz4 has no entropy coder, so it could not shorten the symbols. */
static bool has_symbols(const struct plan *plan) {
    return plan->codec == CODEC_SHUFFLE_ZSTD && plan->prediction.is_float;
}

static enum library library_of(const struct plan *plan) {
    return plan->codec == CODEC_LZ4 || plan->codec == CODEC_SHUFFLE_LZ4 ? LIBRARY_LZ4 : LIBRARY_ZSTD;
}

static const uint8_t *guess_block(const struct plan *plan, size_t offset, size_t size) {
    const struct prediction *prediction = &plan->prediction;
    if (prediction->stride)
        return plan->message + offset - prediction->stride * prediction->width;
    if (prediction->order == 0)
        return zeros;
    if (prediction->order == 1)
        return (const uint8_t *)plan->references[0] + offset;
    extrapolate(prediction, plan->references, offset, size, extrapolated);
    return extrapolated;
}

/* Returns where the next `size` bytes are, or NULL if there are fewer. */
static uint8_t *advance(struct cursor *code, size_t size) {
    if (size > code->left)
        return NULL;
    code->next += size;
    code->left -= size;
    return code->next - size;
}

static bool put(struct cursor *code, const void *bytes, size_t size) {
    uint8_t *place = advance(code, size);
    if (place)
        memcpy(place, bytes, size);
    return place != NULL;
}

static bool take(struct cursor *code, void *bytes, size_t size) {
    const uint8_t *place = advance(code, size);
    if (place)
        memcpy(bytes, place, size);
    return place != NULL;
}

static bool put_section(struct cursor *code, enum library library, const uint8_t *bytes, size_t size) {
    /* The libraries may need more room than they fill, so they do not write into the code itself. */
    static uint8_t compressed[BLOCK_BYTES];
    uint32_t length = 0;
    if (memcmp(bytes, zeros, size) == 0)
        return put(code, &length, sizeof length);
    length = library_compress(library, bytes, size, compressed, size - 1);
    if (length)
        bytes = compressed;
    else
        length = size;
    return put(code, &length, sizeof length) && put(code, bytes, length);
}

static bool take_section(struct cursor *code, enum library library, uint8_t *bytes, size_t size) {
    uint32_t length;
    if (!take(code, &length, sizeof length) || length > size)
        return false;
    if (length == size)
        return take(code, bytes, size);
    if (length == 0) {
        memset(bytes, 0, size);
        return true;
    }
    const uint8_t *compressed = advance(code, length);
    return compressed && library_expand(library, compressed, length, bytes, size);
}

static bool put_block(struct cursor *code, const struct plan *plan, size_t offset, size_t size) {
    const uint8_t *values = plan->message + offset;
    const uint8_t *guesses = guess_block(plan, offset, size);
    unsigned width = plan->prediction.width;
    size_t count = size / width;
    uint8_t is_guessed = memcmp(values, guesses, size) == 0;
    if (!put(code, &is_guessed, sizeof is_guessed))
        return false;
    if (is_guessed)
        return true;
    if (!is_shuffled(plan->codec))
        return put_section(code, library_of(plan), values, size);
    if (has_symbols(plan)) {
        uint32_t length = split_floats(values, guesses, count, width, &float_parts);
        return put_section(code, LIBRARY_ZSTD, float_parts.symbols, count) && put(code, &length, sizeof length) &&
               put(code, float_parts.bits, length);
    }
    split_planes(values, guesses, count, width, planes);
    for (unsigned plane = 0; plane < width; plane++)
        if (!put_section(code, library_of(plan), planes + plane_start(plane, count), count))
            return false;
    return true;
}

/* With a stride the guesses run into the values, so each copy takes only what is there already. */
static void copy_guesses(uint8_t *values, const uint8_t *guesses, size_t size) {
    for (size_t done = 0; done < size;) {
        size_t part = smaller((uintptr_t)(values + done) - (uintptr_t)guesses, size - done);
        memcpy(values + done, guesses, part);
        done += part;
    }
}

static bool take_block(struct cursor *code, const struct plan *plan, size_t offset, size_t size, uint8_t *values) {
    const uint8_t *guesses = guess_block(plan, offset, size);
    unsigned width = plan->prediction.width;
    size_t count = size / width;
    uint8_t is_guessed;
    if (!take(code, &is_guessed, sizeof is_guessed))
        return false;
    if (is_guessed) {
        copy_guesses(values, guesses, size);
        return true;
    }
    if (!is_shuffled(plan->codec))
        return take_section(code, library_of(plan), values, size);
    if (has_symbols(plan)) {
        uint32_t length;
        if (!take_section(code, LIBRARY_ZSTD, float_parts.symbols, count) || !take(code, &length, sizeof length))
            return false;
        return length <= size && take(code, float_parts.bits, length) &&
               join_floats(&float_parts, guesses, count, width, values) == length;
    }
    for (unsigned plane = 0; plane < width; plane++)
        if (!take_section(code, library_of(plan), planes + plane_start(plane, count), count))
            return false;
    join_planes(planes, guesses, count, width, values);
    return true;
}

size_t encode(enum codec codec, struct values message, const struct prediction *prediction,
              const void *const references[MOST_REFERENCES], void *code, size_t capacity) {
    struct header header = {.checksum = checksum_of(message.bytes, message.size), .codec = codec, .width = 1};
    if (is_shuffled(codec)) {
        header.width = prediction->width ? prediction->width : message.width;
        header.is_float = prediction->is_float;
        header.order = prediction->order;
        header.stride = prediction->stride;
    }
    if (!is_valid(&header, references))
        return 0;
    struct plan plan = plan_of(&header, references, message.bytes, message.size);
    struct cursor rest = {code, capacity};
    bool fits = put(&rest, &header, sizeof header) && put(&rest, plan.message, plan.start) &&
                put(&rest, plan.message + plan.end, message.size - plan.end);
    /* zstd allocates. */
    int error = errno;
    for (size_t offset = plan.start; fits && offset < plan.end; offset += BLOCK_BYTES)
        fits = put_block(&rest, &plan, offset, smaller(plan.end - offset, BLOCK_BYTES));
    errno = error;
    return fits ? capacity - rest.left : 0;
}

bool decode(const void *code, size_t code_size, const void *const references[MOST_REFERENCES], void *message,
            size_t size) {
    struct cursor rest = {(uint8_t *)code, code_size};
    struct header header;
    if (!take(&rest, &header, sizeof header) || !is_valid(&header, references))
        return false;
    struct plan plan = plan_of(&header, references, message, size);
    uint8_t *bytes = message;
    bool is_sound = take(&rest, bytes, plan.start) && take(&rest, bytes + plan.end, size - plan.end);
    int error = errno;
    for (size_t offset = plan.start; is_sound && offset < plan.end; offset += BLOCK_BYTES)
        is_sound = take_block(&rest, &plan, offset, smaller(plan.end - offset, BLOCK_BYTES), bytes + offset);
    errno = error;
    return is_sound && checksum_of(message, size) == header.checksum;
}
