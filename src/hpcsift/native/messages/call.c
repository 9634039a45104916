/* From a call to its messages.
 *
 * They are noted after MPI has accepted the call. So a call that fails counts for nothing, and it is MPI that meets a
 * wrong argument first, and answers in its own way. Only a buffer that the call overwrites is sampled beforehand.
 */
#include "messages/recorder.h"

#include "mpi/callers.h"

#include <errno.h>

PER_THREAD bool inside_wrapper;

static bool is_programs_own(const struct call *call) {
    switch (caller_kind(call->caller)) {
    case CALLER_TOOL:
        return !inside_wrapper;
    case CALLER_MPI:
        /* Some MPIs keep their Fortran bindings in the main library, and those call the plain names. */
        return !inside_wrapper && !call->by_pmpi_name;
    default:
        /* Even inside a wrapper: this is then a callback, or an error handler has jumped out of the last call. */
        return true;
    }
}

static bool is_sampled_beforehand(const struct call *call) {
    return !call->persistent && (call->replaces || call->sent.buffer == MPI_IN_PLACE);
}

void call_send(struct call *call, const void *buffer, MPI_Count count, MPI_Datatype type, int rank) {
    if (rank < 0 || rank >= call->peers->count || count < 0 || !type || type == MPI_DATATYPE_NULL)
        return;
    if (!call->site)
        call->site = site_number(call->function, call->caller);
    MPI_Count item_bytes;
    PMPI_Type_size_x(type, &item_bytes);

    rank_lock();
    struct message message = {
        .buffer = buffer,
        .count = count,
        .type = type,
        .bytes = (uint64_t)count * item_bytes,
        .peer = call->peers->world[rank],
        .site = call->site,
        .value_type = value_type_of(type),
    };
    if (call->persistent) {
        plan_add(&call->plan, &message, call->unfilled);
    } else if (!call->returned) {
        samples_offer(&message);
    } else {
        rank_count_message(&message, call->entered);
        if (!is_sampled_beforehand(call))
            samples_offer(&message);
    }
    rank_unlock();
}

static void follow_pattern(struct call *call) {
    if (!call->comm || call->comm == MPI_COMM_NULL)
        return;
    call->peers = peers_of(call->comm);
    if (call->peers)
        call->pattern(call);
    else if (call->returned)
        rank_count_lost();
}

/* A persistent request may work in place, so all are sampled before their start, and counted after it. */
static void follow_plans(const struct call *call) {
    rank_lock();
    for (int index = 0; call->requests && index < call->request_count; index++) {
        for (const struct planned *planned = plan_of(call->requests[index]); planned; planned = planned->next) {
            if (call->returned)
                rank_count_message(&planned->message, call->entered);
            else if (!planned->unfilled)
                samples_offer(&planned->message);
        }
    }
    rank_unlock();
}

static void note_before(struct call *call) {
    if (call->action == SENDS && is_sampled_beforehand(call))
        follow_pattern(call);
    if (call->action == STARTS_REQUESTS)
        follow_plans(call);
    /* Afterwards the handle is gone, and another thread's new request may have it. */
    if (call->action == FREES_REQUEST && call->requests) {
        rank_lock();
        plan_forget(*call->requests);
        rank_unlock();
    }
}

static void note_after(struct call *call) {
    if (call->action == SENDS)
        follow_pattern(call);
    if (call->action == STARTS_REQUESTS)
        follow_plans(call);
    if (call->action == ACCESSES_WINDOW)
        rank_count_one_sided();
    if (call->persistent) {
        rank_lock();
        plan_keep(*call->requests, call->plan);
        rank_unlock();
    }
}

bool call_begin(struct call *call) {
    if (!LOAD(recording) || !is_programs_own(call))
        return false;
    int error = errno;
    inside_wrapper = true;
    call->entered = rank_now();
    note_before(call);
    errno = error;
    return true;
}

void call_end(struct call *call, int code) {
    int error = errno;
    call->returned = code == MPI_SUCCESS;
    if (call->returned)
        note_after(call);
    rank_left_mpi(call->entered);
    inside_wrapper = false;
    errno = error;
}
