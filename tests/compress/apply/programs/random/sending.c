/* Every way to send one message. */
#include "random.h"

enum mode { STANDARD, BUFFERED, SYNCHRONOUS, READY };

#define IN_MODE(mode, standard, buffered, synchronous, ready, ...)                                                     \
    ((mode) == STANDARD      ? EITHER(standard, __VA_ARGS__)                                                           \
     : (mode) == BUFFERED    ? EITHER(buffered, __VA_ARGS__)                                                           \
     : (mode) == SYNCHRONOUS ? EITHER(synchronous, __VA_ARGS__)                                                        \
                             : EITHER(ready, __VA_ARGS__))
#define MESSAGE(send, to) ARGUMENTS(&(send)->buffer), (to).peer, (to).tag, (to).comm

static enum mode choose_mode(bool may_be_ready) {
    if (may_be_ready && one_in(&own, 2))
        return READY;
    if (one_in(&own, 2))
        return STANDARD;
    return below(&own, READY);
}

static void send_blocking(struct operation *send, struct envelope to, enum mode mode) {
    if (mode == STANDARD && one_in(&own, 4))
        EITHER(Sendrecv, ARGUMENTS(&send->buffer), to.peer, to.tag, NULL, 0, MPI_INT, MPI_PROC_NULL, 0, to.comm,
               MPI_STATUS_IGNORE);
    else
        IN_MODE(mode, Send, Bsend, Ssend, Rsend, MESSAGE(send, to));
    finish(send, MPI_STATUS_IGNORE, MPI_SUCCESS);
}

/* A persistent request is kept for the next call. The caller must finish a send whose request was freed. */
void send_somehow(struct operation *send, struct envelope to, struct freedom freedom) {
    enum mode mode = choose_mode(freedom.may_be_ready);
    if (send->is_persistent) {
        MPI_Start(&send->request);
    } else if ((freedom.may_block || mode == BUFFERED) && one_in(&own, 2)) {
        send_blocking(send, to, mode);
        return;
    } else if (one_in(&own, 3) && can_persist(to)) {
        /* Open MPI 4 sends old values when it restarts a buffered send. */
        if (OPEN_MPI_RELEASE == 4 && mode == BUFFERED)
            mode = STANDARD;
        IN_MODE(mode, Send_init, Bsend_init, Ssend_init, Rsend_init, MESSAGE(send, to), &send->request);
        send->is_persistent = true;
        if (one_in(&own, 2))
            free_type(&send->buffer);
        MPI_Startall(1, &send->request);
    } else {
        IN_MODE(mode, Isend, Ibsend, Issend, Irsend, MESSAGE(send, to), &send->request);
    }
    if (freedom.may_be_freed && one_in(&own, 2))
        free_type(&send->buffer);
    if (freedom.may_be_freed && one_in(&own, 6)) {
        MPI_Request_free(&send->request);
        send->is_persistent = false;
    }
}
