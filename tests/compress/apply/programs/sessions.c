/* A session beside the world, which outlives MPI_Finalize. A message from before the session is received within it. */
#include "field.h"

enum { COUNT = 2000, EARLY_TAG = 100, EARLY_FIELD = 7 };

int main(void) {
    MPI_Init(NULL, NULL);
    swap_in_pair(WORLD);
    static double out[COUNT];
    static double in[COUNT];
    int peer = 1 - rank_in(WORLD);
    MPI_Request send;
    fill(out, COUNT, EARLY_FIELD, 0);
    MPI_Isend(out, COUNT, MPI_DOUBLE, peer, EARLY_TAG, WORLD, &send);

    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "both ranks", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    swap_in_pair(comm);
    MPI_Recv(in, COUNT, MPI_DOUBLE, peer, EARLY_TAG, WORLD, MPI_STATUS_IGNORE);
    REQUIRE(holds(in, COUNT, EARLY_FIELD, 0));
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    swap_in_pair(WORLD);
    MPI_Finalize();

    swap_in_pair(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    return 0;
}
