/* The calls that take a count. wrappers.c includes this for int, and for the large counts that mpi4py uses. */

#define ITEMS(name) COUNT name##_count, MPI_Datatype name##_type
#define VARYING(name) const COUNT name##_counts[], const OFFSET name##_offsets[], MPI_Datatype name##_type
#define TYPED(name, kind) const COUNT name##_counts[], const kind name##_offsets[], const MPI_Datatype name##_types[]
/* The same as arguments. */
#define ITEMS_OF(name) name, name##_count, name##_type
#define VARYING_OF(name) name, name##_counts, name##_offsets, name##_type
#define TYPED_OF(name) name, name##_counts, name##_offsets, name##_types
/* The same as parts. */
#define NUMBERS(array) {array, sizeof *array}
#define EQUAL_PARTS(name) ((struct parts){.buffer = name, .count = name##_count, .type = name##_type})
#define VARYING_PARTS(name)                                                                                            \
    ((struct parts){.buffer = name, .type = name##_type, .counts = NUMBERS(name##_counts),                             \
                    .offsets = NUMBERS(name##_offsets)})
#define TYPED_PARTS(name)                                                                                              \
    ((struct parts){.buffer = name, .type = MPI_DATATYPE_NULL, .counts = NUMBERS(name##_counts),                       \
                    .offsets = NUMBERS(name##_offsets), .types = name##_types})

#define TO_RANK call_send(call, ITEMS_OF(out), rank)
#define SEND(name, immediate)                                                                                          \
    SEND_FORMS(name, immediate, (const void *out, ITEMS(out), int rank, int tag, MPI_Comm comm),                       \
               (ITEMS_OF(out), rank, tag, comm))
#define SEND_FORMS(name, immediate, parameters, arguments)                                                             \
    BLOCKING(name, parameters, arguments, TO_RANK)                                                                     \
    REQUESTED(immediate, parameters, arguments, false, TO_RANK)                                                        \
    REQUESTED(name##_init, parameters, arguments, true, TO_RANK)
#define EXCHANGE(name, immediate, parameters, arguments)                                                               \
    BLOCKING(name, (LIST parameters, MPI_Status *status), (LIST arguments, status), TO_RANK)                           \
    SINCE_MPI_4(REQUESTED(immediate, parameters, arguments, false, TO_RANK))
#define COLLECTIVE(name, immediate, parameters, arguments, noting)                                                     \
    BLOCKING(name, (LIST parameters, MPI_Comm comm), (LIST arguments, comm), noting)                                   \
    REQUESTED(immediate, (LIST parameters, MPI_Comm comm), (LIST arguments, comm), false, noting)                      \
    SINCE_MPI_4(REQUESTED(name##_init, (LIST parameters, MPI_Comm comm, MPI_Info info), (LIST arguments, comm, info),  \
                          true, noting))

SEND(Send, Isend)
SEND(Bsend, Ibsend)
SEND(Ssend, Issend)
SEND(Rsend, Irsend)
EXCHANGE(Sendrecv, Isendrecv,
         (const void *out, ITEMS(out), int rank, int tag, void *in, ITEMS(in), int source, int in_tag, MPI_Comm comm),
         (ITEMS_OF(out), rank, tag, ITEMS_OF(in), source, in_tag, comm))
EXCHANGE(Sendrecv_replace, Isendrecv_replace,
         (void *out, ITEMS(out), int rank, int tag, int source, int in_tag, MPI_Comm comm),
         (ITEMS_OF(out), rank, tag, source, in_tag, comm))

COLLECTIVE(Bcast, Ibcast, (void *out, ITEMS(out), int root), (ITEMS_OF(out), root),
           broadcast(call, EQUAL_PARTS(out), root))
COLLECTIVE(Scatter, Iscatter, (const void *out, ITEMS(out), void *in, ITEMS(in), int root),
           (ITEMS_OF(out), ITEMS_OF(in), root), scatter(call, EQUAL_PARTS(out), root))
COLLECTIVE(Scatterv, Iscatterv, (const void *out, VARYING(out), void *in, ITEMS(in), int root),
           (VARYING_OF(out), ITEMS_OF(in), root), scatter(call, VARYING_PARTS(out), root))
COLLECTIVE(Gather, Igather, (const void *out, ITEMS(out), void *in, ITEMS(in), int root),
           (ITEMS_OF(out), ITEMS_OF(in), root), gather(call, EQUAL_PARTS(out), root))
COLLECTIVE(Gatherv, Igatherv, (const void *out, ITEMS(out), void *in, VARYING(in), int root),
           (ITEMS_OF(out), VARYING_OF(in), root), gather(call, EQUAL_PARTS(out), root))
COLLECTIVE(Allgather, Iallgather, (const void *out, ITEMS(out), void *in, ITEMS(in)), (ITEMS_OF(out), ITEMS_OF(in)),
           all_gather(call, EQUAL_PARTS(out), EQUAL_PARTS(in)))
COLLECTIVE(Allgatherv, Iallgatherv, (const void *out, ITEMS(out), void *in, VARYING(in)),
           (ITEMS_OF(out), VARYING_OF(in)), all_gather(call, EQUAL_PARTS(out), VARYING_PARTS(in)))
COLLECTIVE(Alltoall, Ialltoall, (const void *out, ITEMS(out), void *in, ITEMS(in)), (ITEMS_OF(out), ITEMS_OF(in)),
           all_to_all(call, EQUAL_PARTS(out), EQUAL_PARTS(in)))
COLLECTIVE(Alltoallv, Ialltoallv, (const void *out, VARYING(out), void *in, VARYING(in)),
           (VARYING_OF(out), VARYING_OF(in)), all_to_all(call, VARYING_PARTS(out), VARYING_PARTS(in)))
COLLECTIVE(Alltoallw, Ialltoallw, (const void *out, TYPED(out, OFFSET), void *in, TYPED(in, OFFSET)),
           (TYPED_OF(out), TYPED_OF(in)), all_to_all(call, TYPED_PARTS(out), TYPED_PARTS(in)))

COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, (const void *out, ITEMS(out), void *in, ITEMS(in)),
           (ITEMS_OF(out), ITEMS_OF(in)), to_neighbours(call, EQUAL_PARTS(out), true))
COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, (const void *out, ITEMS(out), void *in, VARYING(in)),
           (ITEMS_OF(out), VARYING_OF(in)), to_neighbours(call, EQUAL_PARTS(out), true))
COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, (const void *out, ITEMS(out), void *in, ITEMS(in)),
           (ITEMS_OF(out), ITEMS_OF(in)), to_neighbours(call, EQUAL_PARTS(out), false))
COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, (const void *out, VARYING(out), void *in, VARYING(in)),
           (VARYING_OF(out), VARYING_OF(in)), to_neighbours(call, VARYING_PARTS(out), false))
COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw,
           (const void *out, TYPED(out, MPI_Aint), void *in, TYPED(in, MPI_Aint)), (TYPED_OF(out), TYPED_OF(in)),
           to_neighbours(call, TYPED_PARTS(out), false))

#define REDUCTION(name, immediate, noting)                                                                             \
    COLLECTIVE(name, immediate, (const void *out, void *in, ITEMS(out), MPI_Op op),                                   \
               (out, in, out_count, out_type, op), noting)
REDUCTION(Allreduce, Iallreduce, reduce_in_ring(call, EQUAL_PARTS(out), in, true))
REDUCTION(Scan, Iscan, reduce_in_ring(call, EQUAL_PARTS(out), in, false))
REDUCTION(Exscan, Iexscan, reduce_in_ring(call, EQUAL_PARTS(out), in, false))
REDUCTION(Reduce_scatter_block, Ireduce_scatter_block, reduce_and_scatter(call, EQUAL_PARTS(out), in))
COLLECTIVE(Reduce, Ireduce, (const void *out, void *in, ITEMS(out), MPI_Op op, int root),
           (out, in, out_count, out_type, op, root), gather(call, EQUAL_PARTS(out), root))
COLLECTIVE(Reduce_scatter, Ireduce_scatter,
           (const void *out, void *in, const COUNT counts[], MPI_Datatype type, MPI_Op op), (out, in, counts, type, op),
           reduce_and_scatter(call, ((struct parts){.buffer = out, .type = type, .counts = NUMBERS(counts)}), in))

TIMED(Recv, (void *in, ITEMS(in), int rank, int tag, MPI_Comm comm, MPI_Status *status),
      (ITEMS_OF(in), rank, tag, comm, status), )
TIMED(Mrecv, (void *in, ITEMS(in), MPI_Message *message, MPI_Status *status), (ITEMS_OF(in), message, status), )

/* One-sided transfers are only counted, so that the answer can say that it leaves them out. */
#define ONE_SIDED(name, requested, parameters, arguments)                                                              \
    TIMED(name, parameters, arguments, journal_one_sided())                                                            \
    TIMED(requested, (LIST parameters, MPI_Request *request), (LIST arguments, request), journal_one_sided())
ONE_SIDED(Put, Rput, (const void *out, ITEMS(out), int rank, MPI_Aint target, ITEMS(target), MPI_Win window),
          (ITEMS_OF(out), rank, ITEMS_OF(target), window))
ONE_SIDED(Get, Rget, (void *in, ITEMS(in), int rank, MPI_Aint target, ITEMS(target), MPI_Win window),
          (ITEMS_OF(in), rank, ITEMS_OF(target), window))
ONE_SIDED(Accumulate, Raccumulate,
          (const void *out, ITEMS(out), int rank, MPI_Aint target, ITEMS(target), MPI_Op op, MPI_Win window),
          (ITEMS_OF(out), rank, ITEMS_OF(target), op, window))
