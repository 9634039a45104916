/* Whose code called an MPI function. This needs no mpi.h. It allocates, so it is not for use inside malloc.
 *
 * A library that wraps PMPI_Name as well as MPI_Name sees every language, since Fortran's bindings call one of the two.
 * It then also sees calls that are not the program's: MPI's own, as in MPI-IO, and its own call once more, where it
 * passed that on to another tool.
 */
#pragma once
#include "base/support.h"

enum caller_kind {
    CALLER_PROGRAM, /* The user's program, or any library that is none of the following. */
    CALLER_MPI4PY,
    CALLER_BINDING, /* MPI's library for Fortran or C++. */
    CALLER_TOOL,    /* Whatever wraps MPI's functions, including this library. */
    CALLER_MPI,     /* MPI's main library, or one of Open MPI's components. */
};

/* The answer is kept, and finding it again takes no lock. Neither function changes errno. */
enum caller_kind caller_kind(uintptr_t site);

/* The site behind any bindings and tools, in the program or in mpi4py. `caller` is the CALLER of a pending wrapper. */
uintptr_t site_behind_layers(uintptr_t caller);
