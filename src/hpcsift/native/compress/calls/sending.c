#include "compress/calls/calls.h"

#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

struct frame code_buffer(struct buffer buffer, struct peer *peer, double link_s_per_byte, enum raw_cause *cause) {
    *cause = RAW_TYPE;
    const struct basic_type *basic = basic_type_of(buffer.type);
    if (!basic)
        return (struct frame){0};
    *cause = RAW_DEVICE;
    if (!is_in_host_memory(buffer.start))
        return (struct frame){0};
    /* The frames of requests that the program has freed give back their memory. */
    requests_settle_freed();
    struct values values = {buffer.start, buffer.bytes, basic->width};
    return frame_make(peer, values, basic->kind, link_s_per_byte, cause);
}

static struct frame frame_for(enum send_mode mode, struct buffer buffer, int world_rank, enum raw_cause *cause) {
    *cause = RAW_SYNCHRONOUS;
    if (mode == SEND_SYNCHRONOUS)
        return (struct frame){0};
    *cause = RAW_FOREIGN;
    if (world_rank < 0 || has_started_a_session)
        return (struct frame){0};
    *cause = RAW_MEMORY;
    struct peer *peer = peer_of(world_rank);
    double s_per_byte;
    if (!peer || !link_is_slow(peer, &s_per_byte, cause))
        return (struct frame){0};
    return code_buffer(buffer, peer, s_per_byte, cause);
}

static struct outgoing prepare_long(enum send_mode mode, struct envelope out, struct communicator *communicator) {
    int world_rank = world_rank_of(communicator, out.rank);
    notes_glance();
    enum raw_cause cause;
    struct outgoing outgoing = {out, frame_for(mode, out.buffer, world_rank, &cause)};
    if (outgoing.frame.bytes) {
        const struct basic_type *basic = basic_type_of(out.buffer.type);
        outgoing.envelope.buffer = buffer_of(outgoing.frame.bytes, outgoing.frame.size / basic->size, basic->type);
        tally.coded_messages++;
        tally.coded_bytes += out.buffer.bytes;
    } else {
        tally.raw_bytes[cause] += out.buffer.bytes;
    }
    if (mode != SEND_SYNCHRONOUS && known_peer(world_rank))
        link_sending(known_peer(world_rank), out.tag, outgoing.envelope.buffer.bytes);
    return outgoing;
}

struct outgoing prepare(enum send_mode mode, struct envelope out, MPI_Comm comm) {
    struct outgoing outgoing = {.envelope = out};
    struct communicator *communicator = communicator_of(comm);
    if (out.rank < 0 || !communicator || (out.rank == communicator->rank && !communicator->is_inter))
        return outgoing;
    if (mode == SEND_SYNCHRONOUS && is_frame_length(out.buffer.bytes)) {
        struct peer *peer = peer_of(world_rank_of(communicator, out.rank));
        if (peer)
            length_reserve(peer, out.buffer.bytes);
    }
    if (out.buffer.bytes >= settings.least_bytes)
        outgoing = prepare_long(mode, out, communicator);
    tally.messages++;
    tally.bytes += out.buffer.bytes;
    tally.sent_bytes += outgoing.envelope.buffer.bytes;
    return outgoing;
}

#define IN_MODE(mode, standard, buffered, synchronous, ready)                                                          \
    (mode == SEND_STANDARD      ? REAL_LARGE(standard)                                                                 \
     : mode == SEND_BUFFERED    ? REAL_LARGE(buffered)                                                                 \
     : mode == SEND_SYNCHRONOUS ? REAL_LARGE(synchronous)                                                              \
                                : REAL_LARGE(ready))

int post(enum send_mode mode, struct envelope out, MPI_Comm comm, MPI_Request *handle) {
    struct buffer buffer = out.buffer;
    return IN_MODE(mode, Isend, Ibsend, Issend, Irsend)(buffer.start, buffer.count, buffer.type, out.rank, out.tag,
                                                        comm, handle);
}

/* A rank that is held up in a long send is waiting for its own receives as well. */
static int send_watching(enum send_mode mode, struct envelope out, MPI_Comm comm) {
    MPI_Request handle;
    int code = post(mode, out, comm, &handle);
    if (code != MPI_SUCCESS)
        return code;
    return wait_for(&handle, MPI_STATUS_IGNORE);
}

int send_blocking(enum send_mode mode, struct envelope out, MPI_Comm comm) {
    struct outgoing outgoing = prepare(mode, out, comm);
    struct buffer buffer = outgoing.envelope.buffer;
    links_sender_is_back();
    int code;
    if (out.buffer.bytes >= settings.least_bytes && mode != SEND_BUFFERED && !TAILQ_EMPTY(&watched_requests))
        code = send_watching(mode, outgoing.envelope, comm);
    else
        code =
            IN_MODE(mode, Send, Bsend, Ssend, Rsend)(buffer.start, buffer.count, buffer.type, out.rank, out.tag, comm);
    if (outgoing.frame.bytes)
        frame_release(&outgoing.frame);
    requests_settle_freed();
    return code;
}

int send_immediate(enum send_mode mode, struct envelope out, MPI_Comm comm, MPI_Request *handle) {
    struct outgoing outgoing = prepare(mode, out, comm);
    int code = post(mode, outgoing.envelope, comm, handle);
    if (!outgoing.frame.bytes)
        return code;
    int is_complete = true;
    if (code == MPI_SUCCESS)
        REAL(Request_get_status)(*handle, &is_complete, MPI_STATUS_IGNORE);
    if (is_complete)
        frame_release(&outgoing.frame);
    else
        request_track(*handle, communicator_of(comm), outgoing.envelope)->frame = outgoing.frame;
    return code;
}

int send_init(enum send_mode mode, struct envelope out, MPI_Comm comm, MPI_Request *handle) {
    struct buffer buffer = out.buffer;
    int code = IN_MODE(mode, Send_init, Bsend_init, Ssend_init, Rsend_init)(buffer.start, buffer.count, buffer.type,
                                                                            out.rank, out.tag, comm, handle);
    if (code == MPI_SUCCESS && out.rank != MPI_PROC_NULL) {
        struct request *request = request_track(*handle, communicator_of(comm), out);
        request->mode = mode;
        request->is_persistent = true;
        request->is_active = false;
    }
    return code;
}

/* On a communicator that the program has freed, only MPI's own request can still send, so the message goes raw. */
int send_start(struct request *request) {
    MPI_Comm comm = request->communicator->handle;
    struct outgoing outgoing = prepare(request->mode, request->envelope, comm);
    request->frame = outgoing.frame;
    if (request->frame.bytes)
        return post(request->mode, outgoing.envelope, comm, &request->stand_in);
    return request_start_in_mpi(request);
}
