#include "floats.h"

/* A symbol below these is the length of a residual, and its bits are the residual's without the leading 1. */
enum {
    /* From here on the guess was no use. The two zeros have no bits. */
    SYMBOL_ZERO = 58,
    SYMBOL_NEGATIVE_ZERO,
    /* The symbol is the value's exponent, and the bits are its fraction and its sign. */
    SYMBOL_LEAST_EXPONENT,
    SYMBOL_EXPONENT_0 = SYMBOL_LEAST_EXPONENT + 96,
    /* The bits are the whole value. */
    SYMBOL_VERBATIM = SYMBOL_EXPONENT_0 + 96,
    /* The value stood earlier in the block, as the coordinates of periodic images do. The bits say how far back. */
    SYMBOL_COPY,
    /* The same, as far back as the last copy. It has no bits. */
    SYMBOL_NEXT_COPY,
};

enum {
    /* Enough for any distance within a block of doubles. */
    DISTANCE_BITS = 14,
    /* An entry for each double of a block. */
    HASH_BITS = 14,
};
_Static_assert(BLOCK_BYTES / sizeof(double) <= 1 << DISTANCE_BITS, "a distance must fit its bits");

/* Where a value with this hash was last seen in the block. */
static uint16_t last_seen[1 << HASH_BITS];

struct writer {
    uint8_t *next;
    /* Under 8 bits wait between calls. */
    uint64_t waiting;
    unsigned waiting_count;
};

/* At most 56 bits. */
SPECIALIZED void put_bits(struct writer *writer, uint64_t bits, unsigned count) {
    writer->waiting |= bits << writer->waiting_count;
    writer->waiting_count += count;
    memcpy(writer->next, &writer->waiting, sizeof writer->waiting);
    writer->next += writer->waiting_count / 8;
    writer->waiting >>= writer->waiting_count & ~7u;
    writer->waiting_count %= 8;
}

/* Further bits stand above those that are taken. */
SPECIALIZED uint64_t take_bits(const uint8_t *bits, size_t *position, unsigned count) {
    uint64_t word = value_at(bits + *position / 8, 0, 8) >> *position % 8;
    *position += count;
    return word;
}

/* Which kind of symbol comes next is often unpredictable, so a branch would cost more than computing both. */
SPECIALIZED uint64_t choose(bool condition, uint64_t if_true, uint64_t if_false) {
    return if_false ^ ((if_true ^ if_false) & -(uint64_t)condition);
}

/* A longer residual would take more bits than the fraction and the sign. */
SPECIALIZED unsigned longest_residual(unsigned width) {
    return fraction_bits(width) + 2;
}

/* What each symbol below SYMBOL_VERBATIM says: how many bits follow, and what stands above them. */
struct alphabet {
    uint8_t bit_count[SYMBOL_VERBATIM];
    uint64_t mask[SYMBOL_VERBATIM];
    uint64_t high_bits[SYMBOL_VERBATIM];
};

static const struct alphabet *alphabet_of(unsigned width) {
    static struct alphabet of_floats, of_doubles;
    struct alphabet *alphabet = width == 4 ? &of_floats : &of_doubles;
    if (alphabet->high_bits[1])
        return alphabet;
    for (unsigned length = 1; length <= longest_residual(width); length++) {
        alphabet->bit_count[length] = length - 1;
        alphabet->high_bits[length] = UINT64_C(1) << (length - 1);
    }
    for (unsigned symbol = SYMBOL_LEAST_EXPONENT; symbol < SYMBOL_VERBATIM; symbol++) {
        uint64_t exponent = symbol + exponent_bias(width) - SYMBOL_EXPONENT_0;
        alphabet->bit_count[symbol] = fraction_bits(width) + 1;
        alphabet->high_bits[symbol] = exponent << (fraction_bits(width) + 1);
    }
    alphabet->high_bits[SYMBOL_NEGATIVE_ZERO] = 1;
    for (unsigned symbol = 0; symbol < SYMBOL_VERBATIM; symbol++)
        alphabet->mask[symbol] = low_bits(UINT64_MAX, alphabet->bit_count[symbol]);
    return alphabet;
}

/* Returns the symbol, and puts its bits. */
SPECIALIZED unsigned put_value(struct writer *writer, const struct alphabet *alphabet, uint64_t value,
                               uint64_t residual, unsigned width) {
    bool is_near = residual >> longest_residual(width) == 0;
    unsigned exponent_symbol = exponent_of(value, width) + SYMBOL_EXPONENT_0;
    bool has_symbol = exponent_symbol - SYMBOL_LEAST_EXPONENT < SYMBOL_VERBATIM - SYMBOL_LEAST_EXPONENT;
    uint64_t sign_last = value << 1 | value >> (8 * width - 1);
    if (__builtin_expect(is_near | has_symbol, true)) {
        unsigned symbol = choose(is_near, bit_length(residual), exponent_symbol);
        put_bits(writer, choose(is_near, residual, sign_last) & alphabet->mask[symbol], alphabet->bit_count[symbol]);
        return symbol;
    }
    if (low_bits(value, 8 * width - 1) == 0)
        return value ? SYMBOL_NEGATIVE_ZERO : SYMBOL_ZERO;
    put_bits(writer, low_bits(value, 4 * width), 4 * width);
    put_bits(writer, value >> 4 * width, 4 * width);
    return SYMBOL_VERBATIM;
}

/* If the double at `index` stood earlier in the block, returns a symbol for that and puts its bits. Else returns 0. */
SPECIALIZED unsigned put_copy(struct writer *writer, const uint8_t *values, size_t index, size_t *distance) {
    uint64_t value = value_at(values, index, 8);
    if (value_at(values, index - *distance, 8) == value && *distance)
        return SYMBOL_NEXT_COPY;
    uint16_t *seen = &last_seen[value * GOLDEN_RATIO >> (64 - HASH_BITS)];
    size_t earlier = *seen;
    *seen = index;
    if (value_at(values, earlier, 8) != value || earlier == index)
        return 0;
    *distance = index - earlier;
    put_bits(writer, *distance, DISTANCE_BITS);
    return SYMBOL_COPY;
}

SPECIALIZED size_t split(const uint8_t *values, const uint8_t *guesses, size_t count, unsigned width,
                         struct float_parts *parts) {
    const struct alphabet *alphabet = alphabet_of(width);
    struct writer writer = {.next = parts->bits};
    /* A single float seldom takes many more bits than a distance, so the search would not pay. */
    bool seeks_copies = width == 8;
    if (seeks_copies)
        memset(last_seen, 0, sizeof last_seen);
    size_t distance = 0;
    for (size_t index = 0; index < count; index++) {
        uint64_t value = value_at(values, index, width);
        uint64_t residual = residual_of(value, value_at(guesses, index, width), width);
        unsigned symbol = 0;
        bool is_zero = value << 1 == 0;
        if (seeks_copies && residual >> DISTANCE_BITS && !is_zero)
            symbol = put_copy(&writer, values, index, &distance);
        if (!symbol)
            symbol = put_value(&writer, alphabet, value, residual, width);
        parts->symbols[index] = symbol;
    }
    return writer.next - parts->bits + (writer.waiting_count > 0);
}

SPECIALIZED size_t join(const struct float_parts *parts, const uint8_t *guesses, size_t count, unsigned width,
                        uint8_t *values) {
    const struct alphabet *alphabet = alphabet_of(width);
    size_t position = 0;
    size_t distance = 0;
    for (size_t index = 0; index < count; index++) {
        unsigned symbol = parts->symbols[index];
        uint64_t value;
        if (__builtin_expect(symbol < SYMBOL_VERBATIM, true)) {
            uint64_t bits = take_bits(parts->bits, &position, alphabet->bit_count[symbol]);
            bits = (bits & alphabet->mask[symbol]) | alphabet->high_bits[symbol];
            uint64_t sign_first = bits << (8 * width - 1) | bits >> 1;
            value = choose(symbol < SYMBOL_ZERO, value_of(bits, value_at(guesses, index, width)), sign_first);
        } else if (symbol == SYMBOL_VERBATIM) {
            value = low_bits(take_bits(parts->bits, &position, 4 * width), 4 * width);
            value |= take_bits(parts->bits, &position, 4 * width) << 4 * width;
        } else {
            if (symbol == SYMBOL_COPY)
                distance = low_bits(take_bits(parts->bits, &position, DISTANCE_BITS), DISTANCE_BITS);
            if (distance == 0 || distance > index)
                return SIZE_MAX;
            value = value_at(values, index - distance, width);
        }
        memcpy(values + index * width, &value, width);
    }
    return (position + 7) / 8;
}

size_t split_floats(const uint8_t *values, const uint8_t *guesses, size_t count, unsigned width,
                    struct float_parts *parts) {
    if (width == 4)
        return split(values, guesses, count, 4, parts);
    return split(values, guesses, count, 8, parts);
}

size_t join_floats(const struct float_parts *parts, const uint8_t *guesses, size_t count, unsigned width,
                   uint8_t *values) {
    if (width == 4)
        return join(parts, guesses, count, 4, values);
    return join(parts, guesses, count, 8, values);
}
