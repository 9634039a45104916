#include "compress/calls/calls.h"

#include "compress/links/links.h"
#include "compress/objects/stash.h"

/* A copy of what is sent from a buffer that is received into. MPI would make one too. */
static struct block set_aside(struct envelope *out) {
    struct buffer buffer = out->buffer;
    struct block copy = buffer_read(buffer, buffer.bytes);
    if (!copy.bytes)
        return copy;
    if (basic_type_of(buffer.type))
        out->buffer.start = copy.bytes;
    else
        out->buffer = buffer_of_bytes(copy.bytes, buffer.bytes);
    return copy;
}

static int send_and_receive(struct envelope out, struct envelope in, MPI_Comm comm, MPI_Status *status) {
    MPI_Request receive;
    MPI_Request send;
    int code = receive_immediate(in, comm, &receive);
    if (code != MPI_SUCCESS)
        return code;
    code = send_immediate(SEND_STANDARD, out, comm, &send);
    if (code != MPI_SUCCESS) {
        request_cancel(&receive);
        wait_for(&receive, MPI_STATUS_IGNORE);
        return code;
    }
    int send_code = wait_for(&send, MPI_STATUS_IGNORE);
    code = wait_for(&receive, status);
    return code == MPI_SUCCESS ? send_code : code;
}

static int exchange_in_mpi(struct envelope out, struct envelope in, bool replaces, MPI_Comm comm, MPI_Status *status) {
    struct buffer from = out.buffer;
    struct buffer to = in.buffer;
    if (replaces)
        return REAL_LARGE(Sendrecv_replace)(to.start, to.count, to.type, out.rank, out.tag, in.rank, in.tag, comm,
                                            status);
    return REAL_LARGE(Sendrecv)(from.start, from.count, from.type, out.rank, out.tag, to.start, to.count, to.type,
                                in.rank, in.tag, comm, status);
}

int exchange_blocking(struct envelope out, struct envelope in, bool replaces, MPI_Comm comm, MPI_Status *status) {
    bool is_short = out.buffer.bytes < settings.least_bytes && in.buffer.bytes < SHORTEST_FRAME;
    if (in.rank == MPI_PROC_NULL || (is_short && !stash_find(comm, in.rank, in.tag))) {
        struct outgoing outgoing = prepare(SEND_STANDARD, out, comm);
        links_sender_is_back();
        int code = exchange_in_mpi(outgoing.envelope, in, replaces && !outgoing.frame.bytes, comm, status);
        frame_release(&outgoing.frame);
        requests_settle_freed();
        return code;
    }
    struct block copy = {0};
    if (replaces && out.rank != MPI_PROC_NULL)
        copy = set_aside(&out);
    int code = send_and_receive(out, in, comm, status);
    block_release(copy);
    return code;
}

#ifdef HAS_ISENDRECV

/* The receive is done at once, so the request is that of the send alone. */
static int start_with_held(struct held *held, struct envelope out, struct envelope in, MPI_Comm comm,
                           MPI_Request *handle, struct outcome *outcome) {
    int code = post(SEND_STANDARD, out, comm, handle);
    if (code != MPI_SUCCESS)
        return code;
    stash_remove(held);
    *outcome = held_deliver(held, in.buffer);
    int is_sent = false;
    code = REAL(Test)(handle, &is_sent, MPI_STATUS_IGNORE);
    if (is_sent)
        *handle = new_complete_request();
    return code;
}

static int start_in_mpi(struct envelope out, struct envelope in, MPI_Comm comm, MPI_Request *handle) {
    struct buffer from = out.buffer;
    struct buffer to = in.buffer;
    return REAL_LARGE(Isendrecv)(from.start, from.count, from.type, out.rank, out.tag, to.start, to.count, to.type,
                                 in.rank, in.tag, comm, handle);
}

int exchange_immediate(struct envelope out, struct envelope in, bool replaces, MPI_Comm comm, MPI_Request *handle) {
    if (in.rank == MPI_PROC_NULL) {
        if (replaces)
            in.buffer = buffer_of_bytes(NULL, 0);
        return start_in_mpi(out, in, comm, handle);
    }
    if (out.rank == MPI_PROC_NULL)
        return receive_immediate(in, comm, handle);

    struct block copy = {0};
    if (replaces)
        copy = set_aside(&out);
    erase_stale_frame(in.buffer);
    struct outgoing outgoing = prepare(SEND_STANDARD, out, comm);
    struct held *held = stash_find(comm, in.rank, in.tag);
    struct outcome outcome = {0};
    int code = held ? start_with_held(held, outgoing.envelope, in, comm, handle, &outcome)
                    : start_in_mpi(outgoing.envelope, in, comm, handle);
    if (code != MPI_SUCCESS) {
        frame_release(&outgoing.frame);
        block_release(copy);
        return code;
    }
    struct request *request = request_track(*handle, communicator_of(comm), in);
    request->is_receive = true;
    request->is_exchange = true;
    request->frame = outgoing.frame;
    request->copy = copy;
    request_begin(request, outcome);
    return MPI_SUCCESS;
}

#endif
