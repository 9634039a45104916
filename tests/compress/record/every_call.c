/* For three ranks. A comment `sends M, B` gives the messages and bytes of its line over all ranks, worked by hand.
 * With -DLARGE it makes the calls with large counts. Rank 0 prints a checksum of all that was received. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LARGE
#define CALL(name, ...) MPI_##name##_c(__VA_ARGS__)
typedef MPI_Count count;
typedef MPI_Aint offset;
#else
#define CALL(name, ...) MPI_##name(__VA_ARGS__)
typedef int count, offset;
#endif
#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define SIZE 400000

static double out[SIZE], in[SIZE];
static int rank, next, previous;
static unsigned checksum;
static MPI_Request request, receive;

static void check(void) {
    for (size_t at = 0; at < 8000; at++)
        checksum = 31 * checksum + ((unsigned char *)in)[at];
}

static void finish(void) {
    MPI_Wait(&request, IGNORE);
    MPI_Wait(&receive, IGNORE);
    check();
}

/* A ready send needs the receive to be posted. */
static void expect(MPI_Datatype type) {
    finish();
    CALL(Irecv, in, SIZE, type, previous, 0, WORLD, &receive);
    MPI_Barrier(WORLD);
}

static void start_twice(MPI_Request persistent) {
    expect(MPI_DOUBLE);
    MPI_Start(&persistent);
    MPI_Wait(&persistent, IGNORE);
    expect(MPI_DOUBLE);
    MPI_Startall(1, &persistent);
    MPI_Wait(&persistent, IGNORE);
    MPI_Request_free(&persistent);
}

static void sends(void) {
    MPI_Request kept;
    MPI_Buffer_attach(malloc(1 << 20), 1 << 20);
    expect(MPI_DOUBLE);
    CALL(Send, out, 300000, MPI_DOUBLE, next, 0, WORLD); // sends 3, 7200000
    expect(MPI_INT);
    CALL(Bsend, out, 11, MPI_INT, next, 0, WORLD); // sends 3, 132
    expect(MPI_FLOAT);
    CALL(Ssend, out, 12, MPI_FLOAT, next, 0, WORLD); // sends 3, 144
    expect(MPI_CHAR);
    CALL(Rsend, out, 13, MPI_CHAR, next, 0, WORLD); // sends 3, 39
    expect(MPI_SHORT);
    CALL(Isend, out, 14, MPI_SHORT, next, 0, WORLD, &request); // sends 3, 84
    expect(MPI_DOUBLE);
    CALL(Ibsend, out, 15, MPI_DOUBLE, next, 0, WORLD, &request); // sends 3, 360
    expect(MPI_DOUBLE);
    CALL(Issend, out, 16, MPI_DOUBLE, next, 0, WORLD, &request); // sends 3, 384
    expect(MPI_DOUBLE);
    CALL(Irsend, out, 17, MPI_DOUBLE, next, 0, WORLD, &request); // sends 3, 408
    expect(MPI_DOUBLE);
    CALL(Send, NULL, 0, MPI_DOUBLE, next, 0, WORLD); // sends 3, 0
    CALL(Send, out, 99, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
    CALL(Send_init, out, 10, MPI_DOUBLE, next, 0, WORLD, &kept); // sends 6, 480
    start_twice(kept);
    CALL(Bsend_init, out, 20, MPI_DOUBLE, next, 0, WORLD, &kept); // sends 6, 960
    start_twice(kept);
    CALL(Ssend_init, out, 30, MPI_DOUBLE, next, 0, WORLD, &kept); // sends 6, 1440
    start_twice(kept);
    CALL(Rsend_init, out, 40, MPI_DOUBLE, next, 0, WORLD, &kept); // sends 6, 1920
    start_twice(kept);
    finish();
    /* This request may get the handle of one that was freed. */
    CALL(Recv_init, in, 5, MPI_DOUBLE, previous, 0, WORLD, &kept);
    MPI_Start(&kept);
    CALL(Send, out, 5, MPI_DOUBLE, next, 0, WORLD); // sends 3, 120
    MPI_Wait(&kept, IGNORE);
    MPI_Request_free(&kept);
    CALL(Send_init, out, 50, MPI_DOUBLE, next, 0, WORLD, &kept);
    MPI_Request_free(&kept);
    CALL(Sendrecv, out, 7, MPI_DOUBLE, next, 0, in, 99, MPI_DOUBLE, previous, 0, WORLD, IGNORE); // sends 3, 168
    CALL(Sendrecv_replace, in, 8, MPI_DOUBLE, next, 0, previous, 0, WORLD, IGNORE);              // sends 3, 192
    check();
#if MPI_VERSION >= 4
    CALL(Isendrecv, out, 9, MPI_INT, next, 0, in, 9, MPI_INT, previous, 0, WORLD, &request); // MPI 4 sends 3, 108
    finish();
    MPI_Precv_init(in, 4, 10, MPI_DOUBLE, previous, 0, WORLD, MPI_INFO_NULL, &receive);
    MPI_Start(&receive);
    MPI_Psend_init(out, 4, 10, MPI_DOUBLE, next, 0, WORLD, MPI_INFO_NULL, &request); // MPI 4 sends 3, 960
    MPI_Start(&request);
    MPI_Pready_range(0, 3, request);
    finish();
    MPI_Request_free(&request);
    MPI_Request_free(&receive);
#endif
}

static void derived_types(void) {
    MPI_Datatype every_third, mixed, members[] = {MPI_INT, MPI_DOUBLE};
    MPI_Request kept;
    CALL(Type_vector, 50000, 1, 3, MPI_DOUBLE, &every_third);
    MPI_Type_commit(&every_third);
    expect(MPI_DOUBLE);
    CALL(Send, out, 1, every_third, next, 0, WORLD);             // sends 3, 1200000 strided
    CALL(Send_init, out, 2, every_third, next, 0, WORLD, &kept); // sends 6, 4800000
    MPI_Type_free(&every_third);
    start_twice(kept);
    finish();
    MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, 8}, members, &mixed);
    MPI_Type_commit(&mixed);
    CALL(Sendrecv, out, 10, mixed, next, 0, in, 10, mixed, previous, 0, WORLD, IGNORE); // sends 3, 600 mixed
    check();
    MPI_Type_free(&mixed);
}

static void collectives(void) {
    const count counts[] = {1, 2, 4}, own[] = {counts[rank], counts[rank], counts[rank]}, pairs[] = {2, 2, 2};
    const offset places[] = {0, 100, 200}, bytes[] = {0, 800, 1600};
    const MPI_Datatype D = MPI_DOUBLE, types[] = {MPI_CHAR, MPI_INT, D},
                       mine[] = {types[rank], types[rank], types[rank]};
    CALL(Bcast, in, 100, D, 1, WORLD); // sends 2, 1600
    check();
    CALL(Ibcast, in, 10, D, 2, WORLD, &request); // sends 2, 160
    finish();
    CALL(Scatter, out, 5, D, in, 5, D, 0, WORLD); // sends 2, 80
    check();
    CALL(Scatterv, out, rank ? NULL : counts, places, D, in, own[0], D, 0, WORLD); // sends 2, 48 scattered
    CALL(Gather, rank ? out : MPI_IN_PLACE, 6, D, in, 6, D, 0, WORLD);             // sends 2, 96
    check();
    CALL(Gatherv, out, own[0], D, in, counts, places, D, 2, WORLD); // sends 2, 24
    check();
    CALL(Allgather, out, 3, D, in, 3, D, WORLD); // sends 6, 144
    check();
    CALL(Allgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 4, D, WORLD); // sends 6, 192
    check();
    CALL(Allgatherv, MPI_IN_PLACE, 0, D, in, counts, places, D, WORLD); // sends 6, 112
    check();
    CALL(Alltoall, out, 7, D, in, 7, D, WORLD); // sends 6, 336
    check();
    CALL(Ialltoall, MPI_IN_PLACE, 0, D, in, 8, D, WORLD, &request); // sends 6, 384
    finish();
    CALL(Alltoallv, out, counts, places, D, in, own, places, D, WORLD); // sends 6, 112
    check();
    CALL(Alltoallw, out, pairs, bytes, types, in, pairs, bytes, mine, WORLD); // sends 6, 52
    check();
    CALL(Reduce, out, in, 9, D, MPI_MAX, 0, WORLD); // sends 2, 144
    check();
    CALL(Allreduce, MPI_IN_PLACE, in, 10, MPI_INT, MPI_MAX, WORLD); // sends 3, 120
    check();
    CALL(Scan, out, in, 11, D, MPI_MAX, WORLD); // sends 2, 176
    check();
    CALL(Exscan, out, in + 5000, 12, D, MPI_MAX, WORLD);      // sends 2, 192
    CALL(Reduce_scatter, out, in, counts, D, MPI_MAX, WORLD); // sends 6, 112
    check();
    CALL(Reduce_scatter_block, out, in, 3, D, MPI_MAX, WORLD); // sends 6, 144
    check();
#if MPI_VERSION >= 4
    CALL(Allgather_init, out, 5, D, in, 5, D, WORLD, MPI_INFO_NULL, &request); // MPI 4 sends 12, 480
    MPI_Start(&request);
    finish();
    MPI_Start(&request);
    finish();
    MPI_Request_free(&request);
#endif
}

static void communicators(void) {
    MPI_Comm line, ring, backwards, side, between;
    const MPI_Datatype D = MPI_DOUBLE;
    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){0}, 0, &line);
    CALL(Neighbor_alltoall, out, 5, D, in, 5, D, line); // sends 4, 160
    check();
    CALL(Neighbor_allgather, out, 6, D, in, 6, D, line); // sends 4, 192
    check();
    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, &rank, 1, &next, &rank, MPI_INFO_NULL, 0, &ring);
    const count seven[] = {7};
    const offset zero[] = {0};
    CALL(Neighbor_alltoallv, out, seven, zero, D, in, seven, zero, D, ring); // sends 3, 168
    MPI_Comm_split(WORLD, 0, -rank, &backwards);
    CALL(Gather, out, 2, D, in, 2, D, 0, backwards); // sends 2, 32 to the last
    check();
    MPI_Comm_split(WORLD, rank > 0, rank, &side);
    MPI_Intercomm_create(side, 0, WORLD, rank ? 0 : 1, 9, &between);
    CALL(Bcast, in, 3, D, rank ? 0 : MPI_ROOT, between); // sends 2, 48 between groups
    check();
    MPI_Comm_free(&line);
    MPI_Comm_free(&ring);
    MPI_Comm_free(&backwards);
    MPI_Comm_free(&between);
    MPI_Comm_free(&side);
}

int main(int count, char **arguments) {
    unsigned all;
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(WORLD, &rank);
    next = (rank + 1) % 3;
    previous = (rank + 2) % 3;
    request = receive = MPI_REQUEST_NULL;
    for (int at = 0; at < SIZE; at++)
        out[at] = at + rank / 4.0;
    sends();
    derived_types();
    collectives();
    communicators();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    checksum += CALL(Send, out, 1, MPI_DOUBLE, 99, 0, WORLD) != MPI_SUCCESS;
    checksum += CALL(Send, out, 1, MPI_DATATYPE_NULL, next, 0, WORLD) != MPI_SUCCESS;
    checksum += rand();
    MPI_Reduce(&checksum, &all, 1, MPI_UNSIGNED, MPI_BXOR, 0, WORLD); // sends 2, 8
    if (!rank)
        printf("checksum %u\n", all);
    return MPI_Finalize();
}
