/* Memory runs out within a receive, at a moment when the launcher does not get to run, as on a full host. */
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { COUNT = 1 << 16 };

void *__libc_calloc(size_t count, size_t size);

static _Thread_local bool is_starving;

/* It fails once, so that MPI has the memory to end the job. */
void *calloc(size_t count, size_t size) {
    if (!is_starving)
        return __libc_calloc(count, size);
    is_starving = false;
    return NULL;
}

static void hold_up_the_launcher(void) {
    char waking[100];
    snprintf(waking, sizeof waking, "(sleep 0.1; kill -CONT %d) &", getppid());
    kill(getppid(), SIGSTOP);
    if (system(waking))
        kill(getppid(), SIGCONT);
}

int main(void) {
    static double values[COUNT];
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Request request;
        hold_up_the_launcher();
        is_starving = true;
        MPI_Irecv(values, COUNT, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
