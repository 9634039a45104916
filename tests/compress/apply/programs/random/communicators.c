/* Communicators in which ranks have other numbers and other peers than in the world. */
#include "random.h"

enum kind { WORLD, DUPLICATED, DUPLICATED_LATER, REORDERED, SPLIT, INTER, KIND_COUNT };

/* No round uses this tag. */
enum { CREATION_TAG = 999 };

static void number_ranks(struct communicator *communicator, const int keys[]) {
    for (int rank = 0; rank < world_size; rank++) {
        communicator->rank[rank] = 0;
        for (int other = 0; other < world_size; other++)
            if (communicator->group[other] == communicator->group[rank] && keys[other] < keys[rank])
                communicator->rank[rank]++;
    }
}

static void join_groups(struct communicator *communicator) {
    int leader = 0;
    while (!are_peers(communicator, world_rank, leader) || communicator->rank[leader] != 0)
        leader++;
    MPI_Comm local = communicator->comm;
    MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, leader, CREATION_TAG, &communicator->comm);
    MPI_Comm_free(&local);
    /* A receive with wildcards must not meet the leaders' messages. */
    MPI_Barrier(MPI_COMM_WORLD);
}

void open_communicator(struct communicator *communicator) {
    enum kind kind = below(&common, KIND_COUNT);
    /* On a communicator of one rank, MPICH 4 hangs in probes and crashes in MPI_Mrecv. */
    if (MPICH_RELEASE == 4 && kind == SPLIT)
        kind = REORDERED;
    *communicator = (struct communicator){.comm = MPI_COMM_WORLD, .is_inter = kind == INTER};
    int keys[MOST_RANKS];
    for (int rank = 0; rank < world_size; rank++) {
        keys[rank] = rank;
        if (kind >= REORDERED)
            keys[rank] += MOST_RANKS * below(&common, 100);
        if (kind >= SPLIT)
            communicator->group[rank] = below(&common, 2);
    }
    if (kind == INTER)
        communicator->group[0] = !communicator->group[1];
    number_ranks(communicator, keys);

    if (kind == DUPLICATED)
        MPI_Comm_dup(MPI_COMM_WORLD, &communicator->comm);
    if (kind == DUPLICATED_LATER) {
        MPI_Request request;
        MPI_Comm_idup(MPI_COMM_WORLD, &communicator->comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (kind >= REORDERED)
        MPI_Comm_split(MPI_COMM_WORLD, communicator->group[world_rank], keys[world_rank], &communicator->comm);
    if (kind == INTER)
        join_groups(communicator);
}

void close_communicator(struct communicator *communicator) {
    if (communicator->comm != MPI_COMM_WORLD && communicator->comm != MPI_COMM_NULL)
        MPI_Comm_free(&communicator->comm);
}

bool are_peers(const struct communicator *communicator, int first, int second) {
    bool in_one_group = communicator->group[first] == communicator->group[second];
    return in_one_group != communicator->is_inter;
}

/* The world rank of a peer, which is now and then the rank itself. */
int choose_peer(const struct communicator *communicator, int rank) {
    for (;;) {
        int peer = below(&common, world_size);
        if (are_peers(communicator, rank, peer) && (peer != rank || one_in(&common, 6)))
            return peer;
    }
}
