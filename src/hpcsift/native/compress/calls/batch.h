/* The list of requests of one completing call, from before MPI gets it until the program gets it back. */
#pragma once
#include "compress/calls/calls.h"

/* The lists of so many requests lie on the stack. */
enum { FEW_REQUESTS = 32 };

/* The call's code does not tell whether a request has failed: MPICH 5 returns MPI_SUCCESS once the program's error
 * handler has run. So statuses get this code first, to show which of them MPI sets. */
enum { UNTOUCHED = -1 };

/* How a call tells of an error. */
enum reporting { OF_ONE, OF_ANY, IN_STATUSES };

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
void batch_open(struct batch *batch, enum manner manner, int count, MPI_Request handles[]);
/* The statuses to give to MPI. */
MPI_Status *batch_statuses(struct batch *batch, int count, MPI_Status *given, bool are_ignored);
/* For a request that MPI reports as complete. Returns the error that MPI does not know of. */
int batch_settle(struct batch *batch, int index, MPI_Status *status, bool has_failed);
/* Returns the call's code, which is MPI's own unless only the layer has found an error. */
int batch_finish(struct batch *batch, int code, enum reporting reporting);
/* These two follow a call whose first status, or all of them, were made UNTOUCHED. */
void batch_settle_some(struct batch *batch, int done_count, const int indices[], int earlier_error);
void batch_settle_all(struct batch *batch, int code, bool are_all_done, const int earlier_errors[]);
