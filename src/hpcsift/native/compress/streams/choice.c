#include "compress/streams/choice.h"

#include "compress/links/links.h"

#include <string.h>
#include <sys/param.h>

enum {
    /* The codecs are tried on so much of a message. */
    TRIAL_BYTES = 64 << 10,
    /* Trials take a hundredth of the time that the raw messages between them would, within these bounds. */
    LINK_TIME_PER_TRIAL_TIME = 100,
    FEWEST_BETWEEN_TRIALS = 17,
    MOST_BETWEEN_TRIALS = 127,
    /* Prediction shows its gain only after so many messages have been coded. */
    MESSAGES_TO_WARM_UP = 16,
    /* This many values give the share of zeros to 3%, and the table's steps are 25%. */
    SAMPLED_VALUES = 1024,
};

/* Coding costs this many times the encoder's time: with the decoder, the copies, and what they push out of caches. */
static const double COST_PER_ENCODE = 2.5;
/* A smaller gain is within the noise. */
static const double PAYS = 1.02;
/* The newest value's weight in a moving average, which so follows a drift within about ten values. */
static const double WEIGHT = 0.25;
/* To warm a stream up is worth a quarter of its time on the link. */
static const double PRICE_OF_WARMING_UP = 0.25;

/* For each raw byte. */
struct cost {
    double sent_share;
    double encode_s;
};

struct stream {
    uint64_t messages;
    uint64_t next_trial;
    /* From the same parts of the same messages, so these tell the best codec. */
    struct cost tried[CODEC_COUNT];
    /* From whole messages, so these tell whether it pays. */
    struct cost recent[CODEC_COUNT];
    bool used_since_trial[CODEC_COUNT];
};

/* By kind, by the logarithm of the width, and by that of the size. */
static struct stream streams[KIND_COUNT][4][64];

static struct stream *stream_of(struct values message, enum value_kind kind) {
    return &streams[kind][__builtin_ctz(message.width)][63 - __builtin_clzll(message.size)];
}

static double seconds_of(struct cost cost, double link_s_per_byte) {
    return cost.sent_share * link_s_per_byte + COST_PER_ENCODE * cost.encode_s;
}

static void average_in(struct cost *average, struct cost cost, double weight) {
    /* An interrupt or a page fault can make one encoding many times as long. */
    if (weight < 1)
        cost.encode_s = MIN(cost.encode_s, 3 * average->encode_s);
    average->sent_share += weight * (cost.sent_share - average->sent_share);
    average->encode_s += weight * (cost.encode_s - average->encode_s);
}

static enum codec fastest(const struct stream *stream, double link_s_per_byte) {
    enum codec best = CODEC_LZ4;
    for (enum codec codec = CODEC_LZ4; codec < CODEC_COUNT; codec++) {
        if (seconds_of(stream->tried[codec], link_s_per_byte) < seconds_of(stream->tried[best], link_s_per_byte))
            best = codec;
    }
    struct cost cost = stream->recent[best];
    if (PAYS * seconds_of(cost, link_s_per_byte) < link_s_per_byte)
        return best;
    return CODEC_RAW;
}

static enum codec learnt_codec(const struct stream *stream, double link_s_per_byte) {
    double coding_s = COST_PER_ENCODE * stream->tried[CODEC_SHUFFLE_ZSTD].encode_s;
    if (stream->messages <= MESSAGES_TO_WARM_UP && coding_s < PRICE_OF_WARMING_UP * link_s_per_byte)
        return CODEC_SHUFFLE_ZSTD;
    return fastest(stream, link_s_per_byte);
}

static void try_all(struct stream *stream, struct values message, double link_s_per_byte, const struct plan *plan,
                    void *scratch, size_t scratch_size) {
    struct values part = {message.bytes, MIN(message.size, TRIAL_BYTES), message.width};
    const struct plan plain = plan_without_history();
    /* What was tried before the history had filled says little about what follows. */
    double weight = stream->messages <= MESSAGES_TO_WARM_UP ? 1 : WEIGHT;
    double trial_s = 0;
    for (enum codec codec = CODEC_LZ4; codec < CODEC_COUNT; codec++) {
        const struct plan *used = is_shuffled(codec) ? plan : &plain;
        double started_s = processor_s();
        size_t code_bytes = encode(codec, part, &used->prediction, used->references, scratch, scratch_size);
        double encode_s = processor_s() - started_s;
        struct cost cost = {code_bytes ? (double)code_bytes / part.size : 1, encode_s / part.size};
        average_in(&stream->tried[codec], cost, weight);
        if (!stream->used_since_trial[codec])
            stream->recent[codec] = cost;
        stream->used_since_trial[codec] = false;
        trial_s += encode_s;
    }
    double between = LINK_TIME_PER_TRIAL_TIME * trial_s / (link_s_per_byte * message.size);
    between = MIN(MAX(between, FEWEST_BETWEEN_TRIALS), MOST_BETWEEN_TRIALS);
    stream->next_trial = stream->messages + MIN(between, 3 * stream->messages);
}

static double zero_share(struct values message) {
    static const char ZEROS[8];
    size_t value_count = message.size / message.width;
    /* An odd stride does not stay in one column of an array whose rows are a power of two long. */
    size_t stride = value_count / SAMPLED_VALUES | 1;
    size_t sampled = 0;
    size_t zeros = 0;
    for (size_t index = 0; index < value_count; index += stride) {
        sampled++;
        zeros += !memcmp((const char *)message.bytes + index * message.width, ZEROS, message.width);
    }
    /* The table's entries for nothing but zeros time a short cut, which says nothing about the codecs. */
    return (double)zeros / (sampled + 1);
}

static enum codec codec_from_table(struct values message, enum value_kind kind, double link_s_per_byte) {
    return table_codec(kind, message.size, zero_share(message), 8 / link_s_per_byte);
}

bool may_pay(struct values message, enum value_kind kind, double link_s_per_byte) {
    if (settings.policy == POLICY_CODEC)
        return settings.codec != CODEC_RAW;
    if (settings.policy == POLICY_TABLE)
        return codec_from_table(message, kind, link_s_per_byte) != CODEC_RAW;
    struct stream *stream = stream_of(message, kind);
    stream->messages++;
    return stream->messages >= stream->next_trial || learnt_codec(stream, link_s_per_byte) != CODEC_RAW;
}

enum codec choose_codec(struct values message, enum value_kind kind, double link_s_per_byte, const struct plan *plan,
                        void *scratch, size_t scratch_size) {
    if (settings.policy == POLICY_CODEC)
        return settings.codec;
    if (settings.policy == POLICY_TABLE)
        return codec_from_table(message, kind, link_s_per_byte);
    struct stream *stream = stream_of(message, kind);
    if (stream->messages >= stream->next_trial)
        try_all(stream, message, link_s_per_byte, plan, scratch, scratch_size);
    return learnt_codec(stream, link_s_per_byte);
}

void learn_cost(struct values message, enum value_kind kind, enum codec codec, size_t sent_bytes, double encode_s) {
    struct stream *stream = stream_of(message, kind);
    struct cost cost = {(double)sent_bytes / message.size, encode_s / message.size};
    /* Unlike fields share a stream, so a single message counts for little. */
    average_in(&stream->recent[codec], cost, WEIGHT / 2);
    stream->used_since_trial[codec] = true;
}
