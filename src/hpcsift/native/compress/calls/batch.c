#include "compress/calls/batch.h"

#include "compress/links/links.h"
#include "compress/streams/memory.h"

#include <stdlib.h>

void batch_open(struct batch *batch, enum manner manner, int count, MPI_Request handles[]) {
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

MPI_Status *batch_statuses(struct batch *batch, int count, MPI_Status *given, bool are_ignored) {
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

int batch_settle(struct batch *batch, int index, MPI_Status *status, bool has_failed) {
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

int batch_finish(struct batch *batch, int code, enum reporting reporting) {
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

static bool tells_of_failure(const MPI_Status *status) {
    return status->MPI_ERROR != UNTOUCHED && status->MPI_ERROR != MPI_SUCCESS;
}

/* Settles the request of one of `count` statuses. An error that only the layer finds goes into that status. */
static void settle_among(struct batch *batch, int index, int place, int count, bool has_failed) {
    int error = batch_settle(batch, index, &batch->statuses[place], has_failed);
    if (error == MPI_SUCCESS)
        return;
    for (int other = 0; !batch->has_codes && other < count; other++)
        batch->statuses[other].MPI_ERROR = MPI_SUCCESS;
    batch->has_codes = true;
    batch->statuses[place].MPI_ERROR = error;
}

/* MPI sets the code in all the statuses that it returns, or in none. */
void batch_settle_some(struct batch *batch, int done_count, const int indices[], int earlier_error) {
    batch->has_codes = batch->statuses[0].MPI_ERROR != UNTOUCHED;
    if (!batch->has_codes)
        batch->statuses[0].MPI_ERROR = earlier_error;
    for (int place = 0; place < done_count; place++) {
        bool has_failed = batch->has_codes && tells_of_failure(&batch->statuses[place]);
        batch->mpi_has_failed |= has_failed;
        settle_among(batch, indices[place], place, done_count, has_failed);
    }
}

void batch_settle_all(struct batch *batch, int code, bool are_all_done, const int earlier_errors[]) {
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
