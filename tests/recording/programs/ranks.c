/* Every rank fills an array, and gets rank 0's. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { VALUES = 1 << 17 };

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    double *values = malloc(VALUES * sizeof *values); /* the site */
    for (int at = 0; at < VALUES; at++)
        values[at] = at;
    MPI_Bcast(values, VALUES, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    char host[64];
    gethostname(host, sizeof host);
    printf("%s %.0f\n", host, values[VALUES - 1]);
    return MPI_Finalize();
}
