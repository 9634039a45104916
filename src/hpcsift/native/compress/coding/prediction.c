/* The search for the earlier messages that predict the present one. */
#include "values.h"

void sketch_of(struct values message, struct sketch *sketch) {
    size_t count = message.size / message.width;
    memset(sketch, 0, sizeof *sketch);
    for (size_t sample = 0; count && sample < SKETCH_VALUES; sample++)
        sketch->values[sample] = value_at(message.bytes, sample * count / SKETCH_VALUES, message.width);
}

static unsigned bits_left(const struct sketch *sketch, unsigned width, const struct earlier earlier[],
                          const struct prediction *prediction) {
    const uint64_t *a = earlier[prediction->references[0]].sketch->values;
    const uint64_t *b = earlier[prediction->references[1]].sketch->values;
    const uint64_t *c = earlier[prediction->references[2]].sketch->values;
    unsigned bits = 0;
    for (unsigned sample = 0; sample < SKETCH_VALUES; sample++) {
        uint64_t guess = extrapolate(prediction->order, a[sample], b[sample], c[sample]);
        bits += 64 - __builtin_clzll(zigzag(sketch->values[sample] - guess, width) | 1);
    }
    return bits;
}

struct prediction predict(struct values message, const struct sketch *sketch, const struct earlier earlier[],
                          unsigned earlier_count) {
    struct prediction best = {0};
    unsigned fewest_bits = SKETCH_VALUES * (7 * message.width - 1);
    for (unsigned lag = 1; lag <= earlier_count; lag++) {
        struct prediction candidate = {0};
        while (candidate.order < MOST_REFERENCES) {
            unsigned reference = (candidate.order + 1) * lag - 1;
            if (reference >= earlier_count || !earlier[reference].is_usable)
                break;
            candidate.references[candidate.order++] = reference;
            unsigned bits = bits_left(sketch, message.width, earlier, &candidate);
            if (bits < fewest_bits) {
                fewest_bits = bits;
                best = candidate;
            }
        }
    }
    return best;
}
