/* A synchronous send must stay incomplete while its receiver has only probed. Rank 1 tells rank 0 when it has, and
 * receives only when rank 0 has looked. The lengths include all that a coded message of this field can have. */
#include "field.h"

enum { SENDER, RECEIVER };
enum { FIELD_TAG, SYNCHRONOUS_TAG, LATER_TAG, SIGNAL_TAG };
enum { COUNT = 2000, LOOKS = 20, CODED_MODULUS = 128, CODED_REMAINDER = 80 };

static double field[COUNT];
static double synchronous[COUNT];
static double later[COUNT];

static void signal_peer(int from) {
    if (rank_in(WORLD) == from)
        MPI_Send(NULL, 0, MPI_INT, 1 - from, SIGNAL_TAG, WORLD);
    else
        MPI_Recv(NULL, 0, MPI_INT, from, SIGNAL_TAG, WORLD, MPI_STATUS_IGNORE);
}

static void send(int count, int step) {
    MPI_Request requests[2];
    fill(field, COUNT, FIELD_TAG, step);
    fill(synchronous, count, SYNCHRONOUS_TAG, step);
    fill(later, COUNT, LATER_TAG, step);
    MPI_Send(field, COUNT, MPI_DOUBLE, RECEIVER, FIELD_TAG, WORLD);
    if (step % 2) {
        MPI_Ssend_init(synchronous, count, MPI_DOUBLE, RECEIVER, SYNCHRONOUS_TAG, WORLD, &requests[0]);
        MPI_Start(&requests[0]);
    } else {
        MPI_Issend(synchronous, count, MPI_DOUBLE, RECEIVER, SYNCHRONOUS_TAG, WORLD, &requests[0]);
    }
    MPI_Isend(later, COUNT, MPI_DOUBLE, RECEIVER, LATER_TAG, WORLD, &requests[1]);
    signal_peer(RECEIVER);
    for (int look = 0; look < LOOKS; look++) {
        int is_done;
        MPI_Test(&requests[0], &is_done, MPI_STATUS_IGNORE);
        REQUIRE(!is_done);
    }
    signal_peer(SENDER);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (requests[0] != MPI_REQUEST_NULL)
        MPI_Request_free(&requests[0]);
}

static void receive(int count, int step) {
    MPI_Status status;
    MPI_Recv(field, COUNT, MPI_DOUBLE, SENDER, FIELD_TAG, WORLD, &status);
    /* A probe for a later message must not receive it either. */
    if (step % 4 < 2) {
        MPI_Probe(SENDER, LATER_TAG, WORLD, &status);
        REQUIRE(count_of(&status) == COUNT);
    }
    MPI_Probe(SENDER, SYNCHRONOUS_TAG, WORLD, &status);
    REQUIRE(count_of(&status) == count);
    signal_peer(RECEIVER);
    signal_peer(SENDER);
    MPI_Recv(synchronous, COUNT, MPI_DOUBLE, SENDER, MPI_ANY_TAG, WORLD, &status);
    MPI_Recv(later, COUNT, MPI_DOUBLE, SENDER, MPI_ANY_TAG, WORLD, &status);
    REQUIRE(holds(field, COUNT, FIELD_TAG, step));
    REQUIRE(holds(synchronous, count, SYNCHRONOUS_TAG, step));
    REQUIRE(holds(later, COUNT, LATER_TAG, step));
}

int main(void) {
    MPI_Init(NULL, NULL);
    void (*play)(int, int) = rank_in(WORLD) == SENDER ? send : receive;
    int step = 0;
    for (size_t bytes = CODED_REMAINDER; bytes < sizeof synchronous; bytes += CODED_MODULUS)
        play(bytes / sizeof(double), step++);
    for (int count = 0; count <= COUNT; count += COUNT / 4)
        play(count, step++);
    MPI_Finalize();
    return 0;
}
