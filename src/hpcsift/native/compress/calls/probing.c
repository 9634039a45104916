#include "compress/calls/calls.h"

#include "compress/objects/stash.h"
#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

/* A message that an MPI_Iprobe has found must not seem to be absent. But a long one arrives only while its sender is
 * in MPI, and MPI_Iprobe must return. So it waits this long, once. */
static const double IPROBE_PATIENCE_S = 1;

static bool may_be_frame(struct communicator *communicator, const MPI_Status *status) {
    size_t bytes = status_bytes(status);
    if (!is_frame_length(bytes))
        return false;
    int world_rank = world_rank_of(communicator, status->MPI_SOURCE);
    if (world_rank == MPI_UNDEFINED || world_rank == job.rank || !expects_frames_from(world_rank))
        return false;
    notes_read();
    return !known_peer(world_rank) || !length_is_raw(known_peer(world_rank), bytes);
}

static struct watch watch_for(struct communicator *communicator, int source, int tag) {
    return (struct watch){.is_probe = true, .rank = world_rank_of(communicator, source), .tag = tag};
}

static int probe_in_mpi(struct communicator *communicator, int source, int tag, bool waits, int *is_there,
                        MPI_Status *status) {
    struct watch watch = watch_for(communicator, source, tag);
    int code = MPI_SUCCESS;
    *is_there = false;
    while (code == MPI_SUCCESS && !*is_there && watch_on(&watch)) {
        code = REAL(Iprobe)(source, tag, communicator->handle, is_there, status);
        if (!waits)
            break;
    }
    links_tick();
    if (code != MPI_SUCCESS || *is_there || (watch.turns && !waits))
        return code;
    if (!waits)
        return REAL(Iprobe)(source, tag, communicator->handle, is_there, status);
    *is_there = true;
    return REAL(Probe)(source, tag, communicator->handle, status);
}

/* Takes the message that MPI has just shown, after the earlier ones of its source if `keeps_order`. */
static struct held *take(struct communicator *communicator, const MPI_Status *status, bool keeps_order) {
    int tag = keeps_order ? MPI_ANY_TAG : status->MPI_TAG;
    struct held *held;
    do {
        held = stash_take(communicator, status->MPI_SOURCE, tag);
    } while (held && held->status.MPI_TAG != status->MPI_TAG);
    return held;
}

/* Returns whether the status is now the one that the program is to see. */
static bool learn_length(struct held *held, bool waits) {
    if (held->state == HELD_OPEN || (held->state == HELD_MATCHED && !may_be_frame(held->communicator, &held->status)))
        return true;
    if (held->state == HELD_OPENING && !waits)
        return held_open(held, false);
    struct watch watch = watch_for(held->communicator, held->status.MPI_SOURCE, held->status.MPI_TAG);
    double give_up_at_s = wall_s() + IPROBE_PATIENCE_S;
    bool is_open = false;
    while (!is_open && (waits || wall_s() < give_up_at_s)) {
        watch_on(&watch);
        is_open = held_open(held, false);
    }
    links_tick();
    return is_open;
}

static int look_for(struct communicator *communicator, int source, int tag, bool waits, int *is_there,
                    MPI_Message *message, MPI_Status *status) {
    struct held *held = stash_find_in(communicator, source, tag);
    /* A message that MPI has shown is gone again if its send was cancelled. */
    while (!held) {
        MPI_Status shown = {0};
        int code = probe_in_mpi(communicator, source, tag, waits, is_there, &shown);
        if (code != MPI_SUCCESS || !*is_there)
            return code;
        notes_glance();
        if (links_are_timing())
            link_probed(world_rank_of(communicator, shown.MPI_SOURCE), shown.MPI_TAG, status_bytes(&shown));
        bool must_open = may_be_frame(communicator, &shown);
        if (!must_open && !message) {
            status_copy(&shown, status);
            return MPI_SUCCESS;
        }
        held = take(communicator, &shown, must_open);
        if (!held)
            held = stash_find_in(communicator, source, tag);
    }
    *is_there = learn_length(held, waits);
    if (*is_there) {
        status_copy(&held->status, status);
        if (message)
            *message = stash_hand_out(held);
    }
    return MPI_SUCCESS;
}

int probe(int source, int tag, MPI_Comm comm, int *found, MPI_Message *message, MPI_Status *status) {
    links_sender_is_back();
    int is_there;
    int code = look_for(communicator_of(comm), source, tag, !found, &is_there, message, status);
    if (found && code == MPI_SUCCESS)
        *found = is_there;
    if (is_there)
        requests_settle_freed();
    return code;
}
