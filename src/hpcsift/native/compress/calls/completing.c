/* The calls that complete requests. Each has MPI complete them, and then settles those that the layer tracks. */
#include "compress/calls/batch.h"

#include "compress/links/links.h"
#include "compress/streams/memory.h"

#include <stdlib.h>

bool has_started_a_polled_request;

static bool should_watch(enum manner manner) {
    return manner == WAITING && !TAILQ_EMPTY(&watched_requests);
}

/* A call that does not block is one turn of the program's own polling. */
static void watch_one_turn(enum manner manner) {
    if (manner != WAITING && !TAILQ_EMPTY(&watched_requests))
        watch_on(&(struct watch){0});
}

/* The manner of the next call to MPI. A wait is made of tests for as long as the link is watched. */
static enum manner next_step(enum manner manner, struct watch *watch) {
    watch_one_turn(manner);
    if (should_watch(manner) && watch_on(watch))
        return TESTING;
    return manner;
}

#define IN_MPI(call)                                                                                                   \
    ({                                                                                                                 \
        completions_under_way++;                                                                                       \
        int code_of_mpi = call;                                                                                        \
        completions_under_way--;                                                                                       \
        code_of_mpi;                                                                                                   \
    })

#ifdef HAS_STATUS_LISTS
#define LOOK_AT(which, ...) REAL(Request_get_status_##which)(__VA_ARGS__)
#else
#define LOOK_AT(which, ...) MPI_ERR_OTHER
#endif

static int one_in_mpi(enum manner manner, MPI_Request *handle, int *is_done, MPI_Status *status) {
    if (manner == LOOKING)
        return IN_MPI(REAL(Request_get_status)(*handle, is_done, status));
    if (manner == TESTING)
        return IN_MPI(REAL(Test)(handle, is_done, status));
    *is_done = true;
    return IN_MPI(REAL(Wait)(handle, status));
}

int complete_one(enum manner manner, MPI_Request *handle, int *is_done, MPI_Status *status) {
    struct batch batch;
    batch_open(&batch, manner, 1, handle);
    status = batch_statuses(&batch, 1, status, status == MPI_STATUS_IGNORE);
    struct watch watch = {0};
    enum manner step;
    int code;
    do {
        step = next_step(manner, &watch);
        code = one_in_mpi(step, handle, is_done, status);
    } while (step != manner && code == MPI_SUCCESS && !*is_done);
    if (code != MPI_SUCCESS || *is_done)
        batch_settle(&batch, 0, status, code != MPI_SUCCESS);
    return batch_finish(&batch, code, OF_ONE);
}

int wait_for(MPI_Request *handle, MPI_Status *status) {
    int is_done;
    return complete_one(WAITING, handle, &is_done, status);
}

static int any_in_mpi(enum manner manner, int count, MPI_Request handles[], int *index, int *is_done,
                      MPI_Status *status) {
    if (manner == LOOKING)
        return IN_MPI(LOOK_AT(any, count, handles, index, is_done, status));
    if (manner == TESTING)
        return IN_MPI(REAL(Testany)(count, handles, index, is_done, status));
    *is_done = true;
    return IN_MPI(REAL(Waitany)(count, handles, index, status));
}

int complete_any(enum manner manner, int count, MPI_Request handles[], int *index, int *is_done, MPI_Status *status) {
    struct batch batch;
    batch_open(&batch, manner, count, handles);
    status = batch_statuses(&batch, 1, status, status == MPI_STATUS_IGNORE);
    *index = MPI_UNDEFINED;
    struct watch watch = {0};
    enum manner step;
    int code;
    do {
        step = next_step(manner, &watch);
        code = any_in_mpi(step, count, handles, index, is_done, status);
    } while (step != manner && code == MPI_SUCCESS && !*is_done);
    if (code != MPI_SUCCESS || *is_done)
        batch_settle(&batch, *index, status, code != MPI_SUCCESS);
    return batch_finish(&batch, code, OF_ANY);
}

static int some_in_mpi(enum manner manner, int count, MPI_Request handles[], int *done_count, int indices[],
                       MPI_Status statuses[]) {
    if (manner == LOOKING)
        return IN_MPI(LOOK_AT(some, count, handles, done_count, indices, statuses));
    if (manner == TESTING)
        return IN_MPI(REAL(Testsome)(count, handles, done_count, indices, statuses));
    return IN_MPI(REAL(Waitsome)(count, handles, done_count, indices, statuses));
}

int complete_some(enum manner manner, int count, MPI_Request handles[], int *done_count, int indices[],
                  MPI_Status statuses[]) {
    struct batch batch;
    batch_open(&batch, manner, count, handles);
    statuses = batch_statuses(&batch, count, statuses, statuses == MPI_STATUSES_IGNORE);
    int earlier_error = MPI_SUCCESS;
    if (batch.has_requests) {
        earlier_error = statuses[0].MPI_ERROR;
        statuses[0].MPI_ERROR = UNTOUCHED;
    }
    *done_count = 0;
    struct watch watch = {0};
    enum manner step;
    int code;
    do {
        step = next_step(manner, &watch);
        code = some_in_mpi(step, count, handles, done_count, indices, statuses);
    } while (step != manner && code == MPI_SUCCESS && !*done_count);
    if (batch.has_requests)
        batch_settle_some(&batch, *done_count, indices, earlier_error);
    return batch_finish(&batch, code, IN_STATUSES);
}

/* MPICH advances a request for a file only while the program tests or waits for it, and a peer may be waiting too. */
static bool may_stand_still(const struct batch *batch) {
    for (int index = 0; has_started_a_polled_request && index < batch->count; index++) {
        if (!batch->requests[index] && batch->handles[index] != MPI_REQUEST_NULL)
            return true;
    }
    return false;
}

/* MPI_Testall and MPI_Waitall differ after an error, so here the receives are only looked at. */
static void watch_all(const struct batch *batch) {
    if (may_stand_still(batch))
        return;
    struct watch watch = {0};
    for (int index = 0; index < batch->count; index++) {
        struct request *request = batch->requests[index];
        while (request && request->is_watched && watch_on(&watch))
            has_arrived(request);
        if (request && request->is_watched)
            break;
    }
    links_tick();
}

static int all_in_mpi(enum manner manner, int count, MPI_Request handles[], int *is_done, MPI_Status statuses[]) {
    if (manner == LOOKING)
        return IN_MPI(LOOK_AT(all, count, handles, is_done, statuses));
    if (manner == TESTING)
        return IN_MPI(REAL(Testall)(count, handles, is_done, statuses));
    *is_done = true;
    return IN_MPI(REAL(Waitall)(count, handles, statuses));
}

static int complete_all_tracked(struct batch *batch, int *is_done) {
    int few_errors[FEW_REQUESTS];
    int *earlier_errors = batch->count > FEW_REQUESTS ? new_record(batch->count * sizeof(int)) : few_errors;
    for (int index = 0; index < batch->count; index++) {
        earlier_errors[index] = batch->statuses[index].MPI_ERROR;
        batch->statuses[index].MPI_ERROR = UNTOUCHED;
    }
    int code = all_in_mpi(batch->manner, batch->count, batch->handles, is_done, batch->statuses);
    batch_settle_all(batch, code, code == MPI_SUCCESS && *is_done, earlier_errors);
    if (earlier_errors != few_errors)
        free(earlier_errors);
    return code;
}

int complete_all(enum manner manner, int count, MPI_Request handles[], int *is_done, MPI_Status statuses[]) {
    struct batch batch;
    batch_open(&batch, manner, count, handles);
    statuses = batch_statuses(&batch, count, statuses, statuses == MPI_STATUSES_IGNORE);
    watch_one_turn(manner);
    if (should_watch(manner))
        watch_all(&batch);
    if (batch.has_requests)
        return batch_finish(&batch, complete_all_tracked(&batch, is_done), IN_STATUSES);
    return batch_finish(&batch, all_in_mpi(manner, count, handles, is_done, statuses), IN_STATUSES);
}
