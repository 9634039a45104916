/* A stand-in for an MPI that hpcsift does not know. */
#include <stdio.h>

int PMPI_Get_library_version(char *version, int *length) {
    *length = sprintf(version, "Other MPI 2.0\nbuilt today");
    return 0;
}

int PMPI_Initialized(int *is_running) {
    *is_running = 1;
    return 0;
}

int PMPI_Comm_size(int comm, int *size) {
    (void)comm;
    *size = 2;
    return 0;
}

int MPI_Init(void) {
    return 0;
}

int MPI_Finalize(void) {
    return 0;
}
