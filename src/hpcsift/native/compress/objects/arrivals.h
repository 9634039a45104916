/* Turning a frame that MPI has put into the program's buffer back into its message. */
#pragma once
#include "compress/objects/buffers.h"

/* How a receive has ended, for the program. */
struct outcome {
    /* If not, MPI's own status is right. */
    bool has_status;
    MPI_Status status;
    /* An error that MPI does not know of. */
    int error;
};

/* Expands what a receive has brought, if that is a frame. `has_failed` is whether MPI reported an error for it. */
struct outcome expand_arrival(struct buffer buffer, const MPI_Status *status, bool has_failed);
/* The same where the status cannot be trusted. MPICH 4.0 does not fill in that of an MPI_Isendrecv. */
struct outcome expand_blindly(struct buffer buffer, const MPI_Status *status);
/* Must come before such a receive. Memory that the program has not set may hold a copy of an earlier frame. */
void erase_stale_frame(struct buffer buffer);
