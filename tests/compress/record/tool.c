/* Another PMPI tool. It counts the calls of MPI_Sendrecv, and makes each out of three other calls. */
#include <mpi.h>
#include <stdio.h>

static int calls;

int MPI_Sendrecv(const void *out, int out_count, MPI_Datatype out_type, int destination, int out_tag, void *in,
                 int in_count, MPI_Datatype in_type, int source, int in_tag, MPI_Comm comm, MPI_Status *status) {
    MPI_Request request;
    PMPI_Irecv(in, in_count, in_type, source, in_tag, comm, &request);
    PMPI_Send(out, out_count, out_type, destination, out_tag, comm);
    calls++;
    return PMPI_Wait(&request, status);
}

int MPI_Finalize(void) {
    printf("the tool saw %d\n", calls);
    return PMPI_Finalize();
}
