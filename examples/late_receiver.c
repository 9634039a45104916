/* Two ranks that should work at the same time, and take turns instead.
 *
 * Rank 0 sends 12 KiB and then works. Rank 1 works and then receives. Above MPICH's eager limit a send waits for its
 * receive, so rank 0 starts its work only when rank 1 has done its own. A sleep stands for the work.
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

enum { STEPS = 4, MESSAGE_BYTES = 12 * 1024, WORK_MICROSECONDS = 50000 };

int main(int argc, char **argv) {
    static char message[MESSAGE_BYTES];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (int step = 0; step < STEPS; step++) {
        if (rank == 0)
            MPI_Send(message, MESSAGE_BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        usleep(WORK_MICROSECONDS);
        if (rank == 1)
            MPI_Recv(message, MESSAGE_BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("took %.3f s\n", MPI_Wtime() - began);
    MPI_Finalize();
    return 0;
}
