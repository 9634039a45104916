/* On a slow link the bytes through the busiest rank decide, so each algorithm sends no more of those than it must. */
#include "compress/collectives/collectives.h"

#include "compress/streams/memory.h"
#include "compress/streams/peers.h"

/* So many messages are under way at once, to bound the memory of their frames. */
enum { MOST_UNDER_WAY = 32 };

/* The messages that are under way, and the first error. */
struct round {
    const struct collective *call;
    MPI_Request handles[MOST_UNDER_WAY];
    int count;
    int code;
};

static void keep_first_error(struct round *round, int code) {
    if (round->code == MPI_SUCCESS)
        round->code = code;
}

static int finish(struct round *round) {
    for (int index = 0; index < round->count; index++)
        keep_first_error(round, wait_for(&round->handles[index], MPI_STATUS_IGNORE));
    round->count = 0;
    return round->code;
}

/* Ranks may do this at different steps, as long as each step posts its receive and its send together. */
static void make_room(struct round *round) {
    if (round->count > MOST_UNDER_WAY - 2 || pool_left(POOL_OUTGOING) < longest_frame())
        finish(round);
}

static struct envelope envelope_for(const struct collective *call, struct buffer buffer, int rank) {
    return (struct envelope){buffer, world_rank_of(call->communicator, rank), call->communicator->schedule.tag};
}

static void add(struct round *round, int code) {
    keep_first_error(round, code);
    if (code == MPI_SUCCESS)
        round->count++;
}

static void send_to(struct round *round, int rank, struct buffer buffer) {
    struct envelope out = envelope_for(round->call, buffer, rank);
    if (buffer.bytes)
        add(round, send_immediate(SEND_STANDARD, out, job.world, &round->handles[round->count]));
}

static void receive_from(struct round *round, int rank, struct buffer buffer) {
    struct envelope in = envelope_for(round->call, buffer, rank);
    if (buffer.bytes)
        add(round, receive_immediate(in, job.world, &round->handles[round->count]));
}

static void copy_own_part(struct round *round, struct buffer from, struct buffer to) {
    if (from.start != MPI_IN_PLACE && to.start != MPI_IN_PLACE && from.bytes)
        keep_first_error(round, buffer_copy(from, to));
}

/* The rank so many steps on, or back, in a ring. */
static int rank_at(const struct collective *call, int steps) {
    int size = call->communicator->size;
    return (call->communicator->rank + size + steps) % size;
}

static MPI_Count count_of(struct parts parts, int rank) {
    if (!parts.counts)
        return parts.count;
    return parts.are_large ? ((const MPI_Count *)parts.counts)[rank] : ((const int *)parts.counts)[rank];
}

static MPI_Aint offset_of(struct parts parts, int rank) {
    if (!parts.counts)
        return parts.count * rank;
    return parts.are_large ? ((const MPI_Aint *)parts.offsets)[rank] : ((const int *)parts.offsets)[rank];
}

struct buffer part_of(struct parts parts, int rank) {
    struct buffer part = buffer_of(parts.start, count_of(parts, rank), parts.type);
    if (part.bytes) {
        MPI_Aint lower_bound;
        MPI_Aint extent;
        PMPI_Type_get_extent(parts.type, &lower_bound, &extent);
        /* The start may be MPI_BOTTOM. */
        part.start = (void *)((uintptr_t)parts.start + offset_of(parts, rank) * extent);
    }
    return part;
}

size_t bytes_of_parts(struct parts parts, int size) {
    MPI_Count total = 0;
    for (int rank = 0; rank < size; rank++)
        total += count_of(parts, rank);
    return buffer_of(NULL, total, parts.type).bytes;
}

static int broadcast_along_tree(const struct collective *call, struct buffer buffer) {
    struct round round = {.call = call};
    int size = call->communicator->size;
    int distance = rank_at(call, -call->root);
    int step = 1;
    while (step < size && !(distance & step))
        step *= 2;
    if (distance)
        receive_from(&round, rank_at(call, -step), buffer);
    finish(&round);
    for (step /= 2; step; step /= 2) {
        make_room(&round);
        if (distance + step < size)
            send_to(&round, rank_at(call, step), buffer);
    }
    return finish(&round);
}

static int broadcast_in_mpi(struct collective *call, struct buffer buffer) {
    int code = REAL_LARGE(Bcast)(buffer.start, buffer.count, buffer.type, call->root, call->communicator->handle);
    call->mpi_has_raised = code != MPI_SUCCESS;
    return code;
}

static struct frame code_for_all(const struct collective *call, struct buffer buffer) {
    enum raw_cause cause;
    struct frame frame = code_buffer(buffer, NULL, call->communicator->schedule.slowest_s_per_byte, &cause);
    uint64_t copies = call->communicator->size - 1;
    tally.messages += copies;
    tally.bytes += copies * buffer.bytes;
    if (frame.bytes) {
        tally.sent_bytes += copies * frame.size;
        tally.coded_messages += copies;
        tally.coded_bytes += copies * buffer.bytes;
    } else {
        tally.sent_bytes += copies * buffer.bytes;
        tally.raw_bytes[cause] += copies * buffer.bytes;
    }
    return frame;
}

/* MPI has pipelines and knows the hosts, which among many ranks gains more than prediction would. */
static int broadcast_frame(struct collective *call, struct buffer buffer) {
    bool is_root = call->communicator->rank == call->root;
    struct frame frame = {0};
    if (is_root)
        frame = code_for_all(call, buffer);
    uint64_t frame_bytes = frame.size;
    int code = broadcast_in_mpi(call, buffer_of(&frame_bytes, 1, MPI_UINT64_T));
    if (code == MPI_SUCCESS && !frame_bytes) {
        code = broadcast_in_mpi(call, buffer);
    } else if (code == MPI_SUCCESS && is_root) {
        code = broadcast_in_mpi(call, buffer_of_bytes(frame.bytes, frame.size));
    } else if (code == MPI_SUCCESS) {
        struct block received = {pool_demand(POOL_INCOMING, frame_bytes), frame_bytes};
        code = broadcast_in_mpi(call, buffer_of_bytes(received.bytes, received.size));
        if (code == MPI_SUCCESS)
            code = buffer_expand(buffer, received.bytes);
        block_release(received);
    }
    frame_release(&frame);
    return code;
}

int broadcast(struct collective *call, struct buffer buffer) {
    if (call->is_trial || call->communicator->size == 2)
        return broadcast_along_tree(call, buffer);
    return broadcast_frame(call, buffer);
}

int scatter(const struct collective *call, struct parts out, struct buffer in) {
    struct round round = {.call = call};
    if (call->communicator->rank != call->root) {
        receive_from(&round, call->root, in);
        return finish(&round);
    }
    for (int step = 1; step < call->communicator->size; step++) {
        make_room(&round);
        send_to(&round, rank_at(call, step), part_of(out, rank_at(call, step)));
    }
    copy_own_part(&round, part_of(out, call->root), in);
    return finish(&round);
}

int gather(const struct collective *call, struct buffer out, struct parts in) {
    struct round round = {.call = call};
    if (call->communicator->rank != call->root) {
        send_to(&round, call->root, out);
        return finish(&round);
    }
    for (int step = 1; step < call->communicator->size; step++) {
        make_room(&round);
        receive_from(&round, rank_at(call, step), part_of(in, rank_at(call, step)));
    }
    copy_own_part(&round, out, part_of(in, call->root));
    return finish(&round);
}

/* In a ring, each part leaves a host only once. */
int all_gather(const struct collective *call, struct buffer out, struct parts in) {
    struct round round = {.call = call};
    copy_own_part(&round, out, part_of(in, call->communicator->rank));
    for (int step = 1; step < call->communicator->size; step++) {
        receive_from(&round, rank_at(call, -1), part_of(in, rank_at(call, -step)));
        send_to(&round, rank_at(call, 1), part_of(in, rank_at(call, 1 - step)));
        finish(&round);
    }
    return round.code;
}

/* At each step the ranks pair off, and the two of a pair swap their parts. */
static int all_to_all_in_place(const struct collective *call, struct parts parts) {
    struct round round = {.call = call};
    int size = call->communicator->size;
    int rank = call->communicator->rank;
    for (int step = 0; step < size; step++) {
        int partner = (step + size - rank) % size;
        struct envelope both = envelope_for(call, part_of(parts, partner), partner);
        if (partner != rank && both.buffer.bytes)
            keep_first_error(&round, exchange_blocking(both, both, true, job.world, MPI_STATUS_IGNORE));
    }
    return round.code;
}

int all_to_all(const struct collective *call, struct parts out, struct parts in) {
    if (out.start == MPI_IN_PLACE)
        return all_to_all_in_place(call, in);
    struct round round = {.call = call};
    for (int step = 1; step < call->communicator->size; step++) {
        make_room(&round);
        receive_from(&round, rank_at(call, -step), part_of(in, rank_at(call, -step)));
        send_to(&round, rank_at(call, step), part_of(out, rank_at(call, step)));
    }
    int rank = call->communicator->rank;
    copy_own_part(&round, part_of(out, rank), part_of(in, rank));
    return finish(&round);
}
