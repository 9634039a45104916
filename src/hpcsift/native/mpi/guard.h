/* Keeping a program from the harm of the MPI that our library was linked with. */
#pragma once

/* Ends the process with a message if it has loaded a second MPI, whose handles we can neither read nor pass on. Call it
 * before MPI_Init. */
void refuse_a_second_mpi(void);
