/* The program's requests that need something when they complete. The handles stay MPI's own. */
#pragma once
#include "compress/objects/arrivals.h"

#include "base/table.h"
#include "compress/objects/communicators.h"
#include "compress/streams/frames.h"

enum send_mode { SEND_STANDARD, SEND_BUFFERED, SEND_SYNCHRONOUS, SEND_READY };

/* One side of a message. The rank and tag of a receive may be wildcards. */
struct envelope {
    struct buffer buffer;
    int rank;
    int tag;
};

struct request {
    MPI_Request handle;
    struct communicator *communicator;
    /* Of the receive, or else of the send. */
    struct envelope envelope;
    enum send_mode mode;
    bool is_receive;
    bool is_persistent;
    bool is_active;
    /* It is of an MPI_Isendrecv. */
    bool is_exchange;
    /* The buffer's type is a derived one of the program's, or our copy of one that it has freed. */
    bool borrows_type;
    bool owns_type;

    /* This start of a persistent request runs as another request, which MPI gets in its place. */
    MPI_Request stand_in;
    /* What is being sent. */
    struct frame frame;
    struct block copy;
    /* The buffer holds its message, and `outcome` says what the program is told. */
    bool is_settled;
    struct outcome outcome;
    /* Its message may be a marked one, and has not been seen to arrive. */
    bool is_watched;
    double posted_at_s;

    /* A call under way is completing it. MPI may give its handle to another, if a callback makes one meanwhile. */
    bool is_listed;

    struct link link;
    LIST_ENTRY(request) among_borrowers;
    TAILQ_ENTRY(request) among_freed;
    TAILQ_ENTRY(request) among_watched;
};

TAILQ_HEAD(request_queue, request);
/* In the order of their starts. */
extern struct request_queue watched_requests;

/* The handle must be one that no other request has. MPI may share one among sends that are complete. */
struct request *request_track(MPI_Request handle, struct communicator *communicator, struct envelope envelope);
struct request *request_of(MPI_Request handle);
/* The one that MPI works on. */
MPI_Request *request_in_mpi(struct request *request);
/* Makes a request that is complete already, for a message that the layer has delivered itself. */
MPI_Request new_complete_request(void);

/* Starts a persistent request as it is. */
int request_start_in_mpi(struct request *request);
/* Whether such a receive may get a marked message. */
bool is_worth_watching(struct envelope in);
/* For a receive that has just been started. */
void request_watch(struct request *request);
/* The same for one that may have got a probed message at once, in which case `outcome` has its status. */
void request_begin(struct request *request, struct outcome outcome);
/* Tells the link's timing that MPI has completed it. */
void request_arrived(struct request *request, const MPI_Status *status);
/* For a request that MPI has completed: expands its message, and corrects the status. It may be called again. Returns
 * the error that is still to be raised. */
int request_settle(struct request *request, MPI_Status *status, bool has_failed);
/* For a request that MPI has completed and, if `is_gone`, freed. */
void request_finish(struct request *request, bool is_gone);

/* Completes those that the program has freed while they were active, as far as MPI has. */
void requests_settle_freed(void);
void requests_close(void);

int request_free(MPI_Request *handle);
int request_cancel(MPI_Request *handle);
int type_free(MPI_Datatype *type);
