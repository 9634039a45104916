/* Usage: pacing PATTERN STEPS [COMMAND]. Each step sends 96 kB that shrink to about a third.
 *
 * Rank 0 runs the command halfway, and prints after each step how many bytes the loopback interface has carried.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) (sizeof(array) / sizeof(array)[0])

enum { COUNT = 12000, MOST_RANKS = 4 };
static const double COMPUTING_S = 2e-3;

static int rank;
static int size;
static double out[MOST_RANKS * COUNT];
static double in[MOST_RANKS * COUNT];

static void compute(void) {
    double until_s = MPI_Wtime() + COMPUTING_S;
    while (MPI_Wtime() < until_s)
        continue;
}

static void exchange(void) {
    MPI_Sendrecv(out, COUNT, MPI_DOUBLE, 1 - rank, 0, in, COUNT, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void one_way(void) {
    if (rank == 1)
        MPI_Send(out, COUNT, MPI_DOUBLE, 0, 0, WORLD);
    else
        MPI_Recv(in, COUNT, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
}

static void probed(void) {
    if (rank == 0)
        MPI_Probe(1, 0, WORLD, MPI_STATUS_IGNORE);
    one_way();
}

static void matched(void) {
    MPI_Message message;
    if (rank == 1) {
        one_way();
    } else {
        MPI_Mprobe(1, 0, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, COUNT, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
    }
}

static void polled(void) {
    MPI_Request requests[2];
    MPI_Irecv(in, COUNT, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Isend(out, COUNT, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[1]);
    for (int is_done = 0; !is_done;)
        MPI_Testall(2, requests, &is_done, (MPI_Status[2]){0});
}

static void persistent(void) {
    MPI_Request requests[2];
    MPI_Recv_init(in, COUNT, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[0]);
    MPI_Send_init(out, COUNT, MPI_DOUBLE, 1 - rank, 0, WORLD, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, (MPI_Status[2]){0});
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* The receiver waits long, but for its peer and not for the link. */
static void late_sender(void) {
    if (rank == 1)
        compute();
    one_way();
}

/* The message may stand still while its sender computes. */
static void absent_sender(void) {
    MPI_Request request;
    if (rank == 1) {
        MPI_Isend(out, COUNT, MPI_DOUBLE, 0, 0, WORLD, &request);
        compute();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        one_way();
    }
}

/* A wildcard on another communicator is pending while the receiver waits for something else. */
static void listener(void) {
    static MPI_Comm control;
    if (!control)
        MPI_Comm_dup(WORLD, &control);
    MPI_Request requests[2];
    if (rank == 1) {
        MPI_Isend(out, COUNT, MPI_DOUBLE, 0, 0, WORLD, &requests[0]);
        MPI_Recv(NULL, 0, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
        compute();
        MPI_Send(NULL, 0, MPI_INT, 0, 1, control);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    } else {
        MPI_Irecv(in, COUNT, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, control, &requests[0]);
        MPI_Send(NULL, 0, MPI_INT, 1, 1, WORLD);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        one_way();
    }
}

static void all_to_all(void) {
    MPI_Alltoall(out, COUNT, MPI_DOUBLE, in, COUNT, MPI_DOUBLE, WORLD);
}

static void broadcast(void) {
    MPI_Bcast(out, COUNT, MPI_DOUBLE, 1, WORLD);
}

static void gather(void) {
    const int counts[MOST_RANKS] = {COUNT, COUNT, COUNT, COUNT};
    const int offsets[MOST_RANKS] = {0, COUNT, 2 * COUNT, 3 * COUNT};
    MPI_Gatherv(out, COUNT, MPI_DOUBLE, in, counts, offsets, MPI_DOUBLE, 0, WORLD);
}

static const struct {
    const char *name;
    void (*step)(void);
} PATTERNS[] = {
    {"exchange", exchange},       {"one_way", one_way},
    {"probed", probed},           {"matched", matched},
    {"polled", polled},           {"persistent", persistent},
    {"late_sender", late_sender}, {"absent_sender", absent_sender},
    {"all_to_all", all_to_all},   {"broadcast", broadcast},
    {"gather", gather},           {"listener", listener},
};

static void fill(void) {
    for (int index = 0; index < size * COUNT; index++)
        out[index] = rand() % 65536;
}

static long long carried_bytes(void) {
    FILE *counters = fopen("/proc/net/dev", "r");
    long long bytes = 0;
    char line[256];
    while (fgets(line, sizeof line, counters))
        sscanf(line, " lo: %lld", &bytes);
    fclose(counters);
    return bytes;
}

int main(int argument_count, char **arguments) {
    MPI_Init(&argument_count, &arguments);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    size_t pattern = 0;
    while (pattern < LENGTH(PATTERNS) && strcmp(PATTERNS[pattern].name, arguments[1]))
        pattern++;
    int steps = atoi(arguments[2]);
    for (int step = 0; step < steps; step++) {
        if (rank == 0 && step == steps / 2 && arguments[3] && system(arguments[3]))
            MPI_Abort(WORLD, 1);
        fill();
        MPI_Barrier(WORLD);
        PATTERNS[pattern].step();
        if (rank == 0)
            printf("%lld\n", carried_bytes());
    }
    MPI_Finalize();
    return 0;
}
