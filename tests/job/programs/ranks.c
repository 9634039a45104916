/* ranks SHAPE STEPS: MPI programs of several shapes. Any fault is in the last rank, or in rank 0 if it is a master. */
#include "work.h"

#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

static int rank;
static int size;
static long steps;
static MPI_Comm pair;
static char outgoing[1 << 22];
static char incoming[1 << 22];

static int is_last(void) {
    return rank == size - 1;
}

static void meet(MPI_Comm communicator) {
    int sum;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, communicator);
}

static void exchange(int bytes) {
    int next = (rank + 1) % size;
    int previous = (rank + size - 1) % size;
    MPI_Sendrecv(outgoing, bytes, MPI_CHAR, next, 0, incoming, bytes, MPI_CHAR, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void receive_from(int source) {
    MPI_Recv(incoming, 8, MPI_CHAR, source, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_to(int destination) {
    MPI_Send(outgoing, 8, MPI_CHAR, destination, 0, MPI_COMM_WORLD);
}

static void work_with_surplus(int has_surplus, double units) {
    mixed_work(1, has_surplus ? units : 0);
}

static void even(long step) {
    shared_work(1);
    meet(MPI_COMM_WORLD);
}

static void heavy(long step) {
    work_with_surplus(is_last(), 0.5);
    meet(MPI_COMM_WORLD);
}

static void slight(long step) {
    work_with_surplus(is_last(), 0.1);
    meet(MPI_COMM_WORLD);
}

static void rotating(long step) {
    work_with_surplus(rank == step % size, 0.5);
    meet(MPI_COMM_WORLD);
}

static void polling(long step) {
    work_with_surplus(is_last(), 0.5);
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void sleeping(long step) {
    shared_work(1);
    if (is_last())
        usleep(1000);
    meet(MPI_COMM_WORLD);
}

/* Each rank passes the data on at once, so after a few steps all compute at the same time. */
static void pipeline(long step) {
    if (rank > 0)
        receive_from(rank - 1);
    shared_work(1);
    if (!is_last())
        send_to(rank + 1);
}

static void chain(long step) {
    pipeline(step);
    meet(MPI_COMM_WORLD);
}

static void between_barriers(long step) {
    if (rank == step % size)
        shared_work(1);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void independent(long step) {
    work_with_surplus(is_last(), 0.5);
}

static void neighbours(long step) {
    shared_work(1);
    exchange(8);
}

static void rotating_neighbours(long step) {
    work_with_surplus(rank == step % size, 0.5);
    exchange(8);
}

static void pairs(long step) {
    work_with_surplus(is_last(), 0.5);
    meet(pair);
}

static void halo(long step) {
    shared_work(1);
    exchange(sizeof outgoing);
}

static void chatty(long step) {
    for (int call = 0; call < 1000; call++) {
        shared_work(0.001);
        meet(MPI_COMM_WORLD);
    }
}

static void writing(long step) {
    shared_work(1);
    if (rank == 0 && step % 10 == 0) {
        int file = open("checkpoint", O_WRONLY | O_CREAT | O_DSYNC, 0600);
        if (write(file, outgoing, sizeof outgoing) < 0)
            MPI_Abort(MPI_COMM_WORLD, 1);
        close(file);
    }
    meet(MPI_COMM_WORLD);
}

static void serial_phase(long step) {
    if (step == 0 && rank == 0)
        surplus_work(steps);
    if (step == 0)
        MPI_Bcast(outgoing, 8, MPI_CHAR, 0, MPI_COMM_WORLD);
    even(step);
}

static void master_worker(long step) {
    if (rank > 0) {
        send_to(0);
        receive_from(0);
        shared_work(1);
        return;
    }
    for (int worker = 1; worker < size; worker++) {
        MPI_Status status;
        MPI_Recv(incoming, 8, MPI_CHAR, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &status);
        send_to(status.MPI_SOURCE);
    }
}

/* Each rank's second thread has surplus work, and the last rank has more of everything. */
static void hybrid(long step) {
    double scale = is_last() ? 2 : 1;
#pragma omp parallel for schedule(static, 1) num_threads(2)
    for (int thread = 0; thread < 2; thread++) {
        shared_work(scale);
        if (thread == 1)
            surplus_work(scale);
    }
    meet(MPI_COMM_WORLD);
}

static void hanging(long step) {
    if (step == steps - 1 && rank == 0)
        receive_from(1);
    even(step);
}

static void aborting(long step) {
    if (step == steps - 1 && is_last())
        abort();
    even(step);
}

static const struct shape SHAPES[] = {
    {"even", even},
    {"heavy", heavy},
    {"slight", slight},
    {"rotating", rotating},
    {"polling", polling},
    {"sleeping", sleeping},
    {"pipeline", pipeline},
    {"chain", chain},
    {"between_barriers", between_barriers},
    {"independent", independent},
    {"neighbours", neighbours},
    {"rotating_neighbours", rotating_neighbours},
    {"pairs", pairs},
    {"halo", halo},
    {"chatty", chatty},
    {"writing", writing},
    {"serial_phase", serial_phase},
    {"master_worker", master_worker},
    {"hybrid", hybrid},
    {"hanging", hanging},
    {"aborting", aborting},
    {NULL, NULL},
};

int main(int argc, char **argv) {
    const struct shape *shape = chosen(SHAPES, argc, argv);
    steps = atol(argv[2]);
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
    for (long step = 0; step < steps; step++)
        shape->step(step);
    return MPI_Finalize();
}
