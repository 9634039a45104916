/* The functions that the program calls in place of MPI's own. */
#include "recorder.h"

#define LIST(...) __VA_ARGS__
#define JOIN(prefix, name, suffix) JOINED(prefix, name, suffix)
#define JOINED(prefix, name, suffix) prefix##name##suffix

/* A call that sends. It is noted before it is made, as it may overwrite its buffer, or never return. */
#define SENDING(name, parameters, arguments, persistent, request, noting)                                              \
    int JOIN(MPI_, name, SUFFIX) parameters {                                                                          \
        struct call state, *call = &state;                                                                             \
        if (!recording) return JOIN(PMPI_, name, SUFFIX) arguments;                                                    \
        call_begin(call, "MPI_" #name, __builtin_return_address(0), comm, persistent);                                 \
        if (call->peers) noting;                                                                                       \
        int code = JOIN(PMPI_, name, SUFFIX) arguments;                                                                \
        call_end(call, code, request);                                                                                 \
        return code;                                                                                                   \
    }

/* Any other call in which a rank may wait. The time outside all these calls is the rank's computation. */
#define TIMED(name, parameters, arguments, noting)                                                                     \
    int JOIN(MPI_, name, SUFFIX) parameters {                                                                          \
        if (!recording) return JOIN(PMPI_, name, SUFFIX) arguments;                                                    \
        uint64_t entered_ns = journal_clock();                                                                         \
        noting;                                                                                                        \
        int code = JOIN(PMPI_, name, SUFFIX) arguments;                                                                \
        journal_leave(entered_ns);                                                                                     \
        return code;                                                                                                   \
    }

#define BLOCKING(name, parameters, arguments, noting) SENDING(name, parameters, arguments, false, NULL, noting)
#define REQUESTED(name, parameters, arguments, persistent, noting)                                                     \
    SENDING(name, (LIST parameters, MPI_Request *request), (LIST arguments, request), persistent, request, noting)

/* Open MPI 5 has the new calls of MPI 4, without its large counts. */
#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define SINCE_MPI_4(...) __VA_ARGS__
#else
#define SINCE_MPI_4(...)
#endif

#if MPI_VERSION >= 4
#define SUFFIX _c
#define COUNT MPI_Count
#define OFFSET MPI_Aint
#include "counted.h"
#undef SUFFIX
#undef COUNT
#undef OFFSET
#endif

#define SUFFIX
#define COUNT int
#define OFFSET int
#include "counted.h"

SINCE_MPI_4(REQUESTED(Psend_init,
                      (const void *buffer, int parts, MPI_Count count, MPI_Datatype type, int rank, int tag,
                       MPI_Comm comm, MPI_Info info),
                      (buffer, parts, count, type, rank, tag, comm, info), true,
                      (call->unfilled = true, call_send(call, buffer, parts * count, type, rank))))

TIMED(Start, (MPI_Request *request), (request), requests_start(1, request, entered_ns))
TIMED(Startall, (int count, MPI_Request requests[]), (count, requests), requests_start(count, requests, entered_ns))
TIMED(Request_free, (MPI_Request *request), (request), if (request) request_forget(*request))

TIMED(Barrier, (MPI_Comm comm), (comm), )
TIMED(Win_fence, (int assertion, MPI_Win window), (assertion, window), )
TIMED(Probe, (int rank, int tag, MPI_Comm comm, MPI_Status *status), (rank, tag, comm, status), )
TIMED(Iprobe, (int rank, int tag, MPI_Comm comm, int *flag, MPI_Status *status), (rank, tag, comm, flag, status), )
TIMED(Mprobe, (int rank, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status),
      (rank, tag, comm, message, status), )
TIMED(Improbe, (int rank, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status),
      (rank, tag, comm, flag, message, status), )
TIMED(Wait, (MPI_Request *request, MPI_Status *status), (request, status), )
TIMED(Waitall, (int count, MPI_Request requests[], MPI_Status *statuses), (count, requests, statuses), )
TIMED(Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status), (count, requests, index, status), )
TIMED(Waitsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
      (count, requests, done, indices, statuses), )
TIMED(Test, (MPI_Request *request, int *flag, MPI_Status *status), (request, flag, status), )
TIMED(Testall, (int count, MPI_Request requests[], int *flag, MPI_Status *statuses),
      (count, requests, flag, statuses), )
TIMED(Testany, (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
      (count, requests, index, flag, status), )
TIMED(Testsome, (int count, MPI_Request requests[], int *done, int indices[], MPI_Status *statuses),
      (count, requests, done, indices, statuses), )

int MPI_Init(int *count, char ***arguments) {
    refuse_a_second_mpi();
    int code = PMPI_Init(count, arguments);
    if (code == MPI_SUCCESS) journal_open();
    return code;
}

int MPI_Init_thread(int *count, char ***arguments, int required, int *provided) {
    refuse_a_second_mpi();
    int code = PMPI_Init_thread(count, arguments, required, provided);
    if (code == MPI_SUCCESS) journal_open();
    return code;
}

int MPI_Finalize(void) {
    journal_close();
    return PMPI_Finalize();
}
