/* The nine collectives that only move data, on several communicators in turn. Each rank has datatypes of its own. */
#include "random.h"

enum {
    COMMUNICATOR_COUNT = 3,
    CALLS_PER_PASS = 4,
    /* All counts and displacements are multiples of this, so that ranks can take items of different lengths. */
    GRAIN = 4,
};

enum shape { BROADCAST, SCATTER, GATHER, ALLGATHER, ALLTOALL, SHAPE_COUNT };

/* The ranks in it are world ranks. */
struct call {
    const struct communicator *communicator;
    enum shape shape;
    bool varies;
    bool in_place;
    int root;
    struct content content;
    uint64_t salt;
};

/* A buffer with one part, or with one for each peer. The arrays are indexed by the peer's rank in the communicator. */
struct side {
    struct buffer buffer;
    int count;
    int firsts[MOST_RANKS];
    int counts[MOST_RANKS];
    int displacements[MOST_RANKS];
    MPI_Count large_counts[MOST_RANKS];
    MPI_Aint large_displacements[MOST_RANKS];
};

static bool has_root(const struct call *call) {
    return call->shape <= GATHER;
}

static bool sends(const struct call *call, int sender, int receiver) {
    if (!are_peers(call->communicator, sender, receiver))
        return false;
    if (call->shape == GATHER)
        return receiver == call->root;
    return sender == call->root || !has_root(call);
}

static struct content part(const struct call *call, int sender, int receiver) {
    if (call->shape == BROADCAST || call->shape == ALLGATHER)
        receiver = 0;
    struct content content = call->content;
    content.field += sender * MOST_RANKS + receiver;
    int grains = content.count / GRAIN;
    if (call->varies) {
        /* In place, a rank gets from each peer as much as it gives. */
        bool is_symmetric = call->in_place && call->shape == ALLTOALL;
        uint64_t chance = mix(call->salt, is_symmetric ? 1 << sender | 1 << receiver : sender * MOST_RANKS + receiver);
        const int choices[] = {0, grains, grains, grains / 2, 1};
        grains = choices[chance % LENGTH(choices)];
    }
    content.count = grains * GRAIN;
    return content;
}

static struct content part_with(const struct call *call, int peer, bool is_outgoing) {
    return is_outgoing ? part(call, world_rank, peer) : part(call, peer, world_rank);
}

/* Parts of varying length may have gaps between them, and lie backwards. */
static void open_side(struct side *side, const struct call *call, bool is_outgoing, bool has_all_parts) {
    *side = (struct side){0};
    int lengths[MOST_RANKS] = {0};
    int length = 0;
    for (int peer = 0; peer < world_size; peer++)
        if (is_outgoing ? sends(call, world_rank, peer) : sends(call, peer, world_rank)) {
            length = part_with(call, peer, is_outgoing).count;
            lengths[has_all_parts ? call->communicator->rank[peer] : 0] = length;
        }
    bool is_scattered = call->varies && has_all_parts;
    bool is_backwards = is_scattered && one_in(&own, 2);
    int capacity = 0;
    for (int step = 0; step < MOST_RANKS; step++) {
        int rank = is_backwards ? MOST_RANKS - 1 - step : step;
        side->firsts[rank] = capacity + (is_scattered ? GRAIN * below(&own, 3) : 0);
        capacity = side->firsts[rank] + lengths[rank];
    }
    /* Between two groups, the MPIs take one rank's count and datatype for those of all. And their MPI_Allgatherv fails
     * on items of different sizes. */
    enum layout last = call->communicator->is_inter ? PLAIN : STRIDED;
    int divisor = call->shape == ALLGATHER && call->varies ? 1 : GRAIN;
    open_buffer(&side->buffer, call->content.element, capacity, divisor, last);
    side->count = items_for(&side->buffer, length);
    for (int rank = 0; rank < MOST_RANKS; rank++) {
        side->counts[rank] = items_for(&side->buffer, lengths[rank]);
        side->displacements[rank] = items_for(&side->buffer, side->firsts[rank]);
        side->large_counts[rank] = side->counts[rank];
        side->large_displacements[rank] = side->displacements[rank];
    }
}

static int root_argument(const struct call *call) {
    if (!call->communicator->is_inter || are_peers(call->communicator, world_rank, call->root))
        return call->communicator->rank[call->root];
    return world_rank == call->root ? MPI_ROOT : MPI_PROC_NULL;
}

#define EVEN(side) (side)->buffer.address, (side)->count, (side)->buffer.type
#define VARYING(side) (side)->buffer.address, (side)->counts, (side)->displacements, (side)->buffer.type
#define LARGE(side) (side)->buffer.address, (side)->large_counts, (side)->large_displacements, (side)->buffer.type

static void call_even(enum shape shape, const struct side *out, const struct side *in, int root, MPI_Comm comm) {
    if (shape == SCATTER)
        EITHER(Scatter, EVEN(out), EVEN(in), root, comm);
    else if (shape == GATHER)
        EITHER(Gather, EVEN(out), EVEN(in), root, comm);
    else if (shape == ALLGATHER)
        EITHER(Allgather, EVEN(out), EVEN(in), comm);
    else
        EITHER(Alltoall, EVEN(out), EVEN(in), comm);
}

static void call_varying(enum shape shape, const struct side *out, const struct side *in, int root, MPI_Comm comm) {
#if MPI_VERSION >= 4
    if (one_in(&whim, 3)) {
        if (shape == SCATTER)
            MPI_Scatterv_c(LARGE(out), EVEN(in), root, comm);
        else if (shape == GATHER)
            MPI_Gatherv_c(EVEN(out), LARGE(in), root, comm);
        else if (shape == ALLGATHER)
            MPI_Allgatherv_c(EVEN(out), LARGE(in), comm);
        else
            MPI_Alltoallv_c(LARGE(out), LARGE(in), comm);
        return;
    }
#endif
    if (shape == SCATTER)
        MPI_Scatterv(VARYING(out), EVEN(in), root, comm);
    else if (shape == GATHER)
        MPI_Gatherv(EVEN(out), VARYING(in), root, comm);
    else if (shape == ALLGATHER)
        MPI_Allgatherv(EVEN(out), VARYING(in), comm);
    else
        MPI_Alltoallv(VARYING(out), VARYING(in), comm);
}

static void fill(const struct call *call, struct side *out, struct side *in, bool in_place) {
    for (int peer = 0; peer < world_size; peer++) {
        if (!sends(call, world_rank, peer))
            continue;
        struct content content = part(call, world_rank, peer);
        int rank = call->communicator->rank[peer];
        if (call->shape == SCATTER || (call->shape == ALLTOALL && !in_place))
            put(&out->buffer, out->firsts[rank], &content);
        else if (!in_place)
            put(&out->buffer, 0, &content);
        else if (call->shape == ALLTOALL || peer == world_rank)
            put(&in->buffer, in->firsts[rank], &content);
    }
    for (int peer = 0; peer < world_size; peer++) {
        /* The root of a broadcast, and of a scatter in place, keeps its part where it is. */
        bool stays = peer == world_rank && (call->shape == BROADCAST || (call->shape == SCATTER && in_place));
        if (!sends(call, peer, world_rank) || stays)
            continue;
        struct content content = part(call, peer, world_rank);
        expect(&in->buffer, call->shape >= GATHER ? in->firsts[call->communicator->rank[peer]] : 0, &content);
    }
}

static void run(const struct call *call) {
    /* Where the ranks are split in two, only the root's group makes a call that has a root. */
    if (has_root(call) && !call->communicator->is_inter && !are_peers(call->communicator, world_rank, call->root))
        return;
    struct side sides[2];
    struct side *out = &sides[0];
    struct side *in = &sides[1];
    open_side(out, call, true, call->shape == SCATTER || call->shape == ALLTOALL);
    open_side(in, call, false, call->shape >= GATHER);
    bool in_place = call->in_place && (!has_root(call) || world_rank == call->root);
    fill(call, out, in, in_place);

    struct side unused = {.buffer = {.address = MPI_IN_PLACE, .type = MPI_DATATYPE_NULL}};
    if (in_place && call->shape == SCATTER)
        in = &unused;
    else if (in_place)
        out = &unused;
    MPI_Comm comm = call->communicator->comm;
    if (call->shape == BROADCAST)
        EITHER(Bcast, EVEN(world_rank == call->root ? out : in), root_argument(call), comm);
    else if (call->varies)
        call_varying(call->shape, out, in, root_argument(call), comm);
    else
        call_even(call->shape, out, in, root_argument(call), comm);

    for (int index = 0; index < LENGTH(sides); index++) {
        check(&sides[index].buffer);
        add_to_digest(&sides[index].buffer);
        overwrite(&sides[index].buffer);
        close_buffer(&sides[index].buffer);
    }
}

static struct call choose_call(const struct communicator *communicator) {
    struct call call = {.communicator = communicator, .content = next_content()};
    call.shape = below(&common, SHAPE_COUNT);
    call.varies = one_in(&common, 2) && call.shape != BROADCAST;
    call.in_place = one_in(&common, 3) && call.shape != BROADCAST && !communicator->is_inter;
    call.root = below(&common, world_size);
    call.salt = common.state;
    return call;
}

void collectives(void) {
    struct communicator communicators[COMMUNICATOR_COUNT];
    for (int index = 0; index < COMMUNICATOR_COUNT; index++)
        open_communicator(&communicators[index]);
    struct call calls[CALLS_PER_PASS];
    for (int index = 0; index < CALLS_PER_PASS; index++)
        calls[index] = choose_call(&communicators[below(&common, COMMUNICATOR_COUNT)]);

    for (int passes = 1 + below(&common, 5); passes > 0; passes--)
        for (int index = 0; index < CALLS_PER_PASS; index++) {
            run(&calls[index]);
            calls[index].content.step++;
        }
    for (int index = 0; index < COMMUNICATOR_COUNT; index++)
        close_communicator(&communicators[index]);
}
