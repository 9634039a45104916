/* Broadcasts 256 KiB again and again, and prints how long that took. */
#include <mpi.h>
#include <stdio.h>

enum { STEPS = 30, MESSAGE_BYTES = 256 * 1024 };

int main(int argc, char **argv) {
    static char message[MESSAGE_BYTES];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    for (int step = 0; step < STEPS; step++)
        MPI_Bcast(message, MESSAGE_BYTES, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("took %f s\n", MPI_Wtime() - began);
    MPI_Finalize();
    return 0;
}
