/* What each persistent request sends when it is started. */
#include "messages/recorder.h"

#include "base/table.h"

#include <stdlib.h>

struct persistent_request {
    MPI_Request handle;
    struct planned *plan;
    struct link link;
};

/* A halo exchange keeps a request for each neighbour and field, which makes a few thousand at most. */
static struct table requests = TABLE(12);

static uint64_t hash_of(MPI_Request handle) {
    return mixed((uintptr_t)handle);
}

static struct persistent_request *find(MPI_Request handle) {
    TABLE_CANDIDATES (struct persistent_request, request, &requests, hash_of(handle)) {
        if (request->handle == handle)
            return request;
    }
    return NULL;
}

static void discard(struct planned *plan) {
    while (plan) {
        struct planned *next = plan->next;
        if (plan->owns_type)
            PMPI_Type_free(&plan->message.type);
        free(plan);
        plan = next;
    }
}

void plan_add(struct planned **plan, const struct message *message, bool unfilled) {
    struct planned *planned = malloc(sizeof *planned);
    if (!planned) {
        rank_count_lost();
        return;
    }
    *planned = (struct planned){.next = *plan, .message = *message, .unfilled = unfilled};
    /* The program may free its type while the request lives on. Unlike a duplicate, this copies no attributes. */
    if (!is_predefined(message->type)) {
        PMPI_Type_contiguous(1, message->type, &planned->message.type);
        planned->owns_type = true;
    }
    *plan = planned;
}

void plan_keep(MPI_Request handle, struct planned *plan) {
    plan_forget(handle);
    if (!plan)
        return;
    struct persistent_request *request = malloc(sizeof *request);
    if (!request) {
        rank_count_lost();
        discard(plan);
        return;
    }
    *request = (struct persistent_request){.handle = handle, .plan = plan};
    table_add(&requests, hash_of(handle), &request->link);
}

const struct planned *plan_of(MPI_Request handle) {
    const struct persistent_request *request = find(handle);
    return request ? request->plan : NULL;
}

void plan_forget(MPI_Request handle) {
    struct persistent_request *request = find(handle);
    if (!request)
        return;
    table_remove(&requests, hash_of(handle), &request->link);
    discard(request->plan);
    free(request);
}
