/* The calls that complete requests. Each has MPI complete them, and then settles those that the layer tracks. */
#include "compress/calls/calls.h"

#include "compress/streams/links.h"
#include "compress/streams/memory.h"

#include <stdlib.h>

/* The lists of so many requests lie on the stack. */
enum { FEW_REQUESTS = 32 };

bool has_started_a_polled_request;

struct batch {
    enum manner manner;
    int count;
    MPI_Request *handles;
    /* For each handle, its request if that is tracked, active and not yet finished. */
    struct request **requests;
    bool has_requests;
    /* Those of the program, or ours where it ignores them. */
    MPI_Status *statuses;
    bool owns_statuses;
    /* The first error that MPI does not know of, and where it is to be raised. */
    int error;
    struct communicator *failed_on;
    /* MPI has found an error too, and has raised it. */
    bool mpi_has_failed;
    /* Each status has a code in MPI_ERROR. */
    bool has_codes;
    struct request *few_requests[FEW_REQUESTS];
    MPI_Status few_statuses[FEW_REQUESTS];
};

/* Puts the stand-ins in the place of the program's handles. */
static void open_batch(struct batch *batch, enum manner manner, int count, MPI_Request handles[]) {
    batch->manner = manner;
    batch->count = handles ? count : 0;
    batch->handles = handles;
    batch->requests = count > FEW_REQUESTS ? new_record(count * sizeof *batch->requests) : batch->few_requests;
    batch->has_requests = false;
    batch->owns_statuses = false;
    batch->error = MPI_SUCCESS;
    batch->mpi_has_failed = false;
    batch->has_codes = false;
    for (int index = 0; index < batch->count; index++) {
        struct request *request = request_of(handles[index]);
        batch->requests[index] = NULL;
        if (!request || !request->is_active)
            continue;
        batch->requests[index] = request;
        batch->has_requests = true;
        request->is_listed = true;
        if (request->stand_in != MPI_REQUEST_NULL)
            handles[index] = request->stand_in;
    }
    links_sender_is_back();
}

static MPI_Status *statuses_for(struct batch *batch, int count, MPI_Status *given, bool are_ignored) {
    batch->statuses = given;
    if (!are_ignored || !batch->has_requests)
        return given;
    batch->owns_statuses = count > FEW_REQUESTS;
    batch->statuses = batch->owns_statuses ? new_record(count * sizeof(MPI_Status)) : batch->few_statuses;
    for (int index = 0; index < count; index++)
        batch->statuses[index] = (MPI_Status){0};
    return batch->statuses;
}

/* Gives the program its own handle back, and finishes the request if MPI is done with it. */
static void hand_back(struct batch *batch, int index, bool is_complete) {
    struct request *request = batch->requests[index];
    batch->requests[index] = NULL;
    request->is_listed = false;
    bool is_gone = batch->handles[index] == MPI_REQUEST_NULL;
    if (request->stand_in != MPI_REQUEST_NULL) {
        batch->handles[index] = request->handle;
        if (is_gone)
            request_finish(request, false);
    } else if (is_gone || (is_complete && request->is_persistent)) {
        request_finish(request, is_gone);
    }
}

/* For a request that MPI reports as complete. Returns the error that MPI does not know of. */
static int settle(struct batch *batch, int index, MPI_Status *status, bool has_failed) {
    if (index < 0 || index >= batch->count || !batch->requests[index])
        return MPI_SUCCESS;
    struct request *request = batch->requests[index];
    int error = request_settle(request, status, has_failed);
    if (batch->manner == LOOKING)
        return MPI_SUCCESS;
    if (error != MPI_SUCCESS && batch->error == MPI_SUCCESS) {
        batch->error = error;
        batch->failed_on = communicator_retain(request->communicator);
    }
    hand_back(batch, index, true);
    return error;
}

/* After an error, Open MPI also frees the other requests that have failed. */
static void close_batch(struct batch *batch) {
    for (int index = 0; batch->has_requests && index < batch->count; index++) {
        if (batch->requests[index])
            hand_back(batch, index, false);
    }
    if (batch->requests != batch->few_requests)
        free(batch->requests);
    if (batch->owns_statuses)
        free(batch->statuses);
    links_tick();
    requests_settle_freed();
}

enum reporting { OF_ONE, OF_ANY, IN_STATUSES };

/* MPICH raises the errors of a list of requests on a default, and Open MPI on the first one's communicator. */
static void raise_as_mpi(const struct batch *batch, enum reporting reporting) {
#ifndef OPEN_MPI
    if (reporting != OF_ONE) {
        raise_error(mpich_default_for_errors(), reporting == OF_ANY ? batch->error : MPI_ERR_IN_STATUS);
        return;
    }
#endif
    (void)reporting;
    raise_error(batch->failed_on, batch->error);
}

/* Returns the call's code, which is MPI's own unless only the layer has found an error. */
static int finish(struct batch *batch, int code, enum reporting reporting) {
    close_batch(batch);
    if (batch->error == MPI_SUCCESS)
        return code;
    if (code == MPI_SUCCESS && !batch->mpi_has_failed) {
        raise_as_mpi(batch, reporting);
        code = reporting == IN_STATUSES ? MPI_ERR_IN_STATUS : batch->error;
    }
    communicator_release(batch->failed_on);
    return code;
}

static bool is_in_statuses(int code) {
    int class = MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        PMPI_Error_class(code, &class);
    return class == MPI_ERR_IN_STATUS;
}

/* The call's code does not tell whether a request has failed: MPICH 5 returns MPI_SUCCESS once the program's error
 * handler has run. So statuses get this code first, to show which of them MPI sets. */
enum { UNTOUCHED = -1 };

static bool tells_of_failure(const MPI_Status *status) {
    return status->MPI_ERROR != UNTOUCHED && status->MPI_ERROR != MPI_SUCCESS;
}

/* Settles the request of one of `count` statuses. An error that only the layer finds goes into that status. */
static void settle_among(struct batch *batch, int index, int place, int count, bool has_failed) {
    int error = settle(batch, index, &batch->statuses[place], has_failed);
    if (error == MPI_SUCCESS)
        return;
    for (int other = 0; !batch->has_codes && other < count; other++)
        batch->statuses[other].MPI_ERROR = MPI_SUCCESS;
    batch->has_codes = true;
    batch->statuses[place].MPI_ERROR = error;
}

static bool should_watch(enum manner manner) {
    return manner == WAITING && !TAILQ_EMPTY(&watched_requests);
}

/* A call that does not block is one turn of the program's own polling. */
static void watch_one_turn(enum manner manner) {
    if (manner != WAITING && !TAILQ_EMPTY(&watched_requests))
        watch_on(&(struct watch){0});
}

#define IN_MPI(call)                                                                                                   \
    ({                                                                                                                 \
        completions_under_way++;                                                                                       \
        int code_of_mpi = call;                                                                                        \
        completions_under_way--;                                                                                       \
        code_of_mpi;                                                                                                   \
    })

/* These came with MPI 4.1. */
#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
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
    open_batch(&batch, manner, 1, handle);
    status = statuses_for(&batch, 1, status, status == MPI_STATUS_IGNORE);
    watch_one_turn(manner);
    struct watch watch = {0};
    int code = MPI_SUCCESS;
    bool is_over = false;
    while (!is_over && should_watch(manner) && watch_on(&watch)) {
        code = one_in_mpi(TESTING, handle, is_done, status);
        is_over = code != MPI_SUCCESS || *is_done;
    }
    if (!is_over)
        code = one_in_mpi(manner, handle, is_done, status);
    if (code != MPI_SUCCESS || *is_done)
        settle(&batch, 0, status, code != MPI_SUCCESS);
    return finish(&batch, code, OF_ONE);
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
    open_batch(&batch, manner, count, handles);
    status = statuses_for(&batch, 1, status, status == MPI_STATUS_IGNORE);
    watch_one_turn(manner);
    *index = MPI_UNDEFINED;
    struct watch watch = {0};
    int code = MPI_SUCCESS;
    bool is_over = false;
    while (!is_over && should_watch(manner) && watch_on(&watch)) {
        code = any_in_mpi(TESTING, count, handles, index, is_done, status);
        is_over = code != MPI_SUCCESS || *is_done;
    }
    if (!is_over)
        code = any_in_mpi(manner, count, handles, index, is_done, status);
    if (code != MPI_SUCCESS || *is_done)
        settle(&batch, *index, status, code != MPI_SUCCESS);
    return finish(&batch, code, OF_ANY);
}

static int some_in_mpi(enum manner manner, int count, MPI_Request handles[], int *done_count, int indices[],
                       MPI_Status statuses[]) {
    if (manner == LOOKING)
        return IN_MPI(LOOK_AT(some, count, handles, done_count, indices, statuses));
    if (manner == TESTING)
        return IN_MPI(REAL(Testsome)(count, handles, done_count, indices, statuses));
    return IN_MPI(REAL(Waitsome)(count, handles, done_count, indices, statuses));
}

/* MPI sets the code in all the statuses that it returns, or in none. */
static void settle_some(struct batch *batch, int done_count, const int indices[], int earlier_error) {
    batch->has_codes = batch->statuses[0].MPI_ERROR != UNTOUCHED;
    if (!batch->has_codes)
        batch->statuses[0].MPI_ERROR = earlier_error;
    for (int place = 0; place < done_count; place++) {
        bool has_failed = batch->has_codes && tells_of_failure(&batch->statuses[place]);
        batch->mpi_has_failed |= has_failed;
        settle_among(batch, indices[place], place, done_count, has_failed);
    }
}

int complete_some(enum manner manner, int count, MPI_Request handles[], int *done_count, int indices[],
                  MPI_Status statuses[]) {
    struct batch batch;
    open_batch(&batch, manner, count, handles);
    statuses = statuses_for(&batch, count, statuses, statuses == MPI_STATUSES_IGNORE);
    int earlier_error = MPI_SUCCESS;
    if (batch.has_requests) {
        earlier_error = statuses[0].MPI_ERROR;
        statuses[0].MPI_ERROR = UNTOUCHED;
    }
    *done_count = 0;
    watch_one_turn(manner);
    struct watch watch = {0};
    int code = MPI_SUCCESS;
    bool is_over = false;
    while (!is_over && should_watch(manner) && watch_on(&watch)) {
        code = some_in_mpi(TESTING, count, handles, done_count, indices, statuses);
        is_over = code != MPI_SUCCESS || *done_count;
    }
    if (!is_over)
        code = some_in_mpi(manner, count, handles, done_count, indices, statuses);
    if (batch.has_requests)
        settle_some(&batch, *done_count, indices, earlier_error);
    return finish(&batch, code, IN_STATUSES);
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

static void settle_all(struct batch *batch, int code, bool are_all_done, const int earlier_errors[]) {
    for (int index = 0; index < batch->count; index++)
        batch->mpi_has_failed |= tells_of_failure(&batch->statuses[index]);
    batch->has_codes = batch->mpi_has_failed || is_in_statuses(code);
    for (int index = 0; index < batch->count; index++) {
        MPI_Status *status = &batch->statuses[index];
        bool is_complete = status->MPI_ERROR != MPI_ERR_PENDING;
        bool has_failed = tells_of_failure(status);
        if (status->MPI_ERROR == UNTOUCHED) {
            is_complete = are_all_done || batch->handles[index] == MPI_REQUEST_NULL;
            status->MPI_ERROR = earlier_errors[index];
        }
        if (is_complete)
            settle_among(batch, index, index, batch->count, has_failed);
    }
}

static int complete_all_tracked(struct batch *batch, int *is_done) {
    int few_errors[FEW_REQUESTS];
    int *earlier_errors = batch->count > FEW_REQUESTS ? new_record(batch->count * sizeof(int)) : few_errors;
    for (int index = 0; index < batch->count; index++) {
        earlier_errors[index] = batch->statuses[index].MPI_ERROR;
        batch->statuses[index].MPI_ERROR = UNTOUCHED;
    }
    int code = all_in_mpi(batch->manner, batch->count, batch->handles, is_done, batch->statuses);
    settle_all(batch, code, code == MPI_SUCCESS && *is_done, earlier_errors);
    if (earlier_errors != few_errors)
        free(earlier_errors);
    return code;
}

int complete_all(enum manner manner, int count, MPI_Request handles[], int *is_done, MPI_Status statuses[]) {
    struct batch batch;
    open_batch(&batch, manner, count, handles);
    statuses = statuses_for(&batch, count, statuses, statuses == MPI_STATUSES_IGNORE);
    watch_one_turn(manner);
    if (should_watch(manner))
        watch_all(&batch);
    if (batch.has_requests)
        return finish(&batch, complete_all_tracked(&batch, is_done), IN_STATUSES);
    return finish(&batch, all_in_mpi(manner, count, handles, is_done, statuses), IN_STATUSES);
}
