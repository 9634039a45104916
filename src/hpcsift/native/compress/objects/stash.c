#include "compress/objects/stash.h"

#include "compress/streams/frames.h"
#include "compress/streams/memory.h"
#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

#include <stdlib.h>

static size_t stashed_count;
static TAILQ_HEAD(, held) handed_out = TAILQ_HEAD_INITIALIZER(handed_out);

struct held *stash_find(MPI_Comm comm, int source, int tag) {
    if (!stashed_count || !communicator_of(comm))
        return NULL;
    return stash_find_in(communicator_of(comm), source, tag);
}

struct held *stash_find_in(struct communicator *communicator, int source, int tag) {
    struct held *held;
    TAILQ_FOREACH (held, &communicator->stash, in_order) {
        bool source_matches = source == MPI_ANY_SOURCE || source == held->status.MPI_SOURCE;
        if (source_matches && (tag == MPI_ANY_TAG || tag == held->status.MPI_TAG))
            return held;
    }
    return NULL;
}

struct held *stash_take(struct communicator *communicator, int source, int tag) {
    int is_there = false;
    MPI_Message message;
    MPI_Status status = {0};
    REAL(Improbe)(source, tag, communicator->handle, &is_there, &message, &status);
    if (!is_there)
        return NULL;
    struct held *held = new_record(sizeof *held);
    held->communicator = communicator_retain(communicator);
    held->status = status;
    held->message = message;
    TAILQ_INSERT_TAIL(&communicator->stash, held, in_order);
    stashed_count++;
    return held;
}

void stash_remove(struct held *held) {
    TAILQ_REMOVE(&held->communicator->stash, held, in_order);
    stashed_count--;
}

/* The handle must be one of MPI's own, or Fortran's bindings could not convert it. MPICH 4.0 cannot
 * receive a matched message on a communicator of one rank, so it goes through the world. */
static MPI_Message new_empty_message(void) {
    MPI_Request send;
    MPI_Message message;
    REAL(Isend)(NULL, 0, MPI_BYTE, job.rank, EMPTY_MESSAGE_TAG, job.world, &send);
    REAL(Mprobe)(job.rank, EMPTY_MESSAGE_TAG, job.world, &message, MPI_STATUS_IGNORE);
    REAL(Request_free)(&send);
    return message;
}

MPI_Message stash_hand_out(struct held *held) {
    stash_remove(held);
    if (held->state == HELD_OPEN)
        held->message = new_empty_message();
    TAILQ_INSERT_TAIL(&handed_out, held, in_order);
    return held->message;
}

struct held *stash_take_back(MPI_Message message) {
    struct held *held;
    TAILQ_FOREACH (held, &handed_out, in_order) {
        if (held->message != message)
            continue;
        TAILQ_REMOVE(&handed_out, held, in_order);
        if (held->state == HELD_OPEN)
            REAL(Mrecv)(NULL, 0, MPI_BYTE, &held->message, MPI_STATUS_IGNORE);
        return held;
    }
    return NULL;
}

static void read_header(struct held *held) {
    const struct header *header = held->content.bytes;
    held->is_frame = is_header(header) && header->frame_bytes == held->content.size;
    if (held->is_frame)
        status_set_bytes(&held->status, header->message_bytes);
}

bool held_open(struct held *held, bool waits) {
    if (held->state == HELD_OPEN)
        return true;
    if (held->state == HELD_MATCHED) {
        size_t bytes = status_bytes(&held->status);
        held->content = (struct block){pool_demand(POOL_INCOMING, bytes), bytes};
        REAL_LARGE(Imrecv)(held->content.bytes, bytes, MPI_BYTE, &held->message, &held->opening);
        held->state = HELD_OPENING;
    }
    int is_complete = waits;
    int code = waits ? REAL(Wait)(&held->opening, MPI_STATUS_IGNORE)
                     : REAL(Test)(&held->opening, &is_complete, MPI_STATUS_IGNORE);
    if (code != MPI_SUCCESS)
        end_job("a message that the program has probed cannot be received");
    if (!is_complete)
        return false;
    held->state = HELD_OPEN;
    notes_glance();
    links_wait_is_over();
    link_arrived(world_rank_of(held->communicator, held->status.MPI_SOURCE), held->status.MPI_TAG, held->content.size,
                 0);
    read_header(held);
    return true;
}

/* For a message that is only matched. */
static struct outcome receive_from_mpi(struct held *held, struct buffer buffer) {
    MPI_Status status = held->status;
    MPI_Errhandler handler = silence(held->communicator);
    int code = REAL_LARGE(Mrecv)(buffer.start, buffer.count, buffer.type, &held->message, &status);
    end_silence(held->communicator, handler);
    struct outcome outcome = expand_arrival(buffer, &status, code != MPI_SUCCESS);
    if (!outcome.has_status)
        outcome.status = status;
    if (code != MPI_SUCCESS)
        outcome.error = code;
    return outcome;
}

static struct outcome write_content(struct held *held, struct buffer buffer) {
    held_open(held, true);
    struct outcome outcome = {.status = held->status};
    if (held->is_frame)
        outcome.error = buffer_expand(buffer, held->content.bytes);
    else
        outcome.error = buffer_write(buffer, held->content.bytes, held->content.size);
    if (outcome.error != MPI_SUCCESS)
        status_set_bytes(&outcome.status, buffer.bytes);
    return outcome;
}

struct outcome held_deliver(struct held *held, struct buffer buffer) {
    struct outcome outcome = held->state == HELD_MATCHED ? receive_from_mpi(held, buffer) : write_content(held, buffer);
    outcome.has_status = true;
    held_release(held);
    return outcome;
}

void held_release(struct held *held) {
    block_release(held->content);
    communicator_release(held->communicator);
    free(held);
}
