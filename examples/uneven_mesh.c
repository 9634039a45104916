/* A mesh whose last quarter needs refining.
 *
 * Each rank takes one block of the cells, so the last rank has most to do. With the argument "cyclic", the ranks take
 * the cells in turn, which evens the work out.
 */
#include <mpi.h>
#include <string.h>

enum { CELLS = 1000, STEPS = 20, SWEEPS = 24000, REFINING_SWEEPS = 32000 };

/* These two are not inlined, so that a profile shows their names. */
__attribute__((noinline)) static double smooth_cell(double value) {
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        value = 0.5 * value + 1;
    return value;
}

__attribute__((noinline)) static double refine_cell(double value) {
    for (int sweep = 0; sweep < REFINING_SWEEPS; sweep++)
        value = 0.25 * value + 2;
    return value;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int is_cyclic = argc > 1 && strcmp(argv[1], "cyclic") == 0;

    double value = 0;
    for (int step = 0; step < STEPS; step++) {
        for (int cell = 0; cell < CELLS; cell++) {
            int owner = is_cyclic ? cell % ranks : cell * ranks / CELLS;
            if (owner != rank)
                continue;
            value = smooth_cell(value);
            if (cell >= CELLS * 3 / 4)
                value = refine_cell(value);
        }
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
