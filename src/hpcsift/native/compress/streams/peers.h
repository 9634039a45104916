/* The other ranks of the job, by their ranks in MPI_COMM_WORLD. */
#pragma once
#include "compress/calls/layer.h"

#include "compress/links/links.h"
#include "compress/streams/history.h"
#include "compress/streams/lengths.h"

/* The tags in the private world, up to the highest that every MPI has. The collectives use those below the first. */
enum { COLLECTIVE_TAGS = 32766, EMPTY_MESSAGE_TAG = 32766, NOTE_TAG = 32767 };

struct job {
    /* A private copy of MPI_COMM_WORLD, for the notes and the collectives. */
    MPI_Comm world;
    int rank;
    int size;
    uint8_t magic[MAGIC_BYTES];
};
extern struct job job;

/* A short frame may be sent eagerly where its message would have waited for the receiver, and MPI's queue there would
 * grow without end. So a sender that is far ahead sends raw. */
struct backlog {
    uint64_t sent_bytes;
    uint64_t acknowledged_bytes;
    /* Of the frames from the peer. */
    uint64_t taken_bytes;
};

struct peer {
    int rank;
    uint64_t notes_sent;
    struct link_state link;
    struct length_state lengths;
    struct backlog backlog;
    /* NULL until a message to this peer has been coded, and if there is no memory. */
    struct sent_history *sent;
    struct received_history received;
};

void peers_open(void);
void peers_close(void);

/* NULL for a rank that is not of this job, or of which nothing is known. */
struct peer *known_peer(int rank);
/* NULL for a rank that is not of this job, or if there is no memory for another peer. */
struct peer *peer_of(int rank);
