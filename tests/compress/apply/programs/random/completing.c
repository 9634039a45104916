/* Every call that completes requests or tells of their completion, on lists with active, inactive and null ones. */
#include "random.h"

#include <limits.h>
#include <sched.h>

enum { LONGEST_LIST = 24 };

enum scope { ONE, ANY, SOME, ALL, SCOPE_COUNT };
/* To peek is to call a form of MPI_Request_get_status. */
enum manner { WAIT, TEST, PEEK, MANNER_COUNT };

struct list {
    enum manner manner;
    enum scope scope;
    int length;
    /* NULL stands for a null request. */
    struct operation *operations[LONGEST_LIST];
    MPI_Request requests[LONGEST_LIST];
    MPI_Status statuses[LONGEST_LIST];
    bool ignores_statuses;
    bool has_truncated;
    bool has_send;
};

#if HAS_STATUS_LISTS
#define PEEK_AT(scope, ...) MPI_Request_get_status_##scope(__VA_ARGS__)
#else
#define PEEK_AT(scope, ...) MPI_ERR_OTHER
#endif

/* Calls the form of Wait, Test or Request_get_status that the list asks for. */
#define IN_MANNER(list, wait, test, peek)                                                                              \
    handled((list)->manner == WAIT ? (wait) : (list)->manner == TEST ? (test) : (peek))

static bool is_active(const struct list *list, int index) {
    return list->operations[index] && list->operations[index]->is_active;
}

static bool has_active(const struct list *list) {
    for (int index = 0; index < list->length; index++)
        if (is_active(list, index))
            return true;
    return false;
}

static MPI_Status *status_at(struct list *list, int index) {
    return list->ignores_statuses ? MPI_STATUS_IGNORE : &list->statuses[index];
}

static MPI_Status *all_statuses(struct list *list) {
    return list->ignores_statuses ? MPI_STATUSES_IGNORE : list->statuses;
}

static void report(struct list *list, int index, const MPI_Status *status, int code) {
    REQUIRE(index >= 0 && index < list->length && is_active(list, index));
    struct operation *operation = list->operations[index];
    operation->request = list->requests[index];
    /* MPICH returns a truncation when it is only asked for the status, and Open MPI does not. */
    if (list->manner == PEEK)
        check_result(operation, status);
    else
        finish(operation, status, code);
    list->requests[index] = operation->request;
}

static int code_in(const MPI_Status *status, int code) {
    if (code == MPI_SUCCESS)
        return code;
    REQUIRE(class_of(code) == MPI_ERR_IN_STATUS && status != MPI_STATUS_IGNORE);
    return status->MPI_ERROR;
}

static void call_for_one(struct list *list) {
    int done = true;
    MPI_Request *request = &list->requests[0];
    MPI_Status *status = status_at(list, 0);
    int code = IN_MANNER(list, MPI_Wait(request, status), MPI_Test(request, &done, status),
                         MPI_Request_get_status(*request, &done, status));
    if (!is_active(list, 0))
        REQUIRE(done && code == MPI_SUCCESS);
    else if (done)
        report(list, 0, status, code);
}

static void call_for_any(struct list *list) {
    int done = true;
    int index;
    MPI_Status *status = status_at(list, 0);
    int code = IN_MANNER(list, MPI_Waitany(list->length, list->requests, &index, status),
                         MPI_Testany(list->length, list->requests, &index, &done, status),
                         PEEK_AT(any, list->length, list->requests, &index, &done, status));
    if (!has_active(list))
        REQUIRE(done && index == MPI_UNDEFINED);
    else if (done)
        report(list, index, status, code);
    else
        REQUIRE(index == MPI_UNDEFINED);
}

static void call_for_some(struct list *list) {
    int count;
    int indices[LONGEST_LIST];
    int code = IN_MANNER(list, MPI_Waitsome(list->length, list->requests, &count, indices, all_statuses(list)),
                         MPI_Testsome(list->length, list->requests, &count, indices, all_statuses(list)),
                         PEEK_AT(some, list->length, list->requests, &count, indices, all_statuses(list)));
    REQUIRE((count == MPI_UNDEFINED) == !has_active(list));
    REQUIRE(count != 0 || list->manner != WAIT);
    for (int place = 0; place < count; place++)
        report(list, indices[place], status_at(list, place), code_in(status_at(list, place), code));
}

static void call_for_all(struct list *list) {
    int done = true;
    int code = IN_MANNER(list, MPI_Waitall(list->length, list->requests, all_statuses(list)),
                         MPI_Testall(list->length, list->requests, &done, all_statuses(list)),
                         PEEK_AT(all, list->length, list->requests, &done, all_statuses(list)));
    if (!done && code == MPI_SUCCESS)
        return;
    for (int index = 0; index < list->length; index++) {
        if (!is_active(list, index))
            continue;
        int own_code = code_in(status_at(list, index), code);
        if (class_of(own_code) != MPI_ERR_PENDING)
            report(list, index, status_at(list, index), own_code);
    }
}

static void (*const CALLS[SCOPE_COUNT])(struct list *) = {call_for_one, call_for_any, call_for_some, call_for_all};

static void append(struct list *list, struct operation *operation) {
    int place = below(&whim, list->length + 1);
    list->operations[list->length++] = list->operations[place];
    list->operations[place] = operation;
    if (operation && operation->outcome == SENT)
        list->has_send = true;
    if (operation && operation->outcome == TRUNCATED) {
        list->has_truncated = true;
        list->ignores_statuses = false;
    }
}

static bool can_be_listed(const struct list *list, const struct operation *operation) {
    /* MPICH 5 makes a persistent request inactive when it peeks at it, and forgets an error that is often peeked at. */
    if (MPICH_RELEASE >= 5 && list->manner == PEEK)
        return !operation->is_persistent && operation->outcome != TRUNCATED;
    /* Open MPI leaves the error of a pending send uninitialised, and may take it for the request that has failed. */
    if (IS_OPEN_MPI && operation->outcome == SENT)
        return !list->has_truncated;
    if (IS_OPEN_MPI && operation->outcome == TRUNCATED && list->has_send)
        return false;
    /* Open MPI frees all failed requests of a list when it reports one. */
    if (IS_OPEN_MPI && list->scope == ANY && operation->outcome == TRUNCATED)
        return !list->has_truncated;
    return true;
}

static void add_others(struct list *list, const struct operation *awaited, struct operation *all, int count, int now) {
    int length = 1 + below(&whim, LONGEST_LIST);
    int first = below(&whim, count);
    for (int step = 0; step < count && list->length < length; step++) {
        struct operation *other = &all[(first + step) % count];
        if (one_in(&whim, 20))
            append(list, NULL);
        else if (other == awaited || !other->buffer.memory || other->safe_from > now)
            continue;
        else if (other->request != MPI_REQUEST_NULL && can_be_listed(list, other))
            append(list, other);
    }
}

void complete(struct operation *awaited, struct operation *all, int count, int now) {
    while (awaited->is_active) {
        struct list list = {.manner = below(&whim, MANNER_COUNT)};
        list.scope = below(&whim, SCOPE_COUNT);
        list.ignores_statuses = one_in(&whim, 3);
        if (list.manner == PEEK && !HAS_STATUS_LISTS)
            list.scope = ONE;
        if (!can_be_listed(&list, awaited))
            continue;
        append(&list, awaited);
        if (list.scope != ONE)
            add_others(&list, awaited, all, count, now);
        for (int index = 0; index < list.length; index++)
            list.requests[index] = list.operations[index] ? list.operations[index]->request : MPI_REQUEST_NULL;

        CALLS[list.scope](&list);
        /* Peeking at any or some requests may give the same ones for ever. */
        if (list.manner == PEEK && (list.scope == ANY || list.scope == SOME))
            continue;
        while (list.manner == PEEK ? !awaited->was_checked : awaited->is_active) {
            sched_yield();
            CALLS[list.scope](&list);
        }
        if (!has_active(&list) && one_in(&whim, 4))
            CALLS[list.scope](&list);
    }
}

void complete_all(struct operation *all, int count) {
    int first = below(&whim, count);
    int stride = one_in(&whim, 2) ? 1 : count - 1;
    for (int step = 0; step < count; step++) {
        struct operation *operation = &all[(first + step * stride) % count];
        if (operation->request != MPI_REQUEST_NULL)
            complete(operation, all, count, INT_MAX);
    }
}
