/* A field of doubles that changes slowly, so that the layer codes it and predicts it from earlier steps. */
#pragma once
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

static inline void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

static inline double value_of(int field, int step, int index) {
    return field + index * 7919 % 1000 / 8.0 + step / 1024.0;
}

static inline void fill(double values[], int count, int field, int step) {
    for (int index = 0; index < count; index++)
        values[index] = value_of(field, step, index);
}

static inline bool holds(const double values[], int count, int field, int step) {
    for (int index = 0; index < count; index++)
        if (values[index] != value_of(field, step, index))
            return false;
    return true;
}

static inline int count_of(const MPI_Status *status) {
    int count;
    MPI_Get_count(status, MPI_DOUBLE, &count);
    return count;
}

static inline int rank_in(MPI_Comm comm) {
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

enum { SWAPPED_COUNT = 3000, SWAPS = 5 };

/* Two ranks give each other SWAPS messages, and each probes for every other one. */
static inline void swap_fields(MPI_Comm comm, int peer, int own_field, int peer_field) {
    static double out[SWAPPED_COUNT];
    static double in[SWAPPED_COUNT];
    for (int step = 0; step < SWAPS; step++) {
        MPI_Status status;
        fill(out, SWAPPED_COUNT, own_field, step);
        if (step % 2) {
            MPI_Request send;
            MPI_Isend(out, SWAPPED_COUNT, MPI_DOUBLE, peer, step, comm, &send);
            MPI_Probe(peer, step, comm, &status);
            MPI_Recv(in, count_of(&status), MPI_DOUBLE, peer, step, comm, &status);
            MPI_Wait(&send, MPI_STATUS_IGNORE);
        } else {
            MPI_Sendrecv(out, SWAPPED_COUNT, MPI_DOUBLE, peer, step, in, SWAPPED_COUNT, MPI_DOUBLE, peer, step, comm,
                         &status);
        }
        REQUIRE(count_of(&status) == SWAPPED_COUNT);
        REQUIRE(holds(in, SWAPPED_COUNT, peer_field, step));
    }
}

static inline void swap_in_pair(MPI_Comm pair) {
    int rank = rank_in(pair);
    swap_fields(pair, 1 - rank, rank, 1 - rank);
}
