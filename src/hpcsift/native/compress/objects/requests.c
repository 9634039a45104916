#include "compress/objects/requests.h"

#include "compress/links/links.h"
#include "compress/streams/memory.h"
#include "compress/streams/notes.h"

#include <stdlib.h>

static struct table by_handle = TABLE(12);
static LIST_HEAD(, request) borrowers;
static struct request_queue freed_receives = TAILQ_HEAD_INITIALIZER(freed_receives);
static struct request_queue freed_sends = TAILQ_HEAD_INITIALIZER(freed_sends);
struct request_queue watched_requests = TAILQ_HEAD_INITIALIZER(watched_requests);

static uint64_t hash_of(MPI_Request handle) {
    return mixed((uintptr_t)handle);
}

struct request *request_track(MPI_Request handle, struct communicator *communicator, struct envelope envelope) {
    struct request *request = new_record(sizeof *request);
    request->handle = handle;
    request->communicator = communicator_retain(communicator);
    request->envelope = envelope;
    request->is_active = true;
    request->stand_in = MPI_REQUEST_NULL;
    table_add(&by_handle, hash_of(handle), &request->link);
    request->borrows_type = envelope.buffer.bytes && !is_predefined(envelope.buffer.type);
    if (request->borrows_type)
        LIST_INSERT_HEAD(&borrowers, request, among_borrowers);
    return request;
}

struct request *request_of(MPI_Request handle) {
    TABLE_CANDIDATES (struct request, request, &by_handle, hash_of(handle)) {
        if (request->handle == handle && !request->is_listed)
            return request;
    }
    return NULL;
}

MPI_Request *request_in_mpi(struct request *request) {
    if (request->stand_in != MPI_REQUEST_NULL)
        return &request->stand_in;
    return &request->handle;
}

static int describe_nothing(void *state, MPI_Status *status) {
    (void)state;
    status->MPI_SOURCE = MPI_ANY_SOURCE;
    status->MPI_TAG = MPI_ANY_TAG;
    status_set_bytes(status, 0);
    return PMPI_Status_set_cancelled(status, false);
}

static int free_nothing(void *state) {
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_nothing(void *state, int is_complete) {
    (void)state;
    (void)is_complete;
    return MPI_SUCCESS;
}

MPI_Request new_complete_request(void) {
    MPI_Request handle;
    PMPI_Grequest_start(describe_nothing, free_nothing, cancel_nothing, NULL, &handle);
    PMPI_Grequest_complete(handle);
    return handle;
}

bool is_worth_watching(struct envelope in) {
    return links_are_measured() && in.buffer.bytes >= settings.least_bytes && in.rank != MPI_PROC_NULL;
}

void request_watch(struct request *request) {
    if (is_worth_watching(request->envelope)) {
        request->is_watched = true;
        request->posted_at_s = links_are_timing() ? wall_s() : 0;
        TAILQ_INSERT_TAIL(&watched_requests, request, among_watched);
    }
}

void request_begin(struct request *request, struct outcome outcome) {
    request->outcome = outcome;
    request->is_settled = outcome.has_status;
    if (!request->is_settled && request->communicator->handle != MPI_COMM_NULL)
        request_watch(request);
}

static void stop_watching(struct request *request) {
    if (request->is_watched)
        TAILQ_REMOVE(&watched_requests, request, among_watched);
    request->is_watched = false;
}

void request_arrived(struct request *request, const MPI_Status *status) {
    if (!request->is_watched)
        return;
    stop_watching(request);
    /* Its mark may have come in the same call. */
    notes_glance();
    links_wait_is_over();
    if (!links_are_timing())
        return;
    struct envelope in = request->envelope;
    size_t bytes = 0;
    if (!request->is_exchange) {
        in.rank = status->MPI_SOURCE;
        in.tag = status->MPI_TAG;
        bytes = status_bytes(status);
    }
    if (bytes || request->is_exchange)
        link_arrived(world_rank_of(request->communicator, in.rank), in.tag, bytes, request->posted_at_s);
}

int request_settle(struct request *request, MPI_Status *status, bool has_failed) {
    if (request->is_receive && !request->is_settled) {
        request_arrived(request, status);
        if (request->is_exchange)
            request->outcome = expand_blindly(request->envelope.buffer, status);
        else
            request->outcome = expand_arrival(request->envelope.buffer, status, has_failed);
        request->is_settled = true;
    }
    if (request->outcome.has_status)
        status_copy(&request->outcome.status, status);
    if (has_failed)
        return MPI_SUCCESS;
    return request->outcome.error;
}

static void deactivate(struct request *request) {
    stop_watching(request);
    frame_release(&request->frame);
    block_release(request->copy);
    request->copy = (struct block){0};
    request->stand_in = MPI_REQUEST_NULL;
    request->outcome = (struct outcome){0};
    request->is_settled = false;
    request->is_active = false;
}

static void forget_handle(struct request *request) {
    table_remove(&by_handle, hash_of(request->handle), &request->link);
}

/* Open MPI hands out another request if the last start is still sending, as after a buffered send. */
int request_start_in_mpi(struct request *request) {
    MPI_Request handle = request->handle;
    int code = REAL(Start)(&handle);
    if (handle != request->handle) {
        forget_handle(request);
        request->handle = handle;
        table_add(&by_handle, hash_of(handle), &request->link);
    }
    return code;
}

static void destroy(struct request *request) {
    deactivate(request);
    if (request->borrows_type)
        LIST_REMOVE(request, among_borrowers);
    communicator_release(request->communicator);
    if (request->owns_type)
        REAL(Type_free)(&request->envelope.buffer.type);
    free(request);
}

void request_finish(struct request *request, bool is_gone) {
    if (is_gone) {
        forget_handle(request);
        destroy(request);
    } else {
        deactivate(request);
    }
}

/* The program has given up its errors with the request. */
static bool settle_if_complete(struct request *request) {
    int is_complete = false;
    MPI_Status status = {0};
    MPI_Errhandler handler = silence(request->communicator);
    bool has_failed = REAL(Test)(&request->handle, &is_complete, &status) != MPI_SUCCESS;
    end_silence(request->communicator, handler);
    if (!is_complete && !has_failed)
        return false;
    request_settle(request, &status, has_failed);
    if (request->handle != MPI_REQUEST_NULL)
        REAL(Request_free)(&request->handle);
    return true;
}

/* Returns whether it was complete. If not, it goes to the end of its queue. */
static bool settle_first(struct request_queue *queue) {
    struct request *request = TAILQ_FIRST(queue);
    TAILQ_REMOVE(queue, request, among_freed);
    if (!settle_if_complete(request)) {
        TAILQ_INSERT_TAIL(queue, request, among_freed);
        return false;
    }
    destroy(request);
    return true;
}

/* A test lets MPI make progress, which may put a frame into the buffer of a request that was tested just before. The
 * program cannot know of that arrival until its next call. Sends only hold memory, so not all need be tested. */
void requests_settle_freed(void) {
    /* A callback of the program's may bring us here again. */
    static bool is_settling;
    if (is_settling)
        return;
    is_settling = true;
    const struct request *last = TAILQ_LAST(&freed_receives, request_queue);
    for (bool is_last = !last; !is_last;) {
        is_last = TAILQ_FIRST(&freed_receives) == last;
        settle_first(&freed_receives);
    }
    while (!TAILQ_EMPTY(&freed_sends) && settle_first(&freed_sends))
        continue;
    is_settling = false;
}

/* A frame that is still being sent keeps its memory. */
void requests_close(void) {
    requests_settle_freed();
    TAILQ_CONCAT(&freed_sends, &freed_receives, among_freed);
    struct request *request;
    TAILQ_FOREACH (request, &freed_sends, among_freed)
        REAL(Request_free)(&request->handle);
}

int request_free(MPI_Request *handle) {
    struct request *request = handle ? request_of(*handle) : NULL;
    if (!request)
        return REAL(Request_free)(handle);
    forget_handle(request);
    bool has_stand_in = request->stand_in != MPI_REQUEST_NULL;
    bool needs_us = request->is_receive || request->frame.bytes || request->copy.bytes;
    if (!request->is_active || !needs_us) {
        destroy(request);
        return REAL(Request_free)(handle);
    }
    if (has_stand_in) {
        REAL(Request_free)(handle);
        request->handle = request->stand_in;
        request->stand_in = MPI_REQUEST_NULL;
    }
    *handle = MPI_REQUEST_NULL;
    stop_watching(request);
    /* The program may know already that the message has arrived. */
    struct request_queue *queue = request->is_receive ? &freed_receives : &freed_sends;
    TAILQ_INSERT_HEAD(queue, request, among_freed);
    settle_first(queue);
    return MPI_SUCCESS;
}

int request_cancel(MPI_Request *handle) {
    struct request *request = handle ? request_of(*handle) : NULL;
    if (request && request->stand_in != MPI_REQUEST_NULL)
        return REAL(Cancel)(&request->stand_in);
    return REAL(Cancel)(handle);
}

/* A duplicate would run the copy callbacks of the type's attributes. */
int type_free(MPI_Datatype *type) {
    struct request *next;
    for (struct request *request = LIST_FIRST(&borrowers); type && request; request = next) {
        next = LIST_NEXT(request, among_borrowers);
        MPI_Datatype *ours = &request->envelope.buffer.type;
        if (*ours != *type)
            continue;
        PMPI_Type_contiguous(1, *type, ours);
        PMPI_Type_commit(ours);
        LIST_REMOVE(request, among_borrowers);
        request->borrows_type = false;
        request->owns_type = true;
    }
    return REAL(Type_free)(type);
}
