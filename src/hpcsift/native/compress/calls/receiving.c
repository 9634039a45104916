#include "compress/calls/calls.h"

#include "compress/links/links.h"
#include "compress/objects/stash.h"

/* A buffer that is too short for the message may still hold its frame, and the truncation must then be reported. */
static bool could_hold_frame(struct envelope in) {
    return in.buffer.bytes >= SHORTEST_FRAME && in.rank != MPI_PROC_NULL;
}

static int post_receive(struct envelope in, MPI_Comm comm, MPI_Request *handle) {
    return REAL_LARGE(Irecv)(in.buffer.start, in.buffer.count, in.buffer.type, in.rank, in.tag, comm, handle);
}

static struct request *track(MPI_Request handle, struct communicator *communicator, struct envelope in) {
    struct request *request = request_track(handle, communicator, in);
    request->is_receive = true;
    return request;
}

/* Starts to receive a message that a probe has taken, and releases `held`. */
static int start_held(struct held *held, struct buffer buffer, MPI_Request *handle, struct outcome *outcome) {
    *outcome = (struct outcome){0};
    if (held->state != HELD_MATCHED) {
        *outcome = held_deliver(held, buffer);
        *handle = new_complete_request();
        return MPI_SUCCESS;
    }
    int code = REAL_LARGE(Imrecv)(buffer.start, buffer.count, buffer.type, &held->message, handle);
    held_release(held);
    return code;
}

static int receive_held(struct held *held, struct buffer buffer, MPI_Request *handle) {
    struct communicator *communicator = communicator_retain(held->communicator);
    struct envelope in = {buffer, held->status.MPI_SOURCE, held->status.MPI_TAG};
    struct outcome outcome;
    int code = start_held(held, buffer, handle, &outcome);
    if (code == MPI_SUCCESS)
        request_begin(track(*handle, communicator, in), outcome);
    communicator_release(communicator);
    return code;
}

int receive_immediate(struct envelope in, MPI_Comm comm, MPI_Request *handle) {
    struct held *held = stash_find(comm, in.rank, in.tag);
    if (held) {
        stash_remove(held);
        return receive_held(held, in.buffer, handle);
    }
    int code = post_receive(in, comm, handle);
    if (code == MPI_SUCCESS && could_hold_frame(in))
        request_watch(track(*handle, communicator_of(comm), in));
    return code;
}

static int receive_unwatched(struct envelope in, MPI_Comm comm, MPI_Status *status) {
    MPI_Status unwanted = {0};
    if (status == MPI_STATUS_IGNORE)
        status = &unwanted;
    links_sender_is_back();
    int code = REAL_LARGE(Recv)(in.buffer.start, in.buffer.count, in.buffer.type, in.rank, in.tag, comm, status);
    requests_settle_freed();
    if (!could_hold_frame(in) || !expects_frames_from(MPI_ANY_SOURCE) || !status)
        return code;
    struct outcome outcome = expand_arrival(in.buffer, status, code != MPI_SUCCESS);
    if (outcome.has_status)
        status_copy(&outcome.status, status);
    if (code == MPI_SUCCESS && outcome.error != MPI_SUCCESS)
        return raise_error(communicator_of(comm), outcome.error);
    return code;
}

int receive_blocking(struct envelope in, MPI_Comm comm, MPI_Status *status) {
    if (!is_worth_watching(in) && !stash_find(comm, in.rank, in.tag))
        return receive_unwatched(in, comm, status);
    MPI_Request handle;
    int code = receive_immediate(in, comm, &handle);
    if (code != MPI_SUCCESS)
        return code;
    return wait_for(&handle, status);
}

int receive_init(struct envelope in, MPI_Comm comm, MPI_Request *handle) {
    int code = REAL_LARGE(Recv_init)(in.buffer.start, in.buffer.count, in.buffer.type, in.rank, in.tag, comm, handle);
    if (code == MPI_SUCCESS && in.rank != MPI_PROC_NULL) {
        struct request *request = track(*handle, communicator_of(comm), in);
        request->is_persistent = true;
        request->is_active = false;
    }
    return code;
}

/* MPICH 5 makes a persistent request inactive if it is only looked at, so one that is watched needs a stand-in. */
static bool needs_stand_in(const struct request *request) {
#ifdef OPEN_MPI
    (void)request;
    return false;
#else
    return is_worth_watching(request->envelope) && request->communicator->handle != MPI_COMM_NULL;
#endif
}

int receive_start(struct request *request) {
    struct envelope in = request->envelope;
    struct held *held = stash_find_in(request->communicator, in.rank, in.tag);
    struct outcome outcome = {0};
    int code;
    if (held) {
        stash_remove(held);
        code = start_held(held, in.buffer, &request->stand_in, &outcome);
    } else if (needs_stand_in(request)) {
        code = post_receive(in, request->communicator->handle, &request->stand_in);
    } else {
        code = request_start_in_mpi(request);
    }
    if (code == MPI_SUCCESS)
        request_begin(request, outcome);
    return code;
}

int receive_matched_immediate(struct buffer buffer, MPI_Message *message, MPI_Request *handle) {
    struct held *held = message ? stash_take_back(*message) : NULL;
    if (!held)
        return REAL_LARGE(Imrecv)(buffer.start, buffer.count, buffer.type, message, handle);
    *message = MPI_MESSAGE_NULL;
    return receive_held(held, buffer, handle);
}

int receive_matched(struct buffer buffer, MPI_Message *message, MPI_Status *status) {
    if (!message || *message == MPI_MESSAGE_NO_PROC)
        return REAL_LARGE(Mrecv)(buffer.start, buffer.count, buffer.type, message, status);
    MPI_Request handle;
    int code = receive_matched_immediate(buffer, message, &handle);
    if (code != MPI_SUCCESS)
        return code;
    return wait_for(&handle, status);
}
