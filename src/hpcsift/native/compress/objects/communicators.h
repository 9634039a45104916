/* What the layer knows of each of the program's communicators. */
#pragma once
#include "compress/calls/layer.h"

#include <sys/queue.h>

/* How the collectives of a communicator run. All its ranks have the same: see collectives/voting.c. */
struct schedule {
    unsigned votes;
    int tag;
    unsigned period;
    uint64_t calls_left;
    unsigned trials_left;
    bool is_coding;
    double slowest_s_per_byte;
    /* What this rank alone has seen since the last vote. */
    bool sent_a_long_part;
    bool coded;
    bool was_refused;
};

struct held;

struct communicator {
    /* MPI_COMM_NULL once the program has freed it. Its requests may live on. */
    MPI_Comm handle;
    /* It had MPI_ERRORS_RETURN when it was freed. */
    bool returned_errors;
    int references;
    int rank;
    /* The ranks that messages go to, which in an intercommunicator are the other group's. */
    int size;
    bool is_inter;
    bool has_world_order;
    /* As world_rank_of gives them, or NOT_TRANSLATED. */
    int *world_ranks;
    /* The messages that probes have taken from MPI, the oldest first. */
    TAILQ_HEAD(, held) stash;
    struct schedule schedule;
};

void communicators_open(void);
extern bool has_started_a_session;

/* NULL for MPI_COMM_NULL. */
struct communicator *communicator_of(MPI_Comm handle);
struct communicator *communicator_retain(struct communicator *communicator);
void communicator_release(struct communicator *communicator);
/* Frees it by MPI's own function. */
int communicator_free(MPI_Comm *handle, int (*free_in_mpi)(MPI_Comm *));

/* MPI_UNDEFINED for a rank of another job or one that is not valid, and MPI_ANY_SOURCE if it could be any rank. */
int world_rank_of(struct communicator *communicator, int rank);

/* Calls the error handler as MPI would, unless the code is MPI_SUCCESS. Returns the code. */
int raise_error(struct communicator *communicator, int code);

/* Where MPICH raises the errors of calls that have no communicator. */
struct communicator *mpich_default_for_errors(void);

/* Between these two, errors are returned and no handler is called. */
MPI_Errhandler silence(struct communicator *communicator);
void end_silence(struct communicator *communicator, MPI_Errhandler handler);
