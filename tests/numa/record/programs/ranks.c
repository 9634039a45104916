/* Rank r writes 1000 + r times to its array. */
#include <mpi.h>
#include <stdlib.h>

int main(int count, char **words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    volatile char *values = aligned_alloc(4096, 8192); /* site: values */
#pragma omp parallel for num_threads(2)
    for (int at = 0; at < 1000 + rank; at++)
        values[at] = 1;
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
