/* The layout of a code: a header, then each block's planes, each behind its length. */
#include "libraries.h"
#include "values.h"

struct header {
    uint64_t checksum;
    uint8_t codec, width, order, unused[5];
};

static uint8_t planes[BLOCK_BYTES];

static uint64_t checksum_of(const void *bytes, size_t size) {
    uint64_t sum = size;
    for (size_t start = 0; start < size; start += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + start, size - start < 8 ? size - start : 8);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 32;
    }
    return sum;
}

static enum library library_of(enum codec codec) {
    return codec == CODEC_LZ4 || codec == CODEC_SHUFFLE_LZ4 ? LIBRARY_LZ4 : LIBRARY_ZSTD;
}

static uint64_t guess_at(const struct header *header, const void *const references[], size_t index) {
    uint64_t earlier[MOST_REFERENCES] = {0};
    for (unsigned reference = 0; reference < header->order; reference++)
        earlier[reference] = value_at(references[reference], index, header->width);
    return extrapolate(header->order, earlier[0], earlier[1], earlier[2]);
}

size_t encode(enum codec codec, struct values message, const struct prediction *prediction,
              const void *const references[MOST_REFERENCES], void *code, size_t capacity) {
    struct header header = {.checksum = checksum_of(message.bytes, message.size), .codec = codec, .width = 1};
    if (codec >= CODEC_SHUFFLE_LZ4) {
        header.width = message.width;
        header.order = prediction->order;
    }
    if (capacity < sizeof header)
        return 0;
    memcpy(code, &header, sizeof header);
    size_t written = sizeof header;
    for (size_t start = 0; start < message.size; start += BLOCK_BYTES) {
        size_t count = (message.size - start < BLOCK_BYTES ? message.size - start : BLOCK_BYTES) / header.width;
        for (size_t index = 0; index < count; index++) {
            size_t place = start / header.width + index;
            uint64_t value = value_at(message.bytes, place, header.width);
            uint64_t residual = zigzag(value - guess_at(&header, references, place), header.width);
            for (unsigned plane = 0; plane < header.width; plane++)
                planes[plane * count + index] = residual >> 8 * plane;
        }
        for (unsigned plane = 0; plane < header.width; plane++) {
            uint32_t length;
            if (capacity - written < sizeof length)
                return 0;
            size_t room = capacity - written - sizeof length;
            length = library_compress(library_of(codec), planes + plane * count, count,
                                      (char *)code + written + sizeof length,
                                      room < 2 * BLOCK_BYTES ? room : 2 * BLOCK_BYTES);
            if (!length)
                return 0;
            memcpy((char *)code + written, &length, sizeof length);
            written += sizeof length + length;
        }
    }
    return written;
}

bool decode(const void *code, size_t code_size, const void *const references[MOST_REFERENCES], void *message,
            size_t size) {
    struct header header;
    if (code_size < sizeof header)
        return false;
    memcpy(&header, code, sizeof header);
    if (__builtin_popcount(header.width) != 1 || header.width > 8 || size % header.width ||
        header.order > MOST_REFERENCES)
        return false;
    for (unsigned reference = 0; reference < header.order; reference++)
        if (!references[reference])
            return false;
    size_t read = sizeof header;
    for (size_t start = 0; start < size; start += BLOCK_BYTES) {
        size_t count = (size - start < BLOCK_BYTES ? size - start : BLOCK_BYTES) / header.width;
        for (unsigned plane = 0; plane < header.width; plane++) {
            uint32_t length;
            if (code_size - read < sizeof length)
                return false;
            memcpy(&length, (const char *)code + read, sizeof length);
            read += sizeof length;
            if (length > code_size - read || !library_expand(library_of(header.codec), (const char *)code + read,
                                                             length, planes + plane * count, count))
                return false;
            read += length;
        }
        for (size_t index = 0; index < count; index++) {
            size_t place = start / header.width + index;
            uint64_t residual = 0;
            for (unsigned plane = 0; plane < header.width; plane++)
                residual |= (uint64_t)planes[plane * count + index] << 8 * plane;
            uint64_t value = unzigzag(residual) + guess_at(&header, references, place);
            memcpy((char *)message + place * header.width, &value, header.width);
        }
    }
    return checksum_of(message, size) == header.checksum;
}
