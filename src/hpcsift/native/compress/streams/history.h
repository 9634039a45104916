/* The earlier messages of a pair of ranks, from which the next are predicted.
 *
 * Both ranks keep them at the same offsets in a block of their own, and the sender chooses the offsets. The program
 * may complete its receives in any order, or never. So the sender refers only to messages that the receiver has
 * acknowledged, and overwrites none that an unacknowledged frame refers to. Each frame takes one of 64 slots, and a
 * receipt has a bit for each slot, which flips when its frame has been expanded.
 */
#pragma once
#include "compress/coding/coding.h"

enum { NO_SLOT = UINT8_MAX };
static const uint32_t NOWHERE = UINT32_MAX;

/* What a frame tells its receiver about the history. */
struct placing {
    uint32_t references[MOST_REFERENCES];
    uint32_t kept_at;
    /* The size of the sender's block. */
    uint32_t wanted_bytes;
    uint32_t slot;
};

/* How one message is to be coded and kept. */
struct plan {
    struct placing placing;
    struct prediction prediction;
    const void *references[MOST_REFERENCES];
    uint64_t referenced_slots;
    struct sketch sketch;
};

struct received_history {
    char *block;
    size_t capacity;
    uint64_t slot_bits;
    /* Since the last receipt. */
    unsigned unacknowledged_frames;
    size_t unacknowledged_bytes;
};

struct peer;

/* A plan with no prediction, which keeps nothing. */
struct plan plan_without_history(void);
/* Changes nothing that the peer must learn of, so the message may still go raw. */
struct plan history_plan(struct peer *peer, struct values message);
/* For a message that goes as planned. */
void history_commit(struct peer *peer, struct values message, const struct plan *plan);
void history_acknowledged(struct peer *peer, uint64_t slot_bits, size_t kept_bytes);

/* Returns false if the frame refers to what is not there. The peer may be NULL. */
bool history_references(const struct peer *peer, const struct placing *placing, size_t size,
                        const void *references[MOST_REFERENCES]);
/* Keeps and acknowledges a message that has been expanded. Returns false if it does not fit. */
bool history_keep(struct peer *peer, const struct placing *placing, const void *message, size_t size,
                  size_t frame_bytes);

void history_close(struct peer *peer);
