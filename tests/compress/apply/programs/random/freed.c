/* A receiver frees its requests, and learns in some other way that the sender is done.
 *
 * The standard advises against it, but it works where the news follows the messages on the same path. So all of it
 * happens between two ranks.
 */
#include "random.h"

enum { MESSAGE_COUNT = 4, SENDER = 0, RECEIVER = 1, NEWS_TAG = MESSAGE_COUNT };

static void pass_news(MPI_Comm pair, int rank, int way) {
    int mine[2] = {0, 0};
    int theirs[2];
    MPI_Request request;
    MPI_Comm copy;
    switch (way) {
    case 0:
        MPI_Barrier(pair);
        break;
    case 1:
        EITHER(Allreduce, mine, theirs, 1, MPI_INT, MPI_SUM, pair);
        break;
    case 2:
        EITHER(Reduce, mine, theirs, 1, MPI_INT, MPI_SUM, RECEIVER, pair);
        break;
    case 3:
        EITHER(Scan, mine, theirs, 1, MPI_INT, MPI_SUM, pair);
        break;
    case 4:
        EITHER(Bcast, mine, 1, MPI_INT, SENDER, pair);
        break;
    case 5:
        EITHER(Alltoall, mine, 1, MPI_INT, theirs, 1, MPI_INT, pair);
        break;
    case 6:
        MPI_Ibarrier(pair, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case 7:
        MPI_Comm_split(pair, 0, 0, &copy);
        MPI_Comm_free(&copy);
        break;
    default:
        if (rank == SENDER)
            MPI_Send(NULL, 0, MPI_INT, RECEIVER, NEWS_TAG, pair);
        else
            MPI_Recv(NULL, 0, MPI_INT, SENDER, NEWS_TAG, pair, MPI_STATUS_IGNORE);
    }
}

static void send_all(MPI_Comm pair, struct operation sends[], const struct content contents[]) {
    for (int tag = 0; tag < MESSAGE_COUNT; tag++) {
        open_send(&sends[tag], &contents[tag]);
        begin_send(&sends[tag], &contents[tag]);
        EITHER(Isend, ARGUMENTS(&sends[tag].buffer), RECEIVER, tag, pair, &sends[tag].request);
    }
    complete_all(sends, MESSAGE_COUNT);
}

static void post_and_free(MPI_Comm pair, struct operation receives[], const struct content contents[]) {
    if (one_in(&own, 3))
        probe_somehow((struct envelope){SENDER, below(&own, MESSAGE_COUNT), pair}, MPI_STATUS_IGNORE);
    for (int tag = 0; tag < MESSAGE_COUNT; tag++) {
        struct operation *receive = &receives[tag];
        open_receive(receive, &contents[tag], contents[tag].count + below(&own, 2));
        begin_receive(receive, &contents[tag], SENDER, tag);
        receive_somehow(receive, (struct envelope){SENDER, tag, pair}, false);
        MPI_Request_free(&receive->request);
        free_type(&receive->buffer);
    }
}

void free_receives(void) {
    struct content contents[MESSAGE_COUNT];
    for (int tag = 0; tag < MESSAGE_COUNT; tag++)
        contents[tag] = next_content();
    int way = below(&common, 9);
    int place = (world_rank + below(&common, world_size)) % world_size;
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, place <= RECEIVER ? 0 : MPI_UNDEFINED, place, &pair);
    if (pair == MPI_COMM_NULL)
        return;

    struct operation operations[MESSAGE_COUNT];
    if (place == SENDER)
        send_all(pair, operations, contents);
    else
        post_and_free(pair, operations, contents);
    pass_news(pair, place, way);
    for (int tag = 0; tag < MESSAGE_COUNT; tag++)
        check_result(&operations[tag], MPI_STATUS_IGNORE);
    MPI_Barrier(pair);
    for (int tag = 0; tag < MESSAGE_COUNT; tag++)
        close_operation(&operations[tag]);
    MPI_Comm_free(&pair);
}
