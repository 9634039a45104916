/* The collectives that only move data.
 *
 * Where coding may pay, they run as the layer's own messages on its copy of the world, and else as MPI's own. All
 * ranks of a communicator must take the same way, so they decide only by what all of them know, and by votes.
 */
#pragma once
#include "compress/calls/calls.h"

/* A buffer with a part for each rank. Without `counts`, each has `count` items and they lie one after another. */
struct parts {
    const void *start;
    MPI_Datatype type;
    MPI_Count count;
    /* Arrays of int, or else of MPI_Count and MPI_Aint. */
    const void *counts;
    const void *offsets;
    bool are_large;
};

struct collective {
    struct communicator *communicator;
    int root;
    /* The link is timed in this call. */
    bool is_trial;
    struct tally before;
    bool mpi_has_raised;
};

/* voting.c */

/* Stands for the length of the parts in a call where only some ranks know it. */
static const size_t UNKNOWN_LENGTH = SIZE_MAX;

/* Returns whether the layer runs this call, and collective_end must follow. If not, the call goes to MPI, and what this
 * rank sends in it is counted. `part_bytes` must be the same on all ranks. */
bool collective_begin(struct collective *call, size_t part_bytes, size_t sent_parts, size_t sent_bytes);
/* Raises the error, if any, and returns it. */
int collective_end(struct collective *call, int code);

/* algorithms.c. They return errors without raising them. An own part of MPI_IN_PLACE is where it belongs. */

struct buffer part_of(struct parts parts, int rank);
size_t bytes_of_parts(struct parts parts, int size);

int broadcast(struct collective *call, struct buffer buffer);
int scatter(const struct collective *call, struct parts out, struct buffer in);
int gather(const struct collective *call, struct buffer out, struct parts in);
int all_gather(const struct collective *call, struct buffer out, struct parts in);
int all_to_all(const struct collective *call, struct parts out, struct parts in);
