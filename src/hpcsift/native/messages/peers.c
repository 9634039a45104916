/* A communicator's ranks in MPI_COMM_WORLD, and its neighbours. They are kept as an attribute, and so go with it. */
#include "recorder.h"

#include <stdlib.h>

static int attribute;

static int forget(MPI_Comm comm, int key, void *peers, void *extra) {
    (void)comm, (void)key, (void)extra;
    free(((struct peers *)peers)->neighbours);
    free(peers);
    return MPI_SUCCESS;
}

void peers_open(void) { PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &attribute, NULL); }

static void find_neighbours(MPI_Comm comm, struct peers *peers) {
    int topology, degree = 0, sources = 0, weighted;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_CART) PMPI_Cartdim_get(comm, &degree), degree *= 2;
    if (topology == MPI_GRAPH) PMPI_Graph_neighbors_count(comm, peers->self, &degree);
    if (topology == MPI_DIST_GRAPH) PMPI_Dist_graph_neighbors_count(comm, &sources, &degree, &weighted);
    /* After the neighbours comes room for what MPI insists on telling as well: the sources, and the weights of both. */
    int *found = peers->neighbours = degree ? calloc(2 * ((size_t)degree + sources), sizeof(int)) : NULL;
    if (!found) return;
    peers->degree = degree;
    for (int axis = 0; topology == MPI_CART && 2 * axis < degree; axis++)
        PMPI_Cart_shift(comm, axis, 1, &found[2 * axis], &found[2 * axis + 1]);
    if (topology == MPI_GRAPH) PMPI_Graph_neighbors(comm, peers->self, degree, found);
    if (topology == MPI_DIST_GRAPH)
        PMPI_Dist_graph_neighbors(comm, sources, found + 2 * degree, found + 2 * degree + sources, degree, found,
                                  found + degree);
}

static struct peers *describe(MPI_Comm comm) {
    MPI_Group group, world;
    int between_groups, count;
    PMPI_Comm_test_inter(comm, &between_groups);
    (between_groups ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &count);
    struct peers *peers = calloc(1, sizeof *peers + count * sizeof(int));
    int *ranks = malloc(count * sizeof(int));
    if (!peers || !ranks) {
        free(peers);
        free(ranks);
        return NULL;
    }
    peers->count = count;
    peers->self = MPI_UNDEFINED;
    for (int rank = 0; rank < count; rank++) ranks[rank] = rank;
    (between_groups ? PMPI_Comm_remote_group : PMPI_Comm_group)(comm, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, count, ranks, world, peers->world);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    free(ranks);
    for (int rank = 0; rank < count; rank++)
        if (peers->world[rank] == MPI_UNDEFINED) peers->world[rank] = UNKNOWN_PEER;
    if (!between_groups) {
        PMPI_Comm_rank(comm, &peers->self);
        find_neighbours(comm, peers);
    }
    return peers;
}

const struct peers *peers_of(MPI_Comm comm) {
    struct peers *peers;
    int found;
    if (comm == MPI_COMM_NULL) return NULL;
    journal_lock();
    PMPI_Comm_get_attr(comm, attribute, &peers, &found);
    if (!found && (peers = describe(comm))) PMPI_Comm_set_attr(comm, attribute, peers);
    journal_unlock();
    if (!peers) journal_lost();
    return peers;
}
