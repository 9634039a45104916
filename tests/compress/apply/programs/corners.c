/* Usage: corners NAME [FILE], on two ranks. Rank 0 prints a number at the end. */
#include "field.h"

#include <string.h>
#include <sys/resource.h>

enum { COUNT = 4096 };

static int rank;
static double values[4 * COUNT];

static int describe(void *state, MPI_Status *status) {
    (void)state;
    MPI_Status_set_elements(status, MPI_BYTE, 0);
    return MPI_Status_set_cancelled(status, false);
}

/* Its request gets the handle that MPI has just taken back. */
static int release_by_a_message(void *state) {
    (void)state;
    int sent = 1;
    int received;
    MPI_Request request;
    MPI_Irecv(&received, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    MPI_Send(&sent, 1, MPI_INT, 0, 0, MPI_COMM_SELF);
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static int cancel(void *state, int is_complete) {
    (void)state;
    (void)is_complete;
    return MPI_SUCCESS;
}

static long communicate_in_a_callback(void) {
    if (rank == 1) {
        fill(values, COUNT, 0, 0);
        MPI_Send(values, COUNT, MPI_DOUBLE, 0, 0, WORLD);
        return 0;
    }
    MPI_Request requests[2];
    MPI_Irecv(values, COUNT, MPI_DOUBLE, 1, 0, WORLD, &requests[0]);
    MPI_Grequest_start(describe, release_by_a_message, cancel, NULL, &requests[1]);
    MPI_Grequest_complete(requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return holds(values, COUNT, 0, 0);
}

/* Rank 1 sends only when the write is done, which needs rank 0 to advance it. */
static long wait_for_a_file_and_a_message(const char *path) {
    static double written[COUNT];
    MPI_File file;
    MPI_Datatype every_other;
    MPI_File_open(WORLD, path, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_Type_vector(COUNT, 1, 2, MPI_DOUBLE, &every_other);
    MPI_Type_commit(&every_other);
    MPI_File_set_view(file, rank * sizeof(double), MPI_DOUBLE, every_other, "native", MPI_INFO_NULL);
    /* If each step stalled for a second, the test's limit of time would end the run. */
    for (int step = 0; step < 300; step++) {
        MPI_Request requests[2];
        MPI_File_iwrite_at_all(file, 0, written, COUNT, MPI_DOUBLE, &requests[0]);
        if (rank == 0) {
            MPI_Irecv(values, COUNT, MPI_DOUBLE, 1, 0, WORLD, &requests[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        } else {
            MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
            fill(values, COUNT, 0, 0);
            MPI_Send(values, COUNT, MPI_DOUBLE, 0, 0, WORLD);
        }
    }
    MPI_File_close(&file);
    MPI_Type_free(&every_other);
    return holds(values, COUNT, 0, 0);
}

/* The messages are too long to be sent eagerly, but their code is not. Gives the receiver's peak of memory. */
static long run_ahead(void) {
    enum { MESSAGES = 3000 };
    for (double until_s = MPI_Wtime() + 1; rank == 0 && MPI_Wtime() < until_s;)
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &(int){0}, MPI_STATUS_IGNORE);
    for (int index = 0; index < COUNT; index++)
        values[index] = rand() / 3.0 * rand();
    for (int message = 0; message < MESSAGES; message++) {
        if (rank == 1)
            MPI_Send(values, 4 * COUNT, MPI_DOUBLE, 0, 0, WORLD);
        else
            MPI_Recv(values, 4 * COUNT, MPI_DOUBLE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024 * usage.ru_maxrss;
}

/* More bytes than an int can count, in a derived type. Gives the items that rank 0 has received. */
static long replace_over_two_gigabytes(void) {
    enum { ITEM_BYTES = 1 << 20, ITEMS = 2049 };
    MPI_Datatype item;
    MPI_Type_vector(1, ITEM_BYTES, ITEM_BYTES, MPI_BYTE, &item);
    MPI_Type_commit(&item);
    char *bytes = calloc(ITEMS, ITEM_BYTES);
    char *last = bytes + (size_t)ITEMS * ITEM_BYTES - 1;
    MPI_Status status;
    if (rank == 1) {
        *last = 7;
        MPI_Sendrecv_replace(bytes, ITEMS, item, 0, 0, 0, 0, WORLD, &status);
    } else {
        MPI_Send(bytes, 1, item, 1, 0, WORLD);
        MPI_Recv(bytes, ITEMS, item, 1, 0, WORLD, &status);
    }
    REQUIRE(*last == 7);
    int items;
    MPI_Get_count(&status, item, &items);
    return items;
}

int main(int argument_count, char **arguments) {
    MPI_Init(&argument_count, &arguments);
    rank = rank_in(WORLD);
    swap_in_pair(WORLD);
    long result;
    if (!strcmp(arguments[1], "callback"))
        result = communicate_in_a_callback();
    else if (!strcmp(arguments[1], "file"))
        result = wait_for_a_file_and_a_message(arguments[2]);
    else if (!strcmp(arguments[1], "ahead"))
        result = run_ahead();
    else
        result = replace_over_two_gigabytes();
    if (rank == 0)
        printf("%ld\n", result);
    MPI_Finalize();
    return 0;
}
