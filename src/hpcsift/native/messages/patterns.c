/* The messages that a call stands for.
 *
 * MPI does not tell which algorithm a collective takes, so each part counts as one message from its owner straight to
 * its receiver. A part that is empty, or that stays with its rank, is no message. Arguments that only the root must
 * give are read only there.
 */
#include "messages/recorder.h"

static MPI_Count number_at(struct numbers numbers, int index) {
    if (numbers.width == sizeof(int))
        return ((const int *)numbers.values)[index];
    return ((const int64_t *)numbers.values)[index];
}

static MPI_Aint extent_of(MPI_Datatype type) {
    MPI_Aint lower_bound;
    MPI_Aint extent = 0;
    if (type && type != MPI_DATATYPE_NULL)
        PMPI_Type_get_extent(type, &lower_bound, &extent);
    return extent;
}

static MPI_Count count_of(const struct parts *parts, int part) {
    if (parts->counts.values)
        return number_at(parts->counts, part);
    return parts->count;
}

/* The buffer may be MPI_BOTTOM, a null pointer, to which C allows no addition. */
static const void *shifted(const void *buffer, MPI_Count bytes) {
    return (const void *)((uintptr_t)buffer + bytes);
}

static void send_part(struct call *call, const struct parts *parts, int part, int rank) {
    MPI_Count count = count_of(parts, part);
    if (count <= 0 || rank == call->peers->self)
        return;
    MPI_Count offset = part * parts->count;
    if (parts->offsets.values)
        offset = number_at(parts->offsets, part);
    if (parts->types)
        call_send(call, shifted(parts->buffer, offset), count, parts->types[part], rank);
    else
        call_send(call, shifted(parts->buffer, offset * extent_of(parts->type)), count, parts->type, rank);
}

static bool is_between_groups(const struct call *call) {
    return call->peers->self == MPI_UNDEFINED;
}

static bool is_in_place(const struct call *call) {
    return call->sent.buffer == MPI_IN_PLACE;
}

static bool is_root(const struct call *call) {
    if (is_between_groups(call))
        return call->rank == MPI_ROOT;
    return call->rank == call->peers->self;
}

void send_to_one(struct call *call) {
    call_send(call, call->sent.buffer, call->sent.count, call->sent.type, call->rank);
}

void broadcast(struct call *call) {
    if (!is_root(call) || is_in_place(call))
        return;
    for (int rank = 0; rank < call->peers->count; rank++)
        send_part(call, &call->sent, 0, rank);
}

void scatter(struct call *call) {
    if (!is_root(call) || is_in_place(call))
        return;
    for (int rank = 0; rank < call->peers->count; rank++)
        send_part(call, &call->sent, rank, rank);
}

void gather(struct call *call) {
    /* Between groups, the root's whole group gives MPI_ROOT or MPI_PROC_NULL, which are negative. */
    if (call->rank >= 0 && !is_in_place(call))
        send_part(call, &call->sent, 0, call->rank);
}

void all_gather(struct call *call) {
    for (int rank = 0; rank < call->peers->count; rank++) {
        if (!is_in_place(call))
            send_part(call, &call->sent, 0, rank);
        else if (!is_between_groups(call))
            send_part(call, &call->received, call->peers->self, rank);
    }
}

void all_to_all(struct call *call) {
    const struct parts *parts = is_in_place(call) ? &call->received : &call->sent;
    for (int rank = 0; rank < call->peers->count; rank++)
        send_part(call, parts, rank, rank);
}

static void to_neighbours(struct call *call, bool same_for_all) {
    if (is_in_place(call))
        return;
    for (int index = 0; index < call->peers->degree; index++) {
        int rank = call->peers->neighbours[index];
        if (rank >= 0)
            send_part(call, &call->sent, same_for_all ? 0 : index, rank);
    }
}

void same_to_neighbours(struct call *call) {
    to_neighbours(call, true);
}

void parts_to_neighbours(struct call *call) {
    to_neighbours(call, false);
}

/* This rank's contribution to a reduction. */
static struct parts operands_of(const struct call *call) {
    struct parts operands = call->sent;
    if (is_in_place(call))
        operands.buffer = call->received.buffer;
    return operands;
}

/* Each rank passes its values to the next one in a ring, or to the first one of the other group. */
void all_reduce(struct call *call) {
    struct parts operands = operands_of(call);
    if (is_between_groups(call))
        send_part(call, &operands, 0, 0);
    else
        send_part(call, &operands, 0, (call->peers->self + 1) % call->peers->count);
}

/* Each rank but the last passes its values to the next. */
void scan(struct call *call) {
    struct parts operands = operands_of(call);
    send_part(call, &operands, 0, call->peers->self + 1);
}

void reduce_and_scatter(struct call *call) {
    /* Between two groups the counts describe this one's results, and say nothing of what goes to whom. */
    if (is_between_groups(call)) {
        if (call->returned)
            rank_count_lost();
        return;
    }
    struct parts operands = operands_of(call);
    struct parts block = {.buffer = operands.buffer, .type = operands.type};
    for (int rank = 0; rank < call->peers->count; rank++) {
        block.count = count_of(&operands, rank);
        send_part(call, &block, 0, rank);
        block.buffer = shifted(block.buffer, block.count * extent_of(block.type));
    }
}
