/* A library that uses one of MPICH's own calls as soon as it is loaded, if MPI runs by then. */
#include <mpi.h>

__attribute__((constructor)) static void drive_progress(void) {
    int is_running;
    MPI_Initialized(&is_running);
    if (is_running)
        MPIX_Stream_progress(MPIX_STREAM_NULL);
}
