/* Usage: crowd BYTES STEPS. In each step every rank sends every other a message of so many bytes, all at once.
 *
 * Rank 0 prints the largest peak of resident memory, in bytes.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define WORLD MPI_COMM_WORLD

/* Half of its bits are noise, which stays the same from step to step. */
static unsigned value_of(int sender, int step, int index) {
    unsigned noise = (index + 1) * 2654435761u * (2 * sender + 1);
    return (noise * noise >> 16) + step;
}

int main(int argument_count, char **arguments) {
    int rank;
    int size;
    MPI_Init(&argument_count, &arguments);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    int count = atoi(arguments[1]) / sizeof(unsigned);
    unsigned *out = malloc(count * sizeof *out);
    unsigned *in = malloc((size_t)size * count * sizeof *in);
    MPI_Request *requests = malloc(2 * size * sizeof *requests);
    MPI_Status *statuses = malloc(2 * size * sizeof *statuses);

    for (int step = 0; step < atoi(arguments[2]); step++) {
        for (int index = 0; index < count; index++)
            out[index] = value_of(rank, step, index);
        for (int peer = 0; peer < size; peer++)
            MPI_Irecv(in + (size_t)peer * count, count, MPI_UNSIGNED, peer, 0, WORLD, &requests[peer]);
        MPI_Barrier(WORLD);
        for (int peer = 0; peer < size; peer++)
            MPI_Isend(out, count, MPI_UNSIGNED, peer, 0, WORLD, &requests[size + peer]);
        MPI_Waitall(2 * size, requests, statuses);
        for (size_t place = 0; place < (size_t)size * count; place++) {
            if (in[place] != value_of(place / count, step, place % count))
                MPI_Abort(WORLD, 1);
        }
    }

    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    long peak_kib;
    MPI_Reduce(&usage.ru_maxrss, &peak_kib, 1, MPI_LONG, MPI_MAX, 0, WORLD);
    if (rank == 0)
        printf("%ld\n", 1024 * peak_kib);
    MPI_Finalize();
    return 0;
}
