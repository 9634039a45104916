/* Calls each collective in both forms with short and long messages, and checks every value that it receives.
 *
 * It prints a planted time: 1 s, or the number in the variable that its argument names. The last rank prints it.
 */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 8, LONG_COUNT = 20000 };
static int sent[MOST_RANKS * LONG_COUNT];
static int received[MOST_RANKS * LONG_COUNT];
static int rank;
static int size;
static bool is_blocking;
static const char *last_call;

#define CALL(blocking, nonblocking, ...)                                                                               \
    do {                                                                                                               \
        MPI_Request request = MPI_REQUEST_NULL;                                                                        \
        last_call = is_blocking ? #blocking : #nonblocking;                                                            \
        if (is_blocking)                                                                                               \
            blocking(__VA_ARGS__, MPI_COMM_WORLD);                                                                     \
        else                                                                                                           \
            nonblocking(__VA_ARGS__, MPI_COMM_WORLD, &request);                                                        \
        MPI_Wait(&request, MPI_STATUS_IGNORE);                                                                         \
    } while (0)

static int value_of(int sender, int position) {
    return 1000003 * sender + position;
}

static void start(int count) {
    for (int position = 0; position < size * count; position++) {
        sent[position] = value_of(rank, position);
        received[position] = -1;
    }
}

/* Block `block` of what was received must be what `sender` holds from `first` on. */
static void expect(int block, int count, int sender, int first) {
    for (int index = 0; index < count; index++) {
        if (received[block * count + index] != value_of(sender, first + index)) {
            printf("ERROR: %s gave wrong data\n", last_call);
            exit(1);
        }
    }
}

static void expect_from_all(int count, int first) {
    for (int sender = 0; sender < size; sender++)
        expect(sender, count, sender, first);
}

static void broadcast(int count) {
    start(count);
    CALL(MPI_Bcast, MPI_Ibcast, rank == 1 ? sent : received, count, MPI_INT, 1);
    if (rank != 1)
        expect(0, count, 1, 0);
}

static void gather_and_scatter(int count, const int *counts, const int *starts) {
    start(count);
    CALL(MPI_Gather, MPI_Igather, sent, count, MPI_INT, received, count, MPI_INT, 1);
    if (rank == 1)
        expect_from_all(count, 0);
    start(count);
    CALL(MPI_Gatherv, MPI_Igatherv, sent, count, MPI_INT, received, counts, starts, MPI_INT, 1);
    if (rank == 1)
        expect_from_all(count, 0);
    start(count);
    CALL(MPI_Scatter, MPI_Iscatter, sent, count, MPI_INT, received, count, MPI_INT, 1);
    expect(0, count, 1, rank * count);
    start(count);
    CALL(MPI_Scatterv, MPI_Iscatterv, sent, counts, starts, MPI_INT, received, count, MPI_INT, 1);
    expect(0, count, 1, rank * count);
}

static void exchange_with_all(int count, const int *counts, const int *starts) {
    start(count);
    CALL(MPI_Allgather, MPI_Iallgather, sent, count, MPI_INT, received, count, MPI_INT);
    expect_from_all(count, 0);
    start(count);
    CALL(MPI_Allgatherv, MPI_Iallgatherv, sent, count, MPI_INT, received, counts, starts, MPI_INT);
    expect_from_all(count, 0);
    start(count);
    CALL(MPI_Alltoall, MPI_Ialltoall, sent, count, MPI_INT, received, count, MPI_INT);
    expect_from_all(count, rank * count);
    start(count);
    CALL(MPI_Alltoallv, MPI_Ialltoallv, sent, counts, starts, MPI_INT, received, counts, starts, MPI_INT);
    expect_from_all(count, rank * count);
    start(count);
    memcpy(received, sent, size * count * sizeof *sent);
    CALL(MPI_Alltoall, MPI_Ialltoall, MPI_IN_PLACE, count, MPI_INT, received, count, MPI_INT);
    expect_from_all(count, rank * count);
}

/* The largest value is always the highest rank's. */
static void reduce(int count, const int *counts) {
    start(count);
    CALL(MPI_Allreduce, MPI_Iallreduce, sent, received, count, MPI_INT, MPI_MAX);
    expect(0, count, size - 1, 0);
    start(count);
    CALL(MPI_Reduce, MPI_Ireduce, sent, received, count, MPI_INT, MPI_MAX, 1);
    if (rank == 1)
        expect(0, count, size - 1, 0);
    start(count);
    CALL(MPI_Reduce_scatter, MPI_Ireduce_scatter, sent, received, counts, MPI_INT, MPI_MAX);
    expect(0, count, size - 1, rank * count);
    start(count);
    CALL(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, sent, received, count, MPI_INT, MPI_MAX);
    expect(0, count, size - 1, rank * count);
    start(count);
    CALL(MPI_Scan, MPI_Iscan, sent, received, count, MPI_INT, MPI_MIN);
    expect(0, count, 0, 0);
    start(count);
    CALL(MPI_Exscan, MPI_Iexscan, sent, received, count, MPI_INT, MPI_MAX);
    if (rank > 0)
        expect(0, count, rank - 1, 0);
}

static void call_all(int count) {
    int counts[MOST_RANKS];
    int starts[MOST_RANKS];
    for (int peer = 0; peer < size; peer++) {
        counts[peer] = count;
        starts[peer] = peer * count;
    }
    broadcast(count);
    gather_and_scatter(count, counts, starts);
    exchange_with_all(count, counts, starts);
    reduce(count, counts);
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (getenv("PLANTED_ABORT"))
        MPI_Abort(MPI_COMM_WORLD, 9);
    for (int count = 2; count <= LONG_COUNT && size > 1; count *= 100) {
        is_blocking = true;
        call_all(count);
        is_blocking = false;
        call_all(count);
    }
    const char *planted = argc > 1 ? getenv(argv[1]) : NULL;
    if (rank == size - 1)
        printf("took %s s\n", planted ? planted : "1");
    MPI_Finalize();
    return 0;
}
