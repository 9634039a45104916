/* The collectives that front/ hands over, with MPI's own parameters.
 *
 * MPI lets a rank give anything for the arguments that only others use, so those are never looked at.
 */
#include "compress/collectives/collectives.h"

#include "mpi/signatures.h"

/* Returned in place of MPI's codes, none of which is negative. */
enum { LEFT_TO_MPI = -1 };

/* Returns false for a call that MPI will refuse, and for one between two groups. */
static bool describe(struct collective *call, MPI_Comm comm, int root) {
    call->communicator = communicator_of(comm);
    call->root = root;
    return call->communicator && !call->communicator->is_inter && 0 <= root && root < call->communicator->size;
}

static bool is_root(const struct collective *call) {
    return call->communicator->rank == call->root;
}

static size_t others(const struct collective *call) {
    return call->communicator->size - 1;
}

static size_t bytes_for_others(const struct collective *call, struct parts parts) {
    size_t own_bytes = part_of(parts, call->communicator->rank).bytes;
    if (!parts.counts)
        return own_bytes * others(call);
    return bytes_of_parts(parts, call->communicator->size) - own_bytes;
}

/* The one part of a call in which a rank has one. */
static struct buffer whole(struct parts parts) {
    if (parts.start == MPI_IN_PLACE)
        return (struct buffer){.start = MPI_IN_PLACE};
    return buffer_of(parts.start, parts.count, parts.type);
}

static int try_broadcast(struct parts parts, int root, MPI_Comm comm) {
    struct collective call;
    if (!describe(&call, comm, root))
        return LEFT_TO_MPI;
    struct buffer buffer = whole(parts);
    size_t copies = is_root(&call) ? others(&call) : 0;
    if (!collective_begin(&call, buffer.bytes, copies, copies * buffer.bytes))
        return LEFT_TO_MPI;
    return collective_end(&call, broadcast(&call, buffer));
}

static int try_scatter(struct parts out, struct parts in, bool varies, int root, MPI_Comm comm) {
    struct collective call;
    if (!describe(&call, comm, root))
        return LEFT_TO_MPI;
    size_t part_bytes = UNKNOWN_LENGTH;
    if (!varies)
        part_bytes = is_root(&call) ? part_of(out, root).bytes : whole(in).bytes;
    size_t sent_parts = is_root(&call) ? others(&call) : 0;
    size_t sent_bytes = is_root(&call) ? bytes_for_others(&call, out) : 0;
    if (!collective_begin(&call, part_bytes, sent_parts, sent_bytes))
        return LEFT_TO_MPI;
    return collective_end(&call, scatter(&call, out, whole(in)));
}

static int try_gather(struct parts out, struct parts in, bool varies, int root, MPI_Comm comm) {
    struct collective call;
    if (!describe(&call, comm, root))
        return LEFT_TO_MPI;
    struct buffer own = whole(out);
    size_t part_bytes = UNKNOWN_LENGTH;
    if (!varies)
        part_bytes = is_root(&call) ? part_of(in, root).bytes : own.bytes;
    size_t sent_parts = is_root(&call) ? 0 : 1;
    if (!collective_begin(&call, part_bytes, sent_parts, sent_parts * own.bytes))
        return LEFT_TO_MPI;
    return collective_end(&call, gather(&call, own, in));
}

static int try_all_gather(struct parts out, struct parts in, MPI_Comm comm) {
    struct collective call;
    if (!describe(&call, comm, 0))
        return LEFT_TO_MPI;
    size_t own_bytes = part_of(in, call.communicator->rank).bytes;
    size_t mean_bytes = (own_bytes + bytes_for_others(&call, in)) / call.communicator->size;
    if (!collective_begin(&call, mean_bytes, others(&call), others(&call) * own_bytes))
        return LEFT_TO_MPI;
    return collective_end(&call, all_gather(&call, whole(out), in));
}

static int try_all_to_all(struct parts out, struct parts in, bool varies, MPI_Comm comm) {
    struct collective call;
    if (!describe(&call, comm, 0))
        return LEFT_TO_MPI;
    size_t part_bytes = varies ? UNKNOWN_LENGTH : part_of(in, 0).bytes;
    size_t sent_bytes = bytes_for_others(&call, out.start == MPI_IN_PLACE ? in : out);
    if (!collective_begin(&call, part_bytes, others(&call), sent_bytes))
        return LEFT_TO_MPI;
    return collective_end(&call, all_to_all(&call, out, in));
}

// clang-format off

#define EQUAL(of)   (struct parts){.start = of, .type = of##_type, .count = of##_count}
#define UNEQUAL(of) (struct parts){.start = of, .type = of##_type, .counts = of##_counts, .offsets = of##_offsets, \
                                   .are_large = sizeof *of##_counts > sizeof(int)}

#define ENTRY(Symbol, SIGNATURE, attempt)                                                                              \
    EXPORTED int hpcsift_##Symbol(SIGNATURE(AS_PARAMETER)) {                                                           \
        int code = attempt;                                                                                            \
        if (code != LEFT_TO_MPI)                                                                                       \
            return code;                                                                                               \
        code = REAL(Symbol)(SIGNATURE(AS_ARGUMENT));                                                                   \
        requests_settle_freed();                                                                                       \
        return code;                                                                                                   \
    }

#define COLLECTIVES(_c)                                                                                                \
    ENTRY(Bcast##_c,      BCAST,      try_broadcast(EQUAL(out), root, comm))                                           \
    ENTRY(Scatter##_c,    SCATTER,    try_scatter(EQUAL(out), EQUAL(in), false, root, comm))                           \
    ENTRY(Scatterv##_c,   SCATTERV,   try_scatter(UNEQUAL(out), EQUAL(in), true, root, comm))                          \
    ENTRY(Gather##_c,     GATHER,     try_gather(EQUAL(out), EQUAL(in), false, root, comm))                            \
    ENTRY(Gatherv##_c,    GATHERV,    try_gather(EQUAL(out), UNEQUAL(in), true, root, comm))                           \
    ENTRY(Allgather##_c,  ALLGATHER,  try_all_gather(EQUAL(out), EQUAL(in), comm))                                     \
    ENTRY(Allgatherv##_c, ALLGATHERV, try_all_gather(EQUAL(out), UNEQUAL(in), comm))                                   \
    ENTRY(Alltoall##_c,   ALLTOALL,   try_all_to_all(EQUAL(out), EQUAL(in), false, comm))                              \
    ENTRY(Alltoallv##_c,  ALLTOALLV,  try_all_to_all(UNEQUAL(out), UNEQUAL(in), true, comm))

#define COUNT int
#define OFFSET int
COLLECTIVES()
#undef COUNT
#undef OFFSET

#if MPI_VERSION >= 4
#define COUNT MPI_Count
#define OFFSET MPI_Aint
COLLECTIVES(_c)
#endif

// clang-format on
