#include "compress/streams/notes.h"

#include "compress/streams/memory.h"
#include "compress/streams/peers.h"

#include <stdlib.h>

/* MPI usually sends so short a message at once, so few are under way. */
enum { MOST_UNDER_WAY = 256 };

static struct note outgoing[MOST_UNDER_WAY];
static MPI_Request sends[MOST_UNDER_WAY];
static unsigned next_send;

static struct note incoming;
static MPI_Request receive;
static uint64_t notes_received;

static void post_receive(void) {
    incoming.kind = NOTE_NONE;
    REAL(Irecv)(&incoming, sizeof incoming, MPI_BYTE, MPI_ANY_SOURCE, NOTE_TAG, job.world, &receive);
}

void notes_open(void) {
    for (int index = 0; index < MOST_UNDER_WAY; index++)
        sends[index] = MPI_REQUEST_NULL;
    post_receive();
}

/* MPI must not end with messages under way, so each rank learns how many are its own, and takes them all. */
void notes_close(void) {
    uint64_t *sent = new_record(job.size * sizeof *sent);
    for (int rank = 0; rank < job.size; rank++) {
        if (known_peer(rank))
            sent[rank] = known_peer(rank)->notes_sent;
    }
    uint64_t expected = 0;
    REAL(Reduce_scatter_block)(sent, &expected, 1, MPI_UINT64_T, MPI_SUM, job.world);
    free(sent);
    for (; notes_received < expected; notes_received++) {
        REAL(Wait)(&receive, MPI_STATUS_IGNORE);
        post_receive();
    }
    /* A message of our own ends the last receive, since not every transport can cancel one. */
    REAL(Send)(NULL, 0, MPI_BYTE, job.rank, NOTE_TAG, job.world);
    REAL(Wait)(&receive, MPI_STATUS_IGNORE);
    for (int index = 0; index < MOST_UNDER_WAY; index++)
        REAL(Wait)(&sends[index], MPI_STATUS_IGNORE);
}

bool note_send(struct peer *peer, struct note note) {
    unsigned index = next_send++ % MOST_UNDER_WAY;
    int is_free = false;
    REAL(Test)(&sends[index], &is_free, MPI_STATUS_IGNORE);
    if (!is_free)
        return false;
    note.sent_at_s = wall_s();
    outgoing[index] = note;
    int code = REAL(Isend)(&outgoing[index], sizeof note, MPI_BYTE, peer->rank, NOTE_TAG, job.world, &sends[index]);
    if (code != MPI_SUCCESS)
        return false;
    peer->notes_sent++;
    tally.sent_bytes += sizeof note;
    return true;
}

static void act_on(struct peer *peer, struct note note) {
    link_compare_clocks(peer, note.sent_at_s);
    switch (note.kind) {
    case NOTE_MARK:
        link_marked(peer, note.tag, note.bytes, note.sent_at_s);
        break;
    case NOTE_ABSENCE:
        link_sender_was_absent(peer, note.seconds);
        break;
    case NOTE_SPEED:
        link_speed_reported(peer, note.seconds);
        break;
    case NOTE_RECEIPT:
        history_acknowledged(peer, note.word, note.bytes);
        peer->backlog.acknowledged_bytes = note.taken_bytes;
        break;
    case NOTE_RESERVATION:
        length_reserved_by(peer, note.bytes, note.word);
        break;
    }
}

static void read_one(void) {
    int has_arrived = false;
    MPI_Status status;
    REAL(Test)(&receive, &has_arrived, &status);
    if (!has_arrived)
        return;
    struct note note = incoming;
    notes_received++;
    post_receive();
    struct peer *peer = peer_of(status.MPI_SOURCE);
    if (peer)
        act_on(peer, note);
}

void notes_read(void) {
    uint64_t before;
    do {
        before = notes_received;
        read_one();
    } while (notes_received > before);
}

/* What a pending receive has written is only a hint. MPI_Test decides. */
void notes_glance(void) {
    while (LOAD(incoming.kind) != NOTE_NONE) {
        uint64_t before = notes_received;
        read_one();
        if (notes_received == before)
            return;
    }
}
