/* What a message's values appear to be, and what predicts them best. Both are judged on a sample. */
#include "extrapolation.h"

#include <fenv.h>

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
        size_t word =
            LONGEST_STRIDE + ((__uint128_t)(index * GOLDEN_RATIO + GOLDEN_RATIO) * (words - LONGEST_STRIDE) >> 64);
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
        floats += (!low || is_full_float(low, 4)) && (is_full_float(high, 4) || !high) && low;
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

SPECIALIZED unsigned float_bits(const struct sketch *sketch, const struct sketch *guesses, unsigned width) {
    unsigned bits = 0;
    for (unsigned index = 0; index < sizeof *sketch / width; index++) {
        uint64_t value = value_at(sketch, index, width);
        unsigned length = bit_length(residual_of(value, value_at(guesses, index, width), width));
        unsigned unpredicted = value ? fraction_bits(width) + 3 : 0;
        bits += length < unpredicted ? length : unpredicted;
    }
    return bits;
}

SPECIALIZED unsigned plane_bits(const struct sketch *sketch, const struct sketch *guesses, unsigned width) {
    unsigned bits = 0;
    for (unsigned index = 0; index < sizeof *sketch / width; index++) {
        uint64_t value = value_at(sketch, index, width);
        uint64_t guess = value_at(guesses, index, width);
        if (value != guess)
            bits += bit_length(residual_of(value, guess, width)) - __builtin_ctzll(value - guess) / 8 * 8;
    }
    return bits;
}

/* About how many bits the sample takes after these guesses. */
static unsigned bits_left(const struct prediction *type, const struct sketch *sketch, const struct sketch *guesses) {
    if (type->is_float)
        return type->width == 4 ? float_bits(sketch, guesses, 4) : float_bits(sketch, guesses, 8);
    if (type->width >= 4)
        return type->width == 4 ? plane_bits(sketch, guesses, 4) : plane_bits(sketch, guesses, 8);
    return type->width == 1 ? plane_bits(sketch, guesses, 1) : plane_bits(sketch, guesses, 2);
}

struct candidate {
    struct prediction prediction;
    unsigned bits;
};

static struct candidate best_stride(struct prediction type, struct values message, const struct sketch *sketch) {
    struct candidate best = {type, UINT32_MAX};
    for (unsigned stride = 1; stride <= LONGEST_STRIDE; stride++) {
        struct sketch guesses;
        sample(message, stride * type.width, &guesses);
        unsigned bits = bits_left(&type, sketch, &guesses);
        if (bits < best.bits) {
            best.prediction.stride = stride;
            best.bits = bits;
        }
    }
    return best;
}

/* The most similar message is taken for the same field one step ago, which gives the lag. */
static struct candidate best_reference(struct prediction type, const struct sketch *sketch,
                                       const struct earlier earlier[], unsigned earlier_count) {
    struct candidate best = {type, UINT32_MAX};
    for (unsigned index = 0; index < earlier_count && best.bits > 0; index++) {
        if (!earlier[index].is_usable)
            continue;
        unsigned bits = bits_left(&type, sketch, earlier[index].sketch);
        if (bits < best.bits) {
            best.prediction.order = 1;
            best.prediction.references[0] = index;
            best.bits = bits;
        }
    }
    return best;
}

/* Adds the references at twice the lag, three times and so on, and keeps the best order. */
static struct candidate best_order(struct candidate best, const struct sketch *sketch, const struct earlier earlier[],
                                   unsigned earlier_count) {
    struct prediction longer = best.prediction;
    unsigned lag = longer.references[0] + 1;
    const void *sketches[MOST_REFERENCES] = {earlier[lag - 1].sketch};
    fenv_t environment;
    fegetenv(&environment);
    fesetenv(FE_DFL_ENV);
    for (unsigned index = 2 * lag - 1; index < earlier_count && longer.order < MOST_REFERENCES; index += lag) {
        if (!earlier[index].is_usable)
            break;
        sketches[longer.order] = earlier[index].sketch;
        longer.references[longer.order++] = index;
        struct sketch guesses;
        extrapolate(&longer, sketches, 0, sizeof guesses, (uint8_t *)&guesses);
        unsigned bits = bits_left(&longer, sketch, &guesses);
        if (bits < best.bits)
            best = (struct candidate){longer, bits};
    }
    fesetenv(&environment);
    return best;
}

struct prediction predict(struct values message, const struct sketch *sketch, const struct earlier earlier[],
                          unsigned earlier_count) {
    struct prediction type = recognize(sketch, message.width);
    struct candidate best = best_reference(type, sketch, earlier, earlier_count);
    if (best.prediction.order && best.bits > 0)
        best = best_order(best, sketch, earlier, earlier_count);
    struct candidate strided = best_stride(type, message, sketch);
    if (strided.bits < best.bits)
        best = strided;
    /* The best of many guesses at noise wins a little by chance. */
    unsigned margin = sizeof *sketch / type.width / 2;
    if (best.bits + margin >= bits_left(&type, sketch, &(struct sketch){0}))
        return type;
    return best.prediction;
}
