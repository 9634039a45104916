/* A communicator's ranks in MPI_COMM_WORLD, and its neighbours. They are kept as an attribute, and so go with it. */
#include "messages/recorder.h"

#include <stdlib.h>

static int attribute;

static int forget(MPI_Comm comm, int key, void *kept, void *extra) {
    (void)comm;
    (void)key;
    (void)extra;
    struct peers *peers = kept;
    free(peers->neighbours);
    free(peers);
    return MPI_SUCCESS;
}

void peers_open(void) {
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &attribute, NULL);
}

/* Makes room for the neighbours and for `spare` more numbers. False if there are none, or if there is no memory. */
static bool make_room(struct peers *peers, int degree, size_t spare) {
    if (degree > 0)
        peers->neighbours = calloc(degree + spare, sizeof(int));
    if (peers->neighbours)
        peers->degree = degree;
    return peers->neighbours != NULL;
}

static void find_in_grid(MPI_Comm comm, struct peers *peers) {
    int dimensions;
    PMPI_Cartdim_get(comm, &dimensions);
    if (!make_room(peers, 2 * dimensions, 0))
        return;
    for (int axis = 0; axis < dimensions; axis++)
        PMPI_Cart_shift(comm, axis, 1, &peers->neighbours[2 * axis], &peers->neighbours[2 * axis + 1]);
}

static void find_in_graph(MPI_Comm comm, struct peers *peers) {
    int degree;
    PMPI_Graph_neighbors_count(comm, peers->self, &degree);
    if (make_room(peers, degree, 0))
        PMPI_Graph_neighbors(comm, peers->self, degree, peers->neighbours);
}

static void find_in_distributed_graph(MPI_Comm comm, struct peers *peers) {
    int in_degree;
    int degree;
    int weighted;
    PMPI_Dist_graph_neighbors_count(comm, &in_degree, &degree, &weighted);
    /* MPI insists on telling the sources too, and the weights of both. */
    if (!make_room(peers, degree, degree + 2 * (size_t)in_degree))
        return;
    int *weights = peers->neighbours + degree;
    int *sources = weights + degree;
    int *source_weights = sources + in_degree;
    PMPI_Dist_graph_neighbors(comm, in_degree, sources, source_weights, degree, peers->neighbours, weights);
}

static void find_neighbours(MPI_Comm comm, struct peers *peers) {
    int topology;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART)
        find_in_grid(comm, peers);
    if (topology == MPI_GRAPH)
        find_in_graph(comm, peers);
    if (topology == MPI_DIST_GRAPH)
        find_in_distributed_graph(comm, peers);
}

/* The members of a group by their numbers in MPI_COMM_WORLD, or NULL. */
static struct peers *translated(MPI_Group group) {
    int count;
    PMPI_Group_size(group, &count);
    struct peers *peers = calloc(1, sizeof *peers + count * sizeof(int));
    int *ranks = calloc(count, sizeof(int));
    if (!peers || !ranks) {
        free(peers);
        free(ranks);
        return NULL;
    }
    peers->count = count;
    for (int rank = 0; rank < count; rank++)
        ranks[rank] = rank;
    MPI_Group world;
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, count, ranks, world, peers->world);
    PMPI_Group_free(&world);
    free(ranks);
    for (int rank = 0; rank < count; rank++) {
        if (peers->world[rank] == MPI_UNDEFINED)
            peers->world[rank] = UNKNOWN_PEER;
    }
    return peers;
}

static struct peers *describe(MPI_Comm comm) {
    int between_groups;
    PMPI_Comm_test_inter(comm, &between_groups);
    MPI_Group group;
    if (between_groups)
        PMPI_Comm_remote_group(comm, &group);
    else
        PMPI_Comm_group(comm, &group);
    struct peers *peers = translated(group);
    PMPI_Group_free(&group);
    if (!peers)
        return NULL;
    peers->self = MPI_UNDEFINED;
    if (!between_groups) {
        PMPI_Comm_rank(comm, &peers->self);
        find_neighbours(comm, peers);
    }
    return peers;
}

const struct peers *peers_of(MPI_Comm comm) {
    struct peers *peers;
    int found;
    rank_lock();
    PMPI_Comm_get_attr(comm, attribute, &peers, &found);
    if (!found) {
        peers = describe(comm);
        if (peers)
            PMPI_Comm_set_attr(comm, attribute, peers);
    }
    rank_unlock();
    return peers;
}
