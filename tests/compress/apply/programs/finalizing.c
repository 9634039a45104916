/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, and their callbacks may still communicate. Here one also
 * receives a message that was sent, and perhaps probed, long before. */
#include "field.h"

enum { COUNT = 2000, EARLY_TAG = 100, EARLY_FIELD = 7 };

static double early[COUNT];
static MPI_Request early_send;

static int communicate(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    static double received[COUNT];
    MPI_Recv(received, COUNT, MPI_DOUBLE, 1 - rank_in(WORLD), EARLY_TAG, WORLD, MPI_STATUS_IGNORE);
    REQUIRE(holds(received, COUNT, EARLY_FIELD, 0));
    MPI_Wait(&early_send, MPI_STATUS_IGNORE);
    swap_in_pair(WORLD);
    if (rank_in(WORLD) == 0)
        puts("called back");
    return MPI_SUCCESS;
}

int main(void) {
    MPI_Init(NULL, NULL);
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, communicate, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    fill(early, COUNT, EARLY_FIELD, 0);
    MPI_Isend(early, COUNT, MPI_DOUBLE, 1 - rank_in(WORLD), EARLY_TAG, WORLD, &early_send);
    if (rank_in(WORLD) == 0)
        MPI_Probe(1, EARLY_TAG, WORLD, MPI_STATUS_IGNORE);
    swap_in_pair(WORLD);
    MPI_Finalize();
    return 0;
}
