/* Every way to probe for one message, and to receive it. */
#include "random.h"

#include <sched.h>

#define MESSAGE(receive, from) ARGUMENTS(&(receive)->buffer), (from).peer, (from).tag, (from).comm

void probe_somehow(struct envelope from, MPI_Status *status) {
    int found = one_in(&whim, 2);
    if (found)
        MPI_Probe(from.peer, from.tag, from.comm, status);
    while (!found) {
        MPI_Iprobe(from.peer, from.tag, from.comm, &found, status);
        sched_yield();
    }
}

MPI_Message match_somehow(struct envelope from, MPI_Status *status) {
    MPI_Message message;
    int found = one_in(&whim, 2);
    if (found)
        MPI_Mprobe(from.peer, from.tag, from.comm, &message, status);
    while (!found) {
        MPI_Improbe(from.peer, from.tag, from.comm, &found, &message, status);
        sched_yield();
    }
    return message;
}

static MPI_Status *perhaps(MPI_Status *status) {
    return one_in(&whim, 4) ? MPI_STATUS_IGNORE : status;
}

void receive_matched(struct operation *receive, MPI_Message message) {
    if (one_in(&own, 2)) {
        EITHER(Imrecv, ARGUMENTS(&receive->buffer), &message, &receive->request);
    } else {
        MPI_Status *status = perhaps(&(MPI_Status){0});
        finish(receive, status, handled(EITHER(Mrecv, ARGUMENTS(&receive->buffer), &message, status)));
    }
    REQUIRE(message == MPI_MESSAGE_NULL || receive->outcome == TRUNCATED);
}

static void receive_blocking(struct operation *receive, struct envelope from) {
    MPI_Status *status = perhaps(&(MPI_Status){0});
    int code;
    if (one_in(&own, 4))
        code = EITHER(Sendrecv, NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MESSAGE(receive, from), status);
    else
        code = EITHER(Recv, MESSAGE(receive, from), status);
    finish(receive, status, handled(code));
}

/* Either the receive is cancelled and leaves the message for the next, or it gets all of it. */
static void receive_despite_cancelling(struct operation *receive, struct envelope from) {
    MPI_Status status;
    int was_cancelled;
    MPI_Irecv(MESSAGE(receive, from), &receive->request);
    /* MPICH 4 on UCX may cancel a receive that has already taken its message. */
    if (MPICH_RELEASE != 4)
        MPI_Cancel(&receive->request);
    MPI_Wait(&receive->request, &status);
    MPI_Test_cancelled(&status, &was_cancelled);
    if (was_cancelled)
        MPI_Recv(MESSAGE(receive, from), &status);
    finish(receive, &status, MPI_SUCCESS);
}

static void post(struct operation *receive, struct envelope from) {
    /* Open MPI frees a persistent request that has failed, and MPICH's MPI_Testsome loses its error. */
    if (one_in(&own, 3) && can_persist(from) && receive->outcome != TRUNCATED) {
        EITHER(Recv_init, MESSAGE(receive, from), &receive->request);
        receive->is_persistent = true;
        if (one_in(&own, 2))
            free_type(&receive->buffer);
        MPI_Start(&receive->request);
    } else {
        EITHER(Irecv, MESSAGE(receive, from), &receive->request);
    }
}

/* A persistent request is kept for the next call. */
void receive_somehow(struct operation *receive, struct envelope from, bool may_block) {
    MPI_Status status;
    while (may_block && one_in(&own, 3)) {
        probe_somehow(from, &status);
        check_envelope(receive, &status);
    }
    if (receive->is_persistent) {
        MPI_Startall(1, &receive->request);
    } else if (!may_block || one_in(&own, 2)) {
        post(receive, from);
    } else if (one_in(&own, 3) && !ON_LIBFABRIC) {
        MPI_Message message = match_somehow(from, &status);
        check_envelope(receive, &status);
        receive_matched(receive, message);
    } else if (receive->outcome == RECEIVED && one_in(&own, 5)) {
        receive_despite_cancelling(receive, from);
    } else {
        receive_blocking(receive, from);
    }
}
