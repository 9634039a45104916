/* The functions that the program calls in place of MPI's own, made from the table in mpi/calls.h.
 *
 * Each call has two wrappers. MPI_Name serves C. PMPI_Name serves Fortran, whose bindings mostly call that name, and
 * any tool in front of us. Each goes on to the next definition of its own name, so a tool behind us still works.
 */
#include "messages/recorder.h"

#include "base/sites.h"
#include "mpi/guard.h"
#include "mpi/signatures.h"

#include <errno.h>

// clang-format off

/* A buffer of the signature as `struct parts`. */
#define NUMBERS(array)    {array, sizeof *array}
#define EQUAL_PARTS(of)   {.buffer = of, .count = of##_count, .type = of##_type}
#define VARYING_PARTS(of) {.buffer = of, .counts = NUMBERS(of##_counts), .offsets = NUMBERS(of##_offsets), \
                           .type = of##_type}
#define TYPED_PARTS(of)   {.buffer = of, .counts = NUMBERS(of##_counts), .offsets = NUMBERS(of##_offsets), \
                           .type = MPI_DATATYPE_NULL, .types = of##_types}
#define SENDING(how, ...) .action = SENDS, .pattern = how, .comm = comm, .sent = __VA_ARGS__

/* What each signature does, as members of `struct call`. */
#define DOES_SEND                 SENDING(send_to_one, EQUAL_PARTS(out)), .rank = destination
#define DOES_EXCHANGE             DOES_SEND
#define DOES_REPLACE              DOES_SEND, .replaces = true
#define DOES_PARTITIONED_SEND     SENDING(send_to_one, {.count = partitions * out_count, .type = out_type}), \
                                  .rank = destination, .unfilled = true
#define DOES_BCAST                SENDING(broadcast, EQUAL_PARTS(out)), .rank = root
#define DOES_SCATTER              SENDING(scatter, EQUAL_PARTS(out)), .rank = root
#define DOES_SCATTERV             SENDING(scatter, VARYING_PARTS(out)), .rank = root
#define DOES_GATHER               SENDING(gather, EQUAL_PARTS(out)), .rank = root
#define DOES_GATHERV              DOES_GATHER
#define DOES_ALLGATHER            SENDING(all_gather, EQUAL_PARTS(out)), .received = EQUAL_PARTS(in)
#define DOES_ALLGATHERV           SENDING(all_gather, EQUAL_PARTS(out)), .received = VARYING_PARTS(in)
#define DOES_ALLTOALL             SENDING(all_to_all, EQUAL_PARTS(out)), .received = EQUAL_PARTS(in)
#define DOES_ALLTOALLV            SENDING(all_to_all, VARYING_PARTS(out)), .received = VARYING_PARTS(in)
#define DOES_ALLTOALLW            SENDING(all_to_all, TYPED_PARTS(out)), .received = TYPED_PARTS(in)
#define DOES_NEIGHBOR_ALLGATHER   SENDING(same_to_neighbours, EQUAL_PARTS(out))
#define DOES_NEIGHBOR_ALLGATHERV  DOES_NEIGHBOR_ALLGATHER
#define DOES_NEIGHBOR_ALLTOALL    SENDING(parts_to_neighbours, EQUAL_PARTS(out))
#define DOES_NEIGHBOR_ALLTOALLV   SENDING(parts_to_neighbours, VARYING_PARTS(out))
#define DOES_NEIGHBOR_ALLTOALLW   SENDING(parts_to_neighbours, TYPED_PARTS(out))
#define DOES_REDUCE               DOES_GATHER
#define DOES_ALLREDUCE            SENDING(all_reduce, EQUAL_PARTS(out)), .received.buffer = in
#define DOES_SCAN                 SENDING(scan, EQUAL_PARTS(out)), .received.buffer = in
#define DOES_REDUCE_SCATTER_BLOCK SENDING(reduce_and_scatter, EQUAL_PARTS(out)), .received.buffer = in
#define DOES_REDUCE_SCATTER       SENDING(reduce_and_scatter, \
                                          {.buffer = out, .type = out_type, .counts = NUMBERS(in_counts)}), \
                                  .received.buffer = in
#define DOES_START                .action = STARTS_REQUESTS, .request_count = 1, .requests = request
#define DOES_START_ALL            .action = STARTS_REQUESTS, .request_count = request_count, .requests = requests
#define DOES_FREE_REQUEST         .action = FREES_REQUEST, .requests = request
#define DOES_PUT                  .action = ACCESSES_WINDOW
#define DOES_GET                  .action = ACCESSES_WINDOW
#define DOES_ACCUMULATE           .action = ACCESSES_WINDOW
#define DOES_RECEIVE              .action = WAITS
#define DOES_MATCHED_RECEIVE      .action = WAITS
#define DOES_PROBE                .action = WAITS
#define DOES_IPROBE               .action = WAITS
#define DOES_MPROBE               .action = WAITS
#define DOES_IMPROBE              .action = WAITS
#define DOES_WAIT                 .action = WAITS
#define DOES_WAIT_ALL             .action = WAITS
#define DOES_WAIT_ANY             .action = WAITS
#define DOES_TEST                 .action = WAITS
#define DOES_TEST_ALL             .action = WAITS
#define DOES_TEST_ANY             .action = WAITS
#define DOES_COMPLETE_SOME        .action = WAITS
#define DOES_BARRIER              .action = WAITS
#define DOES_FENCE                .action = WAITS

/* What each form adds to that. */
#define ADDS_BLOCKING
#define ADDS_BLOCKING_STATUS
#define ADDS_IMMEDIATE
#define ADDS_PERSISTENT           .persistent = true, .requests = request
#define ADDS_PERSISTENT_INFO      ADDS_PERSISTENT

#define PARAMETERS(SIGNATURE, FORM) SIGNATURE(AS_PARAMETER) FORM(AS_PARAMETER)
#define ARGUMENTS(SIGNATURE, FORM)  SIGNATURE(AS_ARGUMENT) FORM(AS_ARGUMENT)

/* The two wrappers of one call, and their common body. `Symbol` is Name or Name_c. */
#define WRAPPERS(Symbol, Name, SIGNATURE, FORM)                                                                        \
    __attribute__((noinline))                                                                                          \
    static int record_##Symbol(PARAMETERS(SIGNATURE, FORM), __typeof__(&MPI_##Symbol) next, uintptr_t caller,          \
                               bool by_pmpi_name) {                                                                    \
        struct call call = {.function = "MPI_" #Name, .caller = caller, .by_pmpi_name = by_pmpi_name,                  \
                            DOES_##SIGNATURE, ADDS_##FORM};                                                            \
        bool recorded = call_begin(&call);                                                                             \
        int code = next(ARGUMENTS(SIGNATURE, FORM));                                                                   \
        if (recorded)                                                                                                  \
            call_end(&call, code);                                                                                     \
        return code;                                                                                                   \
    }                                                                                                                  \
    EXPORTED int MPI_##Symbol(PARAMETERS(SIGNATURE, FORM)) {                                                           \
        return record_##Symbol(ARGUMENTS(SIGNATURE, FORM), NEXT(MPI_##Symbol), CALLER, false);                         \
    }                                                                                                                  \
    EXPORTED int PMPI_##Symbol(PARAMETERS(SIGNATURE, FORM)) {                                                          \
        return record_##Symbol(ARGUMENTS(SIGNATURE, FORM), NEXT(PMPI_##Symbol), CALLER, true);                         \
    }

// clang-format on

#define IF_MPI_3(...) __VA_ARGS__
/* Open MPI 5 has the new calls of MPI 4, without its large counts. */
#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define IF_MPI_4(...) __VA_ARGS__
#else
#define IF_MPI_4(...)
#endif

#define COUNT int
#define OFFSET int
#define CALL(Name, name, SIGNATURE, FORM, SINCE, COUNTS) IF_##SINCE(WRAPPERS(Name, Name, SIGNATURE, FORM))
#include "mpi/calls.h"
#undef CALL
#undef COUNT
#undef OFFSET

/* The variants with large counts, which mpi4py calls. */
#if MPI_VERSION >= 4
#define IF_LARGE(...) __VA_ARGS__
#define IF_PLAIN(...)
#define COUNT MPI_Count
#define OFFSET MPI_Aint
#define CALL(Name, name, SIGNATURE, FORM, SINCE, COUNTS) IF_##COUNTS(WRAPPERS(Name##_c, Name, SIGNATURE, FORM))
#include "mpi/calls.h"
#endif

/* Returns whether this is the outermost wrapper. A tool behind us comes back by the PMPI_ name. */
static bool before_init(void) {
    if (inside_wrapper)
        return false;
    int error = errno;
    refuse_a_second_mpi();
    errno = error;
    inside_wrapper = true;
    return true;
}

static int after_init(bool outermost, int code) {
    if (!outermost)
        return code;
    int error = errno;
    inside_wrapper = false;
    if (code == MPI_SUCCESS)
        rank_open();
    errno = error;
    return code;
}

#define START_AND_END(prefix)                                                                                          \
    EXPORTED int prefix##Init(int *count, char ***arguments) {                                                         \
        bool outermost = before_init();                                                                                \
        return after_init(outermost, NEXT(prefix##Init)(count, arguments));                                            \
    }                                                                                                                  \
    EXPORTED int prefix##Init_thread(int *count, char ***arguments, int required, int *provided) {                     \
        bool outermost = before_init();                                                                                \
        return after_init(outermost, NEXT(prefix##Init_thread)(count, arguments, required, provided));                 \
    }                                                                                                                  \
    EXPORTED int prefix##Finalize(void) {                                                                              \
        rank_close();                                                                                                  \
        return NEXT(prefix##Finalize)();                                                                               \
    }

START_AND_END(MPI_)
START_AND_END(PMPI_)

/* GCC's AddressSanitizer refuses to start behind a preloaded library, which might hide its malloc. This one does not.
 */
EXPORTED const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
