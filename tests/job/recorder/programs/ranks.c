/* ranks MODE: two ranks, whose CPU times and calls are given beside each mode. */
#include "work.h"

#include <mpi.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 20 };
static int rank;

/* 100 and 300 ms in 20 steps. The collectives of a single rank, and the broadcasts, end no step. */
static void uneven(void) {
    MPI_Comm everyone;
    MPI_Comm alone;
    MPI_Comm_dup(MPI_COMM_WORLD, &everyone);
    MPI_Comm_split(MPI_COMM_WORLD, rank, 0, &alone);
    for (int step = 0; step < STEPS; step++) {
        common_work(5);
        MPI_Barrier(alone);
        MPI_Bcast(&step, 1, MPI_INT, 0, MPI_COMM_WORLD);
        extra_work(10 * rank);
        MPI_Barrier(step % 2 ? everyone : MPI_COMM_WORLD);
    }
}

/* The same times, with rank 0 spinning on MPI_Test. */
static void polling(void) {
    for (int step = 0; step < STEPS; step++) {
        common_work(5);
        extra_work(10 * rank);
        MPI_Request request;
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        for (int is_done = 0; !is_done;)
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
}

/* No work at all: each rank polls for 300 ms of its CPU time. */
static void only_polling(void) {
    for (double end = cpu_ms() + 300; cpu_ms() < end;) {
        int has_message;
        for (int turn = 0; turn < 10000; turn++)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
    }
}

/* 200 ms each, between probes that fail. */
static void probing(void) {
    for (int step = 0; step < 2 * STEPS; step++) {
        int has_message;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
        common_work(5);
    }
}

/* 20 ms of work and 600 ms of sleep each, between probes that fail. */
static void probing_seldom(void) {
    for (int step = 0; step < 10; step++) {
        int has_message;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
        common_work(2);
        usleep(60000);
    }
}

/* Each rank only sleeps, for 400 ms, between probes that fail. */
static void napping(void) {
    for (int step = 0; step < 2 * STEPS; step++) {
        int has_message;
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
        usleep(10000);
    }
}

/* 100 ms each, and rank 1 sleeps for 200 ms. */
static void sleeping(void) {
    for (int step = 0; step < STEPS; step++) {
        common_work(5);
        if (rank)
            usleep(10000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

#define TEN_TIMES(call) call call call call call call call call call call

/* 3,000 barriers from 300 sites. */
static void many_sites(void) {
    for (volatile int turn = 0; turn < 10; turn++) {
        TEN_TIMES(TEN_TIMES(MPI_Barrier(MPI_COMM_WORLD); MPI_Barrier(MPI_COMM_WORLD); MPI_Barrier(MPI_COMM_WORLD);))
    }
}

/* Rank 0 polls for a message that never comes. */
static void polling_for_ever(void) {
    for (int has_message = rank; !has_message;)
        MPI_Iprobe(1, 0, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

#define MODE(name)                                                                                                     \
    if (!strcmp(words[1], #name))                                                                                      \
    name()

int main(int count, char **words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MODE(uneven);
    MODE(polling);
    MODE(only_polling);
    MODE(probing);
    MODE(probing_seldom);
    MODE(napping);
    MODE(sleeping);
    MODE(many_sites);
    MODE(polling_for_ever);
    return MPI_Finalize();
}
