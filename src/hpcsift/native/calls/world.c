/* Asking MPI about communicators without its header. A handle is a word, whose meaning only MPI knows. */
#include "calls/calls.h"

#include <stdlib.h>
#include <string.h>

/* MPI_COMM_WORLD is fixed by MPICH's binary interface, which Intel's, Cray's and MVAPICH share, and by that of MPI 5.
 */
enum { MPICH_WORLD = 0x44000000, STANDARD_WORLD = 0x101 };
/* In Open MPI it is a pointer, and in Fortran this number. */
enum { OPEN_MPI_FORTRAN_WORLD = 0 };
/* MPI_MAX_LIBRARY_VERSION_STRING is at most this. */
enum { VERSION_BYTES = 8192 };
static const char *const MPICH_FAMILY[] = {"MPICH", "Intel(R) MPI", "MVAPICH"};

static int (*comm_size)(word comm, int *size);
static word (*comm_f2c)(int comm);
static bool has_world;
static word world;

const char *library_version(uintptr_t in_mpi) {
    int (*describe)(char *, int *) = hidden_definition("PMPI_Get_library_version", in_mpi);
    static char version[VERSION_BYTES + 1];
    int length;
    return describe && !describe(version, &length) ? version : "";
}

static bool is_of_mpich_family(uintptr_t in_mpi) {
    const char *version = library_version(in_mpi);
    for (size_t index = 0; index < LENGTH(MPICH_FAMILY); index++) {
        if (strstr(version, MPICH_FAMILY[index]))
            return true;
    }
    return false;
}

/* A library with another interface says -1 here, or lacks the function. */
static bool has_standard_interface(uintptr_t in_mpi) {
    int (*get_version)(int *, int *) = hidden_definition("PMPI_Abi_get_version", in_mpi);
    int major = -1;
    int minor = -1;
    return get_version && !get_version(&major, &minor) && major > 0;
}

static bool find_world_handle(uintptr_t in_mpi) {
    if (has_standard_interface(in_mpi)) {
        comm_f2c = hidden_definition("PMPI_Comm_fromint", in_mpi);
        world = STANDARD_WORLD;
    } else if (is_of_mpich_family(in_mpi)) {
        world = MPICH_WORLD;
    } else if (hidden_definition("ompi_mpi_comm_world", in_mpi)) {
        comm_f2c = hidden_definition("PMPI_Comm_f2c", in_mpi);
        if (!comm_f2c)
            return false;
        world = comm_f2c(OPEN_MPI_FORTRAN_WORLD);
    } else {
        return false;
    }
    return true;
}

/* An MPI that we do not know gets no question that it might answer by aborting. Its launcher tells the rank. */
static void take_rank_from_launcher(void) {
    static const char *const VARIABLES[] = {"PMIX_RANK", "PMI_RANK", "MPT_MPI_RANK", "SLURM_PROCID"};
    for (size_t index = 0; process->rank < 0 && index < LENGTH(VARIABLES); index++) {
        if (*setting(VARIABLES[index]))
            process->rank = atoi(setting(VARIABLES[index]));
    }
}

bool world_find(uintptr_t in_mpi) {
    int (*initialized)(int *) = hidden_definition("PMPI_Initialized", in_mpi);
    int is_running = 0;
    if (!initialized || initialized(&is_running) || !is_running)
        return false;
    int (*comm_rank)(word, int *) = hidden_definition("PMPI_Comm_rank", in_mpi);
    comm_size = hidden_definition("PMPI_Comm_size", in_mpi);
    has_world = comm_rank && comm_size && find_world_handle(in_mpi);
    if (has_world) {
        comm_rank(world, &process->rank);
        comm_size(world, &process->size);
    } else {
        take_rank_from_launcher();
    }
    return true;
}

bool is_over_all_ranks(word comm) {
    if (!has_world || !process->init_ns)
        return false;
    int size = 0;
    return comm == world || (!comm_size(comm, &size) && size == process->size);
}

word comm_from_fortran(int comm) {
    return comm_f2c ? comm_f2c(comm) : (word)(unsigned)comm;
}
