#include "compress/streams/history.h"

#include "compress/streams/memory.h"
#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

#include <string.h>
#include <sys/param.h>

enum {
    SLOTS = 64,
    /* So many peers can each keep all their slots, if their messages are short. A grid in space has 26 neighbours. */
    MANY_PEERS = 32,
    /* So many peers, such as the six faces of a box, can each keep FEW_MESSAGES long ones. */
    FEW_PEERS = 8,
    FEW_MESSAGES = 16,
    /* A receipt takes about 100 bytes on the link, so short frames share one. */
    BYTES_FOR_A_RECEIPT = 8192,
    FRAMES_FOR_A_RECEIPT = 4,
};

struct slot {
    size_t size;
    unsigned width;
    /* NOWHERE if the message was not kept, or has been overwritten. */
    uint32_t offset;
    uint64_t referenced_slots;
    struct sketch sketch;
};

struct sent_history {
    char *block;
    size_t capacity;
    /* As much of the block as the peer has too. */
    size_t shared_bytes;
    size_t next_offset;
    unsigned next_slot;
    uint64_t slot_bits;
    uint64_t acknowledged_bits;
    struct slot slots[SLOTS];
};

static uint64_t bit_of(unsigned slot) {
    return UINT64_C(1) << slot;
}

static uint64_t unacknowledged(const struct sent_history *history) {
    return history->slot_bits ^ history->acknowledged_bits;
}

static uint64_t slots_in_use(const struct sent_history *history) {
    uint64_t in_use = unacknowledged(history);
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        if (unacknowledged(history) & bit_of(slot))
            in_use |= history->slots[slot].referenced_slots;
    }
    return in_use;
}

static size_t share_among(int most_peers) {
    return pool_limit(POOL_SENT_HISTORY) / MIN(job.size - 1, most_peers);
}

/* Towards room for the messages of all slots. Where no size comes again, as in a sort, history is of no use. */
static void grow(struct sent_history *history, size_t size) {
    size_t total_bytes = size;
    size_t message_count = 1;
    bool size_repeats = false;
    for (unsigned slot = 0; slot < SLOTS; slot++) {
        total_bytes += history->slots[slot].size;
        message_count += history->slots[slot].size > 0;
        size_repeats |= history->slots[slot].size == size;
    }
    size_t mean_bytes = total_bytes / message_count;
    size_t for_all_slots = MIN(SLOTS * mean_bytes, share_among(MANY_PEERS));
    size_t for_a_few = MIN(FEW_MESSAGES * mean_bytes, share_among(FEW_PEERS));
    size_t wanted = MIN(MAX(for_all_slots, for_a_few), history->capacity + pool_left(POOL_SENT_HISTORY));
    bool is_worth_growing = wanted > history->capacity + history->capacity / 8 && wanted >= 2 * size;
    if (!size_repeats || !is_worth_growing)
        return;
    char *block = pool_resize(POOL_SENT_HISTORY, history->block, history->capacity, wanted);
    if (block) {
        history->block = block;
        history->capacity = wanted;
    }
}

static void choose_references(const struct sent_history *history, struct values message, struct plan *plan) {
    struct earlier earlier[SLOTS];
    unsigned slots[SLOTS];
    unsigned count = 0;
    for (unsigned age = 1; age <= SLOTS; age++) {
        unsigned index = (history->next_slot + SLOTS - age) % SLOTS;
        const struct slot *slot = &history->slots[index];
        if (slot->size != message.size || slot->width != message.width || slot->offset == NOWHERE)
            continue;
        bool is_acknowledged = !(unacknowledged(history) & bit_of(index));
        earlier[count] = (struct earlier){history->block + slot->offset, &slot->sketch, is_acknowledged};
        slots[count++] = index;
    }
    plan->prediction = predict(message, &plan->sketch, earlier, count);
    for (unsigned index = 0; index < plan->prediction.order; index++) {
        unsigned chosen = plan->prediction.references[index];
        plan->references[index] = earlier[chosen].bytes;
        plan->placing.references[index] = history->slots[slots[chosen]].offset;
        plan->referenced_slots |= bit_of(slots[chosen]);
    }
}

static uint32_t free_slot(const struct sent_history *history, uint64_t in_use) {
    for (unsigned step = 0; step < SLOTS; step++) {
        unsigned slot = (history->next_slot + step) % SLOTS;
        if (!(in_use & bit_of(slot)))
            return slot;
    }
    return NO_SLOT;
}

static bool overlaps(const struct slot *slot, size_t offset, size_t size) {
    return slot->offset != NOWHERE && slot->offset < offset + size && offset < slot->offset + slot->size;
}

/* The first place from `offset` on that holds no message that is in use. */
static uint32_t free_place(const struct sent_history *history, uint64_t in_use, size_t offset, size_t size) {
    unsigned index = 0;
    while (index < SLOTS) {
        const struct slot *slot = &history->slots[index];
        if (in_use & bit_of(index) && overlaps(slot, offset, size)) {
            offset = slot->offset + slot->size;
            index = 0;
        } else {
            index++;
        }
    }
    if (offset + size > history->shared_bytes)
        return NOWHERE;
    return offset;
}

struct plan plan_without_history(void) {
    struct plan plan = {.placing = {.kept_at = NOWHERE, .slot = NO_SLOT}};
    for (int index = 0; index < MOST_REFERENCES; index++)
        plan.placing.references[index] = NOWHERE;
    return plan;
}

struct plan history_plan(struct peer *peer, struct values message) {
    struct plan plan = plan_without_history();
    sketch_of(message, &plan.sketch);
    if (peer && !peer->sent)
        peer->sent = pool_take_zeroed(POOL_SENT_HISTORY, sizeof *peer->sent);
    if (peer && peer->sent) {
        struct sent_history *history = peer->sent;
        grow(history, message.size);
        struct plan predicted = plan;
        choose_references(history, message, &predicted);
        uint64_t in_use = slots_in_use(history) | predicted.referenced_slots;
        predicted.placing.wanted_bytes = history->capacity;
        predicted.placing.slot = free_slot(history, in_use);
        predicted.placing.kept_at = free_place(history, in_use, history->next_offset, message.size);
        if (predicted.placing.kept_at == NOWHERE)
            predicted.placing.kept_at = free_place(history, in_use, 0, message.size);
        if (predicted.placing.slot != NO_SLOT)
            return predicted;
    }
    plan.prediction = predict(message, &plan.sketch, NULL, 0);
    return plan;
}

void history_commit(struct peer *peer, struct values message, const struct plan *plan) {
    if (plan->placing.slot == NO_SLOT)
        return;
    struct sent_history *history = peer->sent;
    uint32_t offset = plan->placing.kept_at;
    if (offset != NOWHERE) {
        for (unsigned slot = 0; slot < SLOTS; slot++) {
            if (overlaps(&history->slots[slot], offset, message.size))
                history->slots[slot].offset = NOWHERE;
        }
        memcpy(history->block + offset, message.bytes, message.size);
        history->next_offset = offset + message.size;
    }
    history->slots[plan->placing.slot] = (struct slot){
        .size = message.size,
        .width = message.width,
        .offset = offset,
        .referenced_slots = plan->referenced_slots,
        .sketch = plan->sketch,
    };
    history->slot_bits ^= bit_of(plan->placing.slot);
    history->next_slot = (plan->placing.slot + 1) % SLOTS;
}

void history_acknowledged(struct peer *peer, uint64_t slot_bits, size_t kept_bytes) {
    peer->sent->acknowledged_bits = slot_bits;
    peer->sent->shared_bytes = kept_bytes;
}

static bool holds(const struct peer *peer, size_t offset, size_t size) {
    return peer && offset + size <= peer->received.capacity;
}

bool history_references(const struct peer *peer, const struct placing *placing, size_t size,
                        const void *references[MOST_REFERENCES]) {
    for (int index = 0; index < MOST_REFERENCES; index++) {
        references[index] = NULL;
        if (placing->references[index] == NOWHERE)
            continue;
        if (!holds(peer, placing->references[index], size))
            return false;
        references[index] = peer->received.block + placing->references[index];
    }
    return true;
}

/* Returns whether the block has grown. */
static bool follow_sender(struct received_history *history, size_t wanted_bytes) {
    size_t capacity = MIN(wanted_bytes, history->capacity + pool_left(POOL_RECEIVED_HISTORY));
    if (capacity <= history->capacity)
        return false;
    char *block = pool_resize(POOL_RECEIVED_HISTORY, history->block, history->capacity, capacity);
    if (!block)
        return false;
    history->block = block;
    history->capacity = capacity;
    return true;
}

bool history_keep(struct peer *peer, const struct placing *placing, const void *message, size_t size,
                  size_t frame_bytes) {
    struct received_history *history = &peer->received;
    if (placing->kept_at != NOWHERE) {
        if (!holds(peer, placing->kept_at, size))
            return false;
        memcpy(history->block + placing->kept_at, message, size);
    }
    if (placing->slot < SLOTS)
        history->slot_bits ^= bit_of(placing->slot);
    history->unacknowledged_frames++;
    history->unacknowledged_bytes += frame_bytes;
    bool has_grown = follow_sender(history, placing->wanted_bytes);
    bool is_due =
        history->unacknowledged_frames >= FRAMES_FOR_A_RECEIPT || history->unacknowledged_bytes >= BYTES_FOR_A_RECEIPT;
    struct note receipt = {
        .kind = NOTE_RECEIPT,
        .word = history->slot_bits,
        .bytes = history->capacity,
        .taken_bytes = peer->backlog.taken_bytes,
    };
    if ((has_grown || is_due) && note_send(peer, receipt)) {
        history->unacknowledged_frames = 0;
        history->unacknowledged_bytes = 0;
    }
    return true;
}

void history_close(struct peer *peer) {
    pool_return(POOL_RECEIVED_HISTORY, peer->received.block, peer->received.capacity);
    if (peer->sent) {
        pool_return(POOL_SENT_HISTORY, peer->sent->block, peer->sent->capacity);
        pool_return(POOL_SENT_HISTORY, peer->sent, sizeof *peer->sent);
    }
}
