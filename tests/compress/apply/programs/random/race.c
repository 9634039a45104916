/* All ranks send to one, which takes the messages as they come. Each sender's must arrive in order. */
#include "random.h"

enum { MESSAGES_PER_RANK = 6, LAST_TAG = MESSAGES_PER_RANK - 1 };

static struct content contents[MOST_RANKS][MESSAGES_PER_RANK];

static int sender_of(const struct communicator *communicator, const MPI_Status *status) {
    for (int rank = 0; rank < world_size; rank++)
        if (are_peers(communicator, world_rank, rank) && communicator->rank[rank] == status->MPI_SOURCE)
            return rank;
    fail(__FILE__, __LINE__, "the source is a peer");
    return 0;
}

static void take_all(const struct communicator *communicator) {
    /* The buffers are chosen beforehand, and `own` is put back afterwards, since the order depends on timing. */
    struct operation receives[MOST_RANKS][MESSAGES_PER_RANK];
    int left = 0;
    for (int rank = 0; rank < world_size; rank++)
        for (int tag = 0; tag < MESSAGES_PER_RANK && are_peers(communicator, world_rank, rank); tag++) {
            open_receive(&receives[rank][tag], &contents[rank][tag], contents[rank][tag].count);
            left++;
        }
    struct dice saved = own;

    MPI_Status status;
    if (one_in(&own, 2))
        probe_somehow((struct envelope){MPI_ANY_SOURCE, LAST_TAG, communicator->comm}, &status);
    struct envelope anything = {MPI_ANY_SOURCE, MPI_ANY_TAG, communicator->comm};
    int next_tags[MOST_RANKS] = {0};
    for (; left > 0; left--) {
        MPI_Message message = MPI_MESSAGE_NULL;
        if (one_in(&own, 3) && !ON_LIBFABRIC)
            message = match_somehow(anything, &status);
        else
            probe_somehow(anything, &status);
        int sender = sender_of(communicator, &status);
        int tag = next_tags[sender]++;
        REQUIRE(status.MPI_TAG == tag);
        struct operation *receive = &receives[sender][tag];
        begin_receive(receive, &contents[sender][tag], status.MPI_SOURCE, tag);
        check_envelope(receive, &status);
        if (message == MPI_MESSAGE_NULL)
            receive_somehow(receive, (struct envelope){status.MPI_SOURCE, MPI_ANY_TAG, communicator->comm}, true);
        else
            receive_matched(receive, message);
        complete_all(receive, 1);
        close_operation(receive);
    }
    int found;
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, communicator->comm, &found, &status);
    REQUIRE(!found);
    own = saved;
}

void race(void) {
    struct communicator communicator;
    open_communicator(&communicator);
    int receiver = below(&common, world_size);
    for (int rank = 0; rank < world_size; rank++)
        for (int tag = 0; tag < MESSAGES_PER_RANK; tag++)
            contents[rank][tag] = next_content();

    struct operation sends[MESSAGES_PER_RANK];
    bool is_sender = are_peers(&communicator, world_rank, receiver);
    for (int tag = 0; tag < MESSAGES_PER_RANK && is_sender; tag++) {
        open_send(&sends[tag], &contents[world_rank][tag]);
        begin_send(&sends[tag], &contents[world_rank][tag]);
        struct envelope to = {communicator.rank[receiver], tag, communicator.comm};
        send_somehow(&sends[tag], to, (struct freedom){.may_block = false});
    }
    if (world_rank == receiver)
        take_all(&communicator);
    if (is_sender)
        complete_all(sends, MESSAGES_PER_RANK);
    for (int tag = 0; tag < MESSAGES_PER_RANK && is_sender; tag++)
        close_operation(&sends[tag]);
    MPI_Barrier(MPI_COMM_WORLD);
    close_communicator(&communicator);
}
