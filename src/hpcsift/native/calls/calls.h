/* Timing a program's MPI calls, without mpi.h. One library thus serves every MPI and every language. */
#pragma once
#include "job/recorder.h"

enum call {
    CALL_Init,
    CALL_Init_thread,
    CALL_Finalize,
#define CALL(Name, ...) CALL_##Name,
#include "calls/all.h"
#undef CALL
    CALL_COUNT
};
_Static_assert((int)CALL_COUNT <= MAX_CALLS && CALL_COUNT + MAX_SITES < SITE_SLOTS, "Every call needs its slots.");

/* Each wrapper has a slot, which is its call times BINDING_COUNT plus its binding. */
enum binding { PLAIN_C, LARGE_C, FORTRAN, SECOND_UNDERSCORE, F08, F08_TS, BINDING_COUNT };
enum { SLOT_COUNT = CALL_COUNT * BINDING_COUNT };

/* bindings.c. By slot, the definitions that serve every caller: those of a real MPI, and after them the stand-ins. */
extern void *linked_definitions[2 * SLOT_COUNT];
/* The definition that a wrapper hides from this caller. Without one, the process ends. */
void *find_definition(int slot, const char *name, uintptr_t caller, bool *is_real);

/* What a wrapper keeps while its call runs. */
struct pending {
    enum call call;
    bool is_timed; /* False for a call that MPI or a binding makes within another. */
    void *outer_function;
};

/* timing.c. Returns the function to call. */
void *call_begin(struct pending *pending, int slot, const char *name, uintptr_t caller);
/* `comm` is the call's communicator, and `flag` points to what a test found. Each is 0 if the call has none. Returns
 * `error`. */
int call_end(const struct pending *pending, int error, word comm, word flag);
void fortran_call_end(const struct pending *pending, const int *error, const int *comm, word flag);
/* The same for MPI_Init, MPI_Init_thread and MPI_Finalize. `in_mpi` is any address in the MPI that was called. */
void *setup_begin(struct pending *pending, int slot, const char *name, uintptr_t caller);
void setup_end(const struct pending *pending, uintptr_t in_mpi);

/* world.c. Finds the process's rank and the number of ranks, or returns false if MPI does not run. */
bool world_find(uintptr_t in_mpi);
bool is_over_all_ranks(word comm);
word comm_from_fortran(int comm);
/* What the library says of itself, or "". */
const char *library_version(uintptr_t in_mpi);

/* survey.c. If HPCSIFT_JOB_SURVEY names a file, rank 0 lists the library's settings in it. MPI must still run. */
void survey_write(uintptr_t in_mpi);
