#include "compress/streams/lengths.h"

#include "base/table.h"
#include "compress/streams/frames.h"
#include "compress/streams/memory.h"
#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

/* Few messages are 80 bytes longer than a multiple of 128, and such a length holds whole values of up to 16 bytes. */
enum { STEP = 128, REMAINDER = 80 };
_Static_assert(SHORTEST_FRAME % STEP == REMAINDER, "the shortest frame has a frame's length");

/* Stands for all lengths in a reservation. */
enum { ALL_LENGTHS = 0 };

struct reservation {
    int rank;
    size_t bytes;
    uint64_t from_number;
    struct link link;
};

static struct table ours = TABLE(10);
static struct table theirs = TABLE(10);

static uint64_t hash_of(const struct peer *peer, size_t bytes) {
    return mixed(mixed(peer->rank) ^ bytes);
}

static const struct reservation *find(const struct table *table, const struct peer *peer, size_t bytes) {
    TABLE_CANDIDATES (struct reservation, reservation, table, hash_of(peer, bytes)) {
        if (reservation->rank == peer->rank && reservation->bytes == bytes)
            return reservation;
    }
    return NULL;
}

static bool add(struct table *table, const struct peer *peer, size_t bytes, uint64_t from_number) {
    struct reservation *reservation = pool_take_zeroed(POOL_PEERS, sizeof *reservation);
    if (!reservation)
        return false;
    *reservation = (struct reservation){.rank = peer->rank, .bytes = bytes, .from_number = from_number};
    table_add(table, hash_of(peer, bytes), &reservation->link);
    return true;
}

bool is_frame_length(size_t bytes) {
    return bytes % STEP == REMAINDER && bytes >= SHORTEST_FRAME && bytes <= longest_frame();
}

size_t frame_length_for(const struct peer *peer, size_t bytes) {
    size_t length = SHORTEST_FRAME;
    if (bytes > length)
        length += (bytes - length + STEP - 1) / STEP * STEP;
    while (peer && find(&ours, peer, length))
        length += STEP;
    return length;
}

uint64_t length_used(struct peer *peer, size_t bytes) {
    size_t bit = bytes / STEP % USED_LENGTH_BITS;
    peer->lengths.used[bit / 64] |= UINT64_C(1) << bit % 64;
    return peer->lengths.frames_sent++;
}

static bool may_have_been_used(const struct peer *peer, size_t bytes) {
    size_t bit = bytes / STEP % USED_LENGTH_BITS;
    return peer->lengths.used[bit / 64] >> bit % 64 & 1;
}

void length_reserve(struct peer *peer, size_t bytes) {
    if (peer->lengths.sends_no_frames || find(&ours, peer, bytes))
        return;
    uint64_t from_number = may_have_been_used(peer, bytes) ? peer->lengths.frames_sent : 0;
    struct note note = {.kind = NOTE_RESERVATION, .bytes = bytes, .word = from_number};
    if (!note_send(peer, note) || add(&ours, peer, bytes, 0))
        return;
    peer->lengths.sends_no_frames = true;
    note_send(peer, (struct note){.kind = NOTE_RESERVATION, .bytes = ALL_LENGTHS, .word = peer->lengths.frames_sent});
}

void length_reserved_by(struct peer *peer, size_t bytes, uint64_t from_number) {
    add(&theirs, peer, bytes, from_number);
}

void length_frame_expanded(struct peer *peer, uint64_t number) {
    struct length_state *state = &peer->lengths;
    state->frames_expanded++;
    if (number >= state->numbers_end)
        state->numbers_end = number + 1;
    if (state->frames_expanded == state->numbers_end)
        state->complete_below = state->numbers_end;
}

static bool holds(const struct peer *peer, size_t bytes) {
    const struct reservation *reservation = find(&theirs, peer, bytes);
    return reservation && reservation->from_number <= peer->lengths.complete_below;
}

bool length_is_raw(const struct peer *peer, size_t bytes) {
    return holds(peer, bytes) || holds(peer, ALL_LENGTHS);
}
