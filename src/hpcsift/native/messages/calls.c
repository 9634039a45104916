/* From a call to its messages. Arguments that make no sense are left for MPI to refuse, in its own words. */
#include "recorder.h"

#include <stdlib.h>

/* What a persistent request sends each time it starts. */
struct plan {
    struct plan *next;
    struct message message;
    bool owns_type;
};

static struct table plans;

static void note(const struct message *message, uint64_t time_ns) {
    journal_message(message, time_ns);
    samples_offer(message);
}

void call_begin(struct call *call, const char *function, void *caller, MPI_Comm comm, bool persistent) {
    *call = (struct call){function, caller, journal_clock(), peers_of(comm), .persistent = persistent};
}

static void plan_message(struct call *call, struct message message) {
    struct plan *plan = malloc(sizeof *plan);
    if (!plan) {
        journal_lost();
        return;
    }
    *plan = (struct plan){call->plan, message, !is_predefined(message.type)};
    /* The program may free its type while the request lives on. Unlike a duplicate, this copies no attributes. */
    if (plan->owns_type) {
        PMPI_Type_contiguous(1, message.type, &plan->message.type);
        PMPI_Type_commit(&plan->message.type);
    }
    call->plan = plan;
}

void call_send(struct call *call, const void *buffer, MPI_Count count, MPI_Datatype type, int rank) {
    MPI_Count item;
    if (rank < 0 || rank >= call->peers->count || count < 0 || type == MPI_DATATYPE_NULL) return;
    if (!call->site) call->site = site_of(call->function, call->caller);
    journal_lock();
    PMPI_Type_size_x(type, &item);
    struct message message = {buffer,     count, type, (uint64_t)count * item, call->peers->world[rank],
                              call->site, value_type_of(type), call->unfilled};
    if (call->persistent)
        plan_message(call, message);
    else
        note(&message, call->entered_ns);
    journal_unlock();
}

static void discard(struct plan *plan) {
    for (struct plan *next; plan; plan = next) {
        next = plan->next;
        if (plan->owns_type) PMPI_Type_free(&plan->message.type);
        free(plan);
    }
}

/* Give the request this plan, and return the plan that nobody needs now. */
static struct plan *exchange(MPI_Request request, struct plan *plan) {
    journal_lock();
    uintptr_t *known = table_at(&plans, (uintptr_t)request, 0, plan != NULL);
    struct plan *spare = known ? (struct plan *)*known : plan;
    if (known) *known = (uintptr_t)plan;
    journal_unlock();
    return spare;
}

void call_end(struct call *call, int code, const MPI_Request *request) {
    if (call->persistent) discard(code == MPI_SUCCESS ? exchange(*request, call->plan) : call->plan);
    journal_leave(call->entered_ns);
}

void request_forget(MPI_Request request) { discard(exchange(request, NULL)); }

void requests_start(int count, const MPI_Request requests[], uint64_t time_ns) {
    journal_lock();
    for (int at = 0; requests && at < count; at++) {
        uintptr_t *known = table_at(&plans, (uintptr_t)requests[at], 0, false);
        for (struct plan *plan = known ? (struct plan *)*known : NULL; plan; plan = plan->next)
            note(&plan->message, time_ns);
    }
    journal_unlock();
}
