/* Calls that give one status leave its MPI_ERROR as it was. */
#include "field.h"

enum { SENDER, RECEIVER };
enum { COUNT = 2000, MESSAGES = 4, MARK = 12345 };

static double values[COUNT];

static void receive(int tag) {
    MPI_Status probed = {.MPI_ERROR = MARK};
    MPI_Status received = {.MPI_ERROR = MARK};
    MPI_Message message = MPI_MESSAGE_NULL;
    int found = false;
    if (tag == 0)
        MPI_Probe(SENDER, tag, WORLD, &probed);
    if (tag == 1)
        MPI_Mprobe(SENDER, tag, WORLD, &message, &probed);
    while (tag == 2 && !found)
        MPI_Iprobe(SENDER, tag, WORLD, &found, &probed);
    while (tag == 3 && !found)
        MPI_Improbe(SENDER, tag, WORLD, &found, &message, &probed);
    if (message == MPI_MESSAGE_NULL)
        MPI_Recv(values, COUNT, MPI_DOUBLE, SENDER, tag, WORLD, &received);
    else
        MPI_Mrecv(values, COUNT, MPI_DOUBLE, &message, &received);
    REQUIRE(count_of(&probed) == COUNT && holds(values, COUNT, 0, tag));
    REQUIRE(probed.MPI_ERROR == MARK && received.MPI_ERROR == MARK);
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (int tag = 0; tag < MESSAGES; tag++) {
        if (rank_in(WORLD) == RECEIVER) {
            receive(tag);
        } else {
            fill(values, COUNT, 0, tag);
            MPI_Send(values, COUNT, MPI_DOUBLE, RECEIVER, tag, WORLD);
        }
    }
    MPI_Finalize();
    return 0;
}
