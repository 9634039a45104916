/* The point-to-point functions that front/ hands over, with MPI's own parameters.
 *
 * A call with a null pointer or communicator where one is needed goes to MPI, which reports it.
 */
#include "compress/calls/calls.h"

#include "mpi/signatures.h"

// clang-format off

#define OUTGOING (struct envelope){buffer_of(out, out_count, out_type), destination, out_tag}
#define INCOMING (struct envelope){buffer_of(in, in_count, in_type), source, in_tag}
#define REPLACED (struct envelope){buffer_of(out, out_count, out_type), source, in_tag}

#define ENTRY(Symbol, SIGNATURE, FORM, call)                                                                           \
    EXPORTED int hpcsift_##Symbol(SIGNATURE(AS_PARAMETER) FORM(AS_PARAMETER)) {                                        \
        return call;                                                                                                   \
    }

#define SENDS(_c, Send, Isend, mode)                                                                                   \
    ENTRY(Send##_c,        SEND, BLOCKING,   send_blocking(mode, OUTGOING, comm))                                      \
    ENTRY(Isend##_c,       SEND, IMMEDIATE,  send_immediate(mode, OUTGOING, comm, request))                            \
    ENTRY(Send##_init##_c, SEND, PERSISTENT, send_init(mode, OUTGOING, comm, request))

#ifdef HAS_ISENDRECV
#define IMMEDIATE_EXCHANGES(_c)                                                                                        \
    ENTRY(Isendrecv##_c,         EXCHANGE, IMMEDIATE, exchange_immediate(OUTGOING, INCOMING, false, comm, request))    \
    ENTRY(Isendrecv_replace##_c, REPLACE,  IMMEDIATE, exchange_immediate(OUTGOING, REPLACED, true, comm, request))
#else
#define IMMEDIATE_EXCHANGES(_c)
#endif

#define CALLS_WITH_COUNTS(_c)                                                                                          \
    SENDS(_c, Send,  Isend,  SEND_STANDARD)                                                                            \
    SENDS(_c, Bsend, Ibsend, SEND_BUFFERED)                                                                            \
    SENDS(_c, Ssend, Issend, SEND_SYNCHRONOUS)                                                                         \
    SENDS(_c, Rsend, Irsend, SEND_READY)                                                                               \
    ENTRY(Recv##_c,      RECEIVE, BLOCKING_STATUS, receive_blocking(INCOMING, comm, status))                           \
    ENTRY(Irecv##_c,     RECEIVE, IMMEDIATE,       receive_immediate(INCOMING, comm, request))                         \
    ENTRY(Recv_init##_c, RECEIVE, PERSISTENT,      receive_init(INCOMING, comm, request))                              \
    ENTRY(Mrecv##_c,  MATCHED_RECEIVE, BLOCKING_STATUS,                                                                \
          receive_matched(buffer_of(in, in_count, in_type), message, status))                                          \
    ENTRY(Imrecv##_c, MATCHED_RECEIVE, IMMEDIATE,                                                                      \
          receive_matched_immediate(buffer_of(in, in_count, in_type), message, request))                               \
    ENTRY(Sendrecv##_c,         EXCHANGE, BLOCKING_STATUS, exchange_blocking(OUTGOING, INCOMING, false, comm, status)) \
    ENTRY(Sendrecv_replace##_c, REPLACE,  BLOCKING_STATUS, exchange_blocking(OUTGOING, REPLACED, true, comm, status))  \
    IMMEDIATE_EXCHANGES(_c)

#define COUNT int
CALLS_WITH_COUNTS()
#undef COUNT

#if MPI_VERSION >= 4
#define COUNT MPI_Count
CALLS_WITH_COUNTS(_c)
#endif

#define CHECKED_ENTRY(Symbol, SIGNATURE, FORM, is_valid, call)                                                         \
    ENTRY(Symbol, SIGNATURE, FORM, is_valid ? call : REAL(Symbol)(SIGNATURE(AS_ARGUMENT) FORM(AS_ARGUMENT)))

#define HAS_SOURCE (source != MPI_PROC_NULL && comm && comm != MPI_COMM_NULL)

CHECKED_ENTRY(Probe,   PROBE,   BLOCKING_STATUS, HAS_SOURCE, probe(source, in_tag, comm, NULL, NULL, status))
CHECKED_ENTRY(Iprobe,  IPROBE,  BLOCKING_STATUS, HAS_SOURCE && flag, probe(source, in_tag, comm, flag, NULL, status))
CHECKED_ENTRY(Mprobe,  MPROBE,  BLOCKING_STATUS, HAS_SOURCE && message,
              probe(source, in_tag, comm, NULL, message, status))
CHECKED_ENTRY(Improbe, IMPROBE, BLOCKING_STATUS, HAS_SOURCE && flag && message,
              probe(source, in_tag, comm, flag, message, status))

CHECKED_ENTRY(Wait,     WAIT,     BLOCKING_STATUS, request, wait_for(request, status))
CHECKED_ENTRY(Test,     TEST,     BLOCKING_STATUS, request && flag, complete_one(TESTING, request, flag, status))
CHECKED_ENTRY(Waitany,  WAIT_ANY, BLOCKING_STATUS, index,
              complete_any(WAITING, request_count, requests, index, &(int){0}, status))
CHECKED_ENTRY(Testany,  TEST_ANY, BLOCKING_STATUS, index && flag,
              complete_any(TESTING, request_count, requests, index, flag, status))
CHECKED_ENTRY(Waitall,  WAIT_ALL, BLOCKING, requests, complete_all(WAITING, request_count, requests, &(int){0}, statuses))
CHECKED_ENTRY(Testall,  TEST_ALL, BLOCKING, flag, complete_all(TESTING, request_count, requests, flag, statuses))
CHECKED_ENTRY(Waitsome, COMPLETE_SOME, BLOCKING, done,
              complete_some(WAITING, request_count, requests, done, indices, statuses))
CHECKED_ENTRY(Testsome, COMPLETE_SOME, BLOCKING, done,
              complete_some(TESTING, request_count, requests, done, indices, statuses))

// clang-format on

EXPORTED int hpcsift_Request_get_status(MPI_Request request, int *flag, MPI_Status *status) {
    if (!flag)
        return REAL(Request_get_status)(request, flag, status);
    return complete_one(LOOKING, &request, flag, status);
}

#ifdef HAS_STATUS_LISTS

EXPORTED int hpcsift_Request_get_status_any(int count, MPI_Request requests[], int *index, int *flag,
                                            MPI_Status *status) {
    return complete_any(LOOKING, count, requests, index, flag, status);
}

EXPORTED int hpcsift_Request_get_status_all(int count, MPI_Request requests[], int *flag, MPI_Status statuses[]) {
    return complete_all(LOOKING, count, requests, flag, statuses);
}

EXPORTED int hpcsift_Request_get_status_some(int count, MPI_Request requests[], int *done, int indices[],
                                             MPI_Status statuses[]) {
    return complete_some(LOOKING, count, requests, done, indices, statuses);
}

#endif

EXPORTED int hpcsift_Start(MPI_Request *handle) {
    struct request *request = handle ? request_of(*handle) : NULL;
    /* MPICH 5 lets a program start a request again that it has only seen to be complete. */
    if (request && request->is_persistent && request->is_settled && request->stand_in == MPI_REQUEST_NULL)
        request_finish(request, false);
    if (!request || request->is_active)
        return REAL(Start)(handle);
    request->is_active = true;
    int code = request->is_receive ? receive_start(request) : send_start(request);
    *handle = request->handle;
    if (code != MPI_SUCCESS)
        request_finish(request, false);
    return code;
}

EXPORTED int hpcsift_Startall(int count, MPI_Request handles[]) {
    bool is_any_tracked = false;
    for (int index = 0; handles && index < count; index++)
        is_any_tracked |= request_of(handles[index]) != NULL;
    if (!is_any_tracked)
        return REAL(Startall)(count, handles);
    int code = MPI_SUCCESS;
    for (int index = 0; index < count && code == MPI_SUCCESS; index++)
        code = hpcsift_Start(&handles[index]);
    return code;
}

EXPORTED int hpcsift_Request_free(MPI_Request *handle) {
    return request_free(handle);
}

EXPORTED int hpcsift_Cancel(MPI_Request *handle) {
    return request_cancel(handle);
}

EXPORTED int hpcsift_Type_free(MPI_Datatype *type) {
    return type_free(type);
}

EXPORTED int hpcsift_Comm_free(MPI_Comm *comm) {
    int code = communicator_free(comm, REAL(Comm_free));
    requests_settle_freed();
    return code;
}

EXPORTED int hpcsift_Comm_disconnect(MPI_Comm *comm) {
    int code = communicator_free(comm, REAL(Comm_disconnect));
    requests_settle_freed();
    return code;
}
