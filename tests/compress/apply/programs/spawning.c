/* Two ranks spawn two more. All talk within their own job, across the jobs, and in a communicator that joins both. */
#include "field.h"

enum { PAIR = 2, COUNT = 2000 };

static void gather_from_all(MPI_Comm joined) {
    static double parts[2 * PAIR][COUNT];
    int rank = rank_in(joined);
    fill(parts[rank], COUNT, rank, 0);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, parts, COUNT, MPI_DOUBLE, joined);
    for (int other = 0; other < 2 * PAIR; other++)
        REQUIRE(holds(parts[other], COUNT, other, 0));
}

int main(int argument_count, char **arguments) {
    MPI_Init(&argument_count, &arguments);
    MPI_Comm between;
    MPI_Comm_get_parent(&between);
    bool is_child = between != MPI_COMM_NULL;
    swap_in_pair(WORLD);
    if (!is_child)
        MPI_Comm_spawn(arguments[0], MPI_ARGV_NULL, PAIR, MPI_INFO_NULL, 0, WORLD, &between, MPI_ERRCODES_IGNORE);
    swap_fields(between, rank_in(WORLD), is_child, !is_child);

    MPI_Comm joined;
    MPI_Intercomm_merge(between, is_child, &joined);
    int rank = rank_in(joined);
    for (int distance = 1; distance < 2 * PAIR; distance++)
        swap_fields(joined, rank ^ distance, rank, rank ^ distance);
    gather_from_all(joined);
    MPI_Barrier(joined);
    MPI_Comm_free(&joined);
    MPI_Comm_disconnect(&between);
    swap_in_pair(WORLD);
    MPI_Finalize();
    return 0;
}
