/* MPI does not tell which algorithm it takes, so each part counts as one message from its owner to its receiver.
 * A part that is empty, or that stays with its rank, is no message. Arguments that only the root must give are read
 * only there. */
#include "recorder.h"

static MPI_Count number(struct numbers numbers, int at) {
    return numbers.width == sizeof(int) ? ((const int *)numbers.values)[at] : ((const int64_t *)numbers.values)[at];
}

static MPI_Aint extent_of(MPI_Datatype type) {
    MPI_Aint lower, extent = 0;
    if (type != MPI_DATATYPE_NULL) PMPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

static void send_part(struct call *call, const struct parts *data, int part, int rank) {
    MPI_Count count = data->counts.values ? number(data->counts, part) : data->count;
    if (count <= 0 || rank == call->peers->self) return;
    MPI_Count offset = data->offsets.values ? number(data->offsets, part) : part * data->count;
    const char *buffer = (const char *)data->buffer + offset * (data->types ? 1 : extent_of(data->type));
    call_send(call, buffer, count, data->types ? data->types[part] : data->type, rank);
}

static bool is_root(const struct call *call, int root) {
    return call->peers->self == MPI_UNDEFINED ? root == MPI_ROOT : root == call->peers->self;
}

void broadcast(struct call *call, struct parts data, int root) {
    for (int rank = 0; is_root(call, root) && rank < call->peers->count; rank++) send_part(call, &data, 0, rank);
}

void scatter(struct call *call, struct parts data, int root) {
    for (int rank = 0; is_root(call, root) && rank < call->peers->count; rank++) send_part(call, &data, rank, rank);
}

void gather(struct call *call, struct parts data, int root) {
    if (root >= 0 && data.buffer != MPI_IN_PLACE) send_part(call, &data, 0, root);
}

void all_gather(struct call *call, struct parts data, struct parts received) {
    bool in_place = data.buffer == MPI_IN_PLACE;
    if (in_place && call->peers->self == MPI_UNDEFINED) return;
    for (int rank = 0; rank < call->peers->count; rank++)
        send_part(call, in_place ? &received : &data, in_place ? call->peers->self : 0, rank);
}

void all_to_all(struct call *call, struct parts data, struct parts received) {
    for (int rank = 0; rank < call->peers->count; rank++)
        send_part(call, data.buffer == MPI_IN_PLACE ? &received : &data, rank, rank);
}

void to_neighbours(struct call *call, struct parts data, bool same_for_all) {
    for (int at = 0; at < call->peers->degree; at++) {
        int rank = call->peers->neighbours[at];
        if (rank >= 0) send_part(call, &data, same_for_all ? 0 : at, rank);
    }
}

/* Each rank passes its values to the next. In a scan the last one has no next. */
void reduce_in_ring(struct call *call, struct parts data, const void *received, bool closed) {
    int next = call->peers->self == MPI_UNDEFINED ? 0 : call->peers->self + 1;
    if (data.buffer == MPI_IN_PLACE) data.buffer = received;
    send_part(call, &data, 0, closed ? next % call->peers->count : next);
}

void reduce_and_scatter(struct call *call, struct parts data, const void *received) {
    const char *buffer = data.buffer == MPI_IN_PLACE ? received : data.buffer;
    /* Between two groups the counts describe this one's results, and say nothing of what goes to whom. */
    if (call->peers->self == MPI_UNDEFINED) {
        journal_lost();
        return;
    }
    for (int rank = 0; rank < call->peers->count; rank++) {
        MPI_Count count = data.counts.values ? number(data.counts, rank) : data.count;
        send_part(call, &(struct parts){.buffer = buffer, .count = count, .type = data.type}, 0, rank);
        if (count > 0) buffer += count * extent_of(data.type);
    }
}
