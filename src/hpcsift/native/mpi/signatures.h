/* The parameters of the calls in calls.h. This header needs no mpi.h.
 *
 * A signature is a list of P(type, name), and the user chooses what P makes of each: a declaration, an argument, or a
 * plain word in a library that knows no MPI types. A call takes the parameters of its signature, followed by those of
 * its form. In Fortran it takes one more, the error code.
 *
 * COUNT and OFFSET are int, and in the variants for large counts MPI_Count and MPI_Aint. A user that keeps the types
 * defines both. Calls that move their data alike share a signature, and no others do, so a library can tell from the
 * signature's name what a call does. `out` is the send buffer and `in` the receive buffer.
 */
#pragma once

#define AS_PARAMETER(type, name) type name
#define AS_ARGUMENT(type, name) name

// clang-format off

/* Forms. */
#define BLOCKING(P)
#define BLOCKING_STATUS(P)  , P(MPI_Status *, status)
#define IMMEDIATE(P)        , P(MPI_Request *, request)
#define PERSISTENT(P)       , P(MPI_Request *, request)
#define PERSISTENT_INFO(P)  , P(MPI_Info, info), P(MPI_Request *, request)

/* Pieces of signatures. */
#define OUT(P)              P(const void *, out)
#define OUT_AND_IN(P)       P(void *, out)
#define IN(P)               P(void *, in)
#define ITEMS(P, of)        P(COUNT, of##_count), P(MPI_Datatype, of##_type)
#define VARYING(P, of)      P(const COUNT *, of##_counts), P(const OFFSET *, of##_offsets), P(MPI_Datatype, of##_type)
#define TYPED(P, of, bytes) P(const COUNT *, of##_counts), P(const bytes *, of##_offsets), \
                            P(const MPI_Datatype *, of##_types)
#define DESTINATION(P)      P(int, destination), P(int, out_tag)
#define SOURCE(P)           P(int, source), P(int, in_tag)
#define COMM(P)             P(MPI_Comm, comm)
#define ROOTED(P)           P(int, root), COMM(P)
#define REDUCTION(P)        OUT(P), IN(P), ITEMS(P, out), P(MPI_Op, op)
#define TARGET(P)           P(int, target), P(MPI_Aint, target_offset), ITEMS(P, target)
#define REQUESTS(P)         P(int, request_count), P(MPI_Request *, requests)

/* Point to point. */
#define SEND(P)             OUT(P), ITEMS(P, out), DESTINATION(P), COMM(P)
#define PARTITIONED_SEND(P) OUT(P), P(int, partitions), P(MPI_Count, out_count), P(MPI_Datatype, out_type), \
                            DESTINATION(P), COMM(P)
#define EXCHANGE(P)         OUT(P), ITEMS(P, out), DESTINATION(P), IN(P), ITEMS(P, in), SOURCE(P), COMM(P)
#define REPLACE(P)          OUT_AND_IN(P), ITEMS(P, out), DESTINATION(P), SOURCE(P), COMM(P)
#define RECEIVE(P)          IN(P), ITEMS(P, in), SOURCE(P), COMM(P)
#define MATCHED_RECEIVE(P)  IN(P), ITEMS(P, in), P(MPI_Message *, message)
#define PROBE(P)            SOURCE(P), COMM(P)
#define IPROBE(P)           PROBE(P), P(int *, flag)
#define MPROBE(P)           PROBE(P), P(MPI_Message *, message)
#define IMPROBE(P)          IPROBE(P), P(MPI_Message *, message)

/* Requests. */
#define START(P)            P(MPI_Request *, request)
#define START_ALL(P)        REQUESTS(P)
#define FREE_REQUEST(P)     P(MPI_Request *, request)
#define WAIT(P)             P(MPI_Request *, request)
#define WAIT_ALL(P)         REQUESTS(P), P(MPI_Status *, statuses)
#define WAIT_ANY(P)         REQUESTS(P), P(int *, index)
#define TEST(P)             WAIT(P), P(int *, flag)
#define TEST_ALL(P)         REQUESTS(P), P(int *, flag), P(MPI_Status *, statuses)
#define TEST_ANY(P)         WAIT_ANY(P), P(int *, flag)
#define COMPLETE_SOME(P)    REQUESTS(P), P(int *, done), P(int *, indices), P(MPI_Status *, statuses)

/* Collectives. */
#define BARRIER(P)              COMM(P)
#define BCAST(P)                OUT_AND_IN(P), ITEMS(P, out), ROOTED(P)
#define SCATTER(P)              OUT(P), ITEMS(P, out), IN(P), ITEMS(P, in), ROOTED(P)
#define SCATTERV(P)             OUT(P), VARYING(P, out), IN(P), ITEMS(P, in), ROOTED(P)
#define GATHER(P)               OUT(P), ITEMS(P, out), IN(P), ITEMS(P, in), ROOTED(P)
#define GATHERV(P)              OUT(P), ITEMS(P, out), IN(P), VARYING(P, in), ROOTED(P)
#define ALLGATHER(P)            OUT(P), ITEMS(P, out), IN(P), ITEMS(P, in), COMM(P)
#define ALLGATHERV(P)           OUT(P), ITEMS(P, out), IN(P), VARYING(P, in), COMM(P)
#define ALLTOALL(P)             OUT(P), ITEMS(P, out), IN(P), ITEMS(P, in), COMM(P)
#define ALLTOALLV(P)            OUT(P), VARYING(P, out), IN(P), VARYING(P, in), COMM(P)
#define ALLTOALLW(P)            OUT(P), TYPED(P, out, OFFSET), IN(P), TYPED(P, in, OFFSET), COMM(P)
#define NEIGHBOR_ALLGATHER(P)   ALLGATHER(P)
#define NEIGHBOR_ALLGATHERV(P)  ALLGATHERV(P)
#define NEIGHBOR_ALLTOALL(P)    ALLTOALL(P)
#define NEIGHBOR_ALLTOALLV(P)   ALLTOALLV(P)
#define NEIGHBOR_ALLTOALLW(P)   OUT(P), TYPED(P, out, MPI_Aint), IN(P), TYPED(P, in, MPI_Aint), COMM(P)
#define REDUCE(P)               REDUCTION(P), ROOTED(P)
#define ALLREDUCE(P)            REDUCTION(P), COMM(P)
#define SCAN(P)                 REDUCTION(P), COMM(P)
#define REDUCE_SCATTER_BLOCK(P) REDUCTION(P), COMM(P)
#define REDUCE_SCATTER(P)       OUT(P), IN(P), P(const COUNT *, in_counts), P(MPI_Datatype, out_type), \
                                P(MPI_Op, op), COMM(P)

/* One-sided. */
#define PUT(P)        OUT(P), ITEMS(P, out), TARGET(P), P(MPI_Win, window)
#define GET(P)        IN(P), ITEMS(P, in), TARGET(P), P(MPI_Win, window)
#define ACCUMULATE(P) OUT(P), ITEMS(P, out), TARGET(P), P(MPI_Op, op), P(MPI_Win, window)
#define FENCE(P)      P(int, assertion), P(MPI_Win, window)

// clang-format on
