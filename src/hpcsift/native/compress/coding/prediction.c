/* What a message's values appear to be, and what predicts them best. Both are judged on a sample. */
#include "extrapolation.h"
#include "planes.h"

enum {
    WORD_BYTES = sizeof(uint64_t),
    /* Enough for the records that programs send for each particle or cell. */
    LONGEST_STRIDE = 8,
    /* The exponents of most measured quantities lie within this of 0, but under a third of those in random bits. */
    USUAL_FLOAT_EXPONENT = 40,
    USUAL_DOUBLE_EXPONENT = 96,
};

/* Samples words that are spread over the message, or those `shift` bytes before them. A short message gives zeros. */
static void sample(struct values message, size_t shift, struct sketch *sketch) {
    size_t words = message.size / WORD_BYTES;
    if (words <= LONGEST_STRIDE) {
        *sketch = (struct sketch){0};
        return;
    }
    for (unsigned index = 0; index < SKETCH_VALUES; index++) {
        /* Equal steps could meet the same field of every record. */
        __uint128_t fraction = (index + 1) * GOLDEN_RATIO;
        size_t word = LONGEST_STRIDE + (fraction * (words - LONGEST_STRIDE) >> 64);
        memcpy(&sketch->values[index], (const char *)message.bytes + word * WORD_BYTES - shift, WORD_BYTES);
    }
}

void sketch_of(struct values message, struct sketch *sketch) {
    sample(message, 0, sketch);
}

/* A float that ends in zeros, such as a whole number, is better coded by byte planes, like an integer. */
static bool is_full_float(uint64_t value, unsigned width) {
    int usual = width == 4 ? USUAL_FLOAT_EXPONENT : USUAL_DOUBLE_EXPONENT;
    return __builtin_abs(exponent_of(value, width)) < usual && low_bits(value, 2 * width) != 0;
}

/* Its highest byte holds only the sign. */
static bool is_small_integer(uint32_t value) {
    return residual_of(value, 0, 4) < 1 << 24;
}

/* No prediction yet, but the type that the values appear to have. */
static struct prediction recognize(const struct sketch *sketch, unsigned declared_width) {
    unsigned words = 0, floats = 0, doubles = 0, integers = 0;
    for (unsigned index = 0; index < SKETCH_VALUES; index++) {
        uint64_t word = sketch->values[index];
        uint32_t low = word, high = word >> 32;
        if (word == 0)
            continue;
        words++;
        floats += is_full_float(low, 4) && (is_full_float(high, 4) || high == 0);
        doubles += is_full_float(word, 8);
        integers += is_small_integer(low) && is_small_integer(high);
    }
    /* A pair of floats passes for a double, so floats come first. Doubles often share a record with integers. */
    if (3 * floats > 2 * words)
        return (struct prediction){.width = 4, .is_float = true};
    if (4 * doubles > words && declared_width != 4)
        return (struct prediction){.width = 8, .is_float = true};
    if (2 * integers > words && declared_width == 1)
        return (struct prediction){.width = 4};
    return (struct prediction){.width = declared_width};
}

SPECIALIZED unsigned significant_bits(const struct sketch *sketch, const struct sketch *guesses, unsigned width,
                                      bool is_float) {
    /* A float that is badly guessed takes its fraction, its sign and about two bits more for its symbol. */
    unsigned longest = is_float ? fraction_bits(width) + 3 : 8 * width;
    unsigned bits = 0;
    for (unsigned index = 0; index < sizeof *sketch / width; index++) {
        uint64_t value = value_at(sketch, index, width);
        unsigned length = bit_length(residual_of(value, value_at(guesses, index, width), width));
        if (value || !is_float)
            bits += length < longest ? length : longest;
    }
    return bits;
}

/* About how many bits the sample takes after these guesses. */
static unsigned bits_left(const struct prediction *type, const struct sketch *sketch, const struct sketch *guesses) {
    if (type->width == 8)
        return significant_bits(sketch, guesses, 8, type->is_float);
    if (type->width == 4)
        return significant_bits(sketch, guesses, 4, type->is_float);
    if (type->width == 2)
        return significant_bits(sketch, guesses, 2, false);
    return significant_bits(sketch, guesses, 1, false);
}

/* The same for byte planes, from how many different bytes each holds. Unlike bits_left, this sees that a constant plane
 * is free. */
static unsigned plane_bits(unsigned width, const struct sketch *sketch, const struct sketch *guesses) {
    unsigned count = sizeof *sketch / width;
    uint8_t planes[sizeof *sketch + 8 * PLANE_GAP];
    split_planes((const uint8_t *)sketch, (const uint8_t *)guesses, count, width, planes);
    unsigned bits = 0;
    for (unsigned plane = 0; plane < width; plane++) {
        bool is_seen[256] = {0};
        unsigned different = 0;
        for (unsigned index = 0; index < count; index++) {
            uint8_t byte = planes[plane_start(plane, count) + index];
            different += !is_seen[byte];
            is_seen[byte] = true;
        }
        /* Where most bytes of the sample differ, there are more kinds than it shows. */
        bits += count * bit_length(different - 1) + 3 * different;
    }
    return bits;
}

struct candidate {
    struct prediction prediction;
    unsigned bits;
    struct sketch guesses;
};

static void keep_better(struct candidate *best, const struct prediction *prediction, const struct sketch *sketch,
                        const struct sketch *guesses) {
    unsigned bits = bits_left(prediction, sketch, guesses);
    if (bits < best->bits)
        *best = (struct candidate){*prediction, bits, *guesses};
}

/* The most similar message is taken for the same field one step ago, which gives the lag. */
static void try_lags(struct candidate *best, struct prediction type, const struct sketch *sketch,
                     const struct earlier earlier[], unsigned earlier_count) {
    type.order = 1;
    for (unsigned index = 0; index < earlier_count && best->bits > 0; index++) {
        type.references[0] = index;
        if (earlier[index].is_usable)
            keep_better(best, &type, sketch, earlier[index].sketch);
    }
}

/* Adds the references at twice the lag, three times and so on. */
static void try_orders(struct candidate *best, const struct sketch *sketch, const struct earlier earlier[],
                       unsigned earlier_count) {
    struct prediction longer = best->prediction;
    unsigned lag = longer.references[0] + 1;
    const void *sketches[MOST_REFERENCES] = {earlier[lag - 1].sketch};
    for (unsigned index = 2 * lag - 1; index < earlier_count && longer.order < MOST_REFERENCES; index += lag) {
        if (!earlier[index].is_usable)
            break;
        sketches[longer.order] = earlier[index].sketch;
        longer.references[longer.order++] = index;
        struct sketch guesses;
        extrapolate(&longer, sketches, 0, sizeof guesses, (uint8_t *)&guesses);
        keep_better(best, &longer, sketch, &guesses);
    }
}

static void try_strides(struct candidate *best, struct prediction type, const struct sketch *sketch,
                        struct values message) {
    for (type.stride = 1; type.stride <= LONGEST_STRIDE && best->bits > 0; type.stride++) {
        struct sketch guesses;
        sample(message, type.stride * type.width, &guesses);
        keep_better(best, &type, sketch, &guesses);
    }
}

static bool is_worthwhile(const struct candidate *best, const struct sketch *sketch) {
    static const struct sketch zeros;
    unsigned width = best->prediction.width;
    if (!best->prediction.is_float)
        return plane_bits(width, sketch, &best->guesses) < plane_bits(width, sketch, &zeros);
    /* The best of many guesses at noise wins by chance, so it must save half a bit for each value. */
    unsigned margin = sizeof *sketch / width / 2;
    return best->bits + margin < bits_left(&best->prediction, sketch, &zeros);
}

struct prediction predict(struct values message, const struct sketch *sketch, const struct earlier earlier[],
                          unsigned earlier_count) {
    struct prediction type = recognize(sketch, message.width);
    struct candidate best = {.prediction = type, .bits = UINT32_MAX};
    try_lags(&best, type, sketch, earlier, earlier_count);
    if (best.prediction.order && best.bits > 0)
        try_orders(&best, sketch, earlier, earlier_count);
    try_strides(&best, type, sketch, message);
    return is_worthwhile(&best, sketch) ? best.prediction : type;
}
