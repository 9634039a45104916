/* Each rank sends to the next and receives from the one before, in a ring or in a row with MPI_PROC_NULL at its ends.
 */
#include "random.h"

enum { STEPS = 8, TAG = 3 };

enum way { APART, TOGETHER, REPLACING, WAY_COUNT };

static void send_and_receive(struct operation *send, struct operation *receive, int target, struct envelope from) {
    bool replaces = send == receive;
    struct buffer *out = &send->buffer;
    struct buffer *in = &receive->buffer;
#if HAS_ISENDRECV
    /* MPICH frees a derived type of these calls once too often, and sends the packed copy as if it had gaps. */
    bool is_plain = out->layout <= PACKED && in->layout <= PACKED;
    if (one_in(&own, 2) && (is_plain || !IS_MPICH)) {
        if (replaces)
            EITHER(Isendrecv_replace, ARGUMENTS(in), target, TAG, from.peer, from.tag, from.comm, &receive->request);
        else
            EITHER(Isendrecv, ARGUMENTS(out), target, TAG, ARGUMENTS(in), from.peer, from.tag, from.comm,
                   &receive->request);
        /* MPICH leaves the status of these unset. */
        receive->has_no_status = IS_MPICH;
        complete_all(receive, 1);
        return;
    }
#endif
    MPI_Status status;
    if (replaces)
        EITHER(Sendrecv_replace, ARGUMENTS(in), target, TAG, from.peer, from.tag, from.comm, &status);
    else
        EITHER(Sendrecv, ARGUMENTS(out), target, TAG, ARGUMENTS(in), from.peer, from.tag, from.comm, &status);
    finish(receive, &status, MPI_SUCCESS);
}

static void shift_once(MPI_Comm comm, struct content content, bool is_ring) {
    int rank;
    int size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int target = rank + 1 < size || is_ring ? (rank + 1) % size : MPI_PROC_NULL;
    int source = rank > 0 || is_ring ? (rank + size - 1) % size : MPI_PROC_NULL;
    struct content outgoing = content;
    struct content incoming = content;
    outgoing.field += rank;
    incoming.field += source;
    if (source == MPI_PROC_NULL)
        incoming.count = 0;

    enum way way = below(&own, WAY_COUNT);
    struct operation operations[2];
    struct operation *send = &operations[0];
    struct operation *receive = &operations[1];
    open_send(send, &outgoing);
    begin_send(send, &outgoing);
    if (way == REPLACING) {
        receive = send;
        receive->outcome = RECEIVED;
    } else {
        open_receive(receive, &incoming, content.count + below(&own, 2));
    }
    begin_receive(receive, &incoming, source, source == MPI_PROC_NULL ? MPI_ANY_TAG : TAG);

    struct envelope from = {source, one_in(&own, 2) ? TAG : MPI_ANY_TAG, comm};
    if (way == APART) {
        /* MPICH 4 sets the status of a request for MPI_PROC_NULL only in its first MPI_Sendrecv from there. */
        receive->has_no_status = MPICH_RELEASE == 4 && source == MPI_PROC_NULL;
        send_somehow(send, (struct envelope){target, TAG, comm}, (struct freedom){.may_block = false});
        receive_somehow(receive, from, true);
        complete_all(operations, 2);
    } else {
        /* Rank 0 sends without waiting, so the others may first wait for their messages. */
        if (rank > 0 && one_in(&own, 2)) {
            MPI_Status status;
            probe_somehow(from, &status);
            check_envelope(receive, &status);
        }
        send_and_receive(send, receive, target, from);
    }
    close_operation(send);
    if (way != REPLACING)
        close_operation(receive);
}

void shift(void) {
    struct communicator communicator;
    open_communicator(&communicator);
    MPI_Comm comm = communicator.comm;
    if (communicator.is_inter)
        MPI_Intercomm_merge(communicator.comm, communicator.group[world_rank], &comm);
    bool is_ring = !one_in(&common, 3);
    struct content content = next_content();
    for (int step = 0; step < STEPS; step++) {
        shift_once(comm, content, is_ring);
        content.step++;
    }
    if (communicator.is_inter)
        MPI_Comm_free(&comm);
    close_communicator(&communicator);
}
