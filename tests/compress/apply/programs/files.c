/* Usage: files PATH. Two ranks write interleaved blocks, which MPI gathers by messages of its own, and each reads back
 * those of the other. The file ends as the doubles 0, 1, 2 and so on. With -DONLY_BLOCKING it spares Open MPI's ROMIO,
 * which crashes in nonblocking collective calls. */
#include "field.h"

enum { BLOCK = 64, BLOCKS = 200, COUNT = BLOCK * BLOCKS, STEPS = 6 };

#ifdef ONLY_BLOCKING
static const bool USES_REQUESTS = false;
#else
static const bool USES_REQUESTS = true;
#endif

static int size;

static double number_at(int rank, int step, int index) {
    return ((step * BLOCKS + index / BLOCK) * size + rank) * BLOCK + index % BLOCK;
}

static void view_blocks_of(MPI_File file, int rank) {
    MPI_Datatype block;
    MPI_Datatype tile;
    MPI_Type_contiguous(BLOCK, MPI_DOUBLE, &block);
    MPI_Type_create_resized(block, 0, size * BLOCK * sizeof(double), &tile);
    MPI_Type_commit(&tile);
    MPI_File_set_view(file, rank * BLOCK * sizeof(double), MPI_DOUBLE, tile, "native", MPI_INFO_NULL);
    MPI_Type_free(&block);
    MPI_Type_free(&tile);
}

static void write_step(MPI_File file, int rank, int step) {
    static double values[COUNT];
    for (int index = 0; index < COUNT; index++)
        values[index] = number_at(rank, step, index);
    MPI_Request request = MPI_REQUEST_NULL;
    if (step % 2 && USES_REQUESTS)
        MPI_File_iwrite_at_all(file, step * COUNT, values, COUNT, MPI_DOUBLE, &request);
    else
        MPI_File_write_at_all(file, step * COUNT, values, COUNT, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void read_step(MPI_File file, int rank, int step) {
    static double values[COUNT];
    MPI_Request request = MPI_REQUEST_NULL;
    if (step % 2 && USES_REQUESTS)
        MPI_File_iread_at_all(file, step * COUNT, values, COUNT, MPI_DOUBLE, &request);
    else
        MPI_File_read_at_all(file, step * COUNT, values, COUNT, MPI_DOUBLE, MPI_STATUS_IGNORE);
    int is_done = false;
    while (!is_done && step > STEPS / 2)
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    for (int index = 0; index < COUNT; index++)
        REQUIRE(values[index] == number_at(rank, step, index));
}

int main(int argument_count, char **arguments) {
    MPI_Init(&argument_count, &arguments);
    MPI_Comm_size(WORLD, &size);
    int rank = rank_in(WORLD);
    swap_in_pair(WORLD);

    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(WORLD, arguments[1], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    view_blocks_of(file, rank);
    for (int step = 0; step < STEPS; step++)
        write_step(file, rank, step);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_sync(file);
    view_blocks_of(file, (rank + 1) % size);
    for (int step = 0; step < STEPS; step++)
        read_step(file, (rank + 1) % size, step);
    MPI_File_close(&file);
    MPI_Finalize();
    return 0;
}
