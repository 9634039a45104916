/* A library that was built with another MPI than the program's cannot read its handles, nor even pass them on. */
#pragma once

/* Ends the process with a message if it has loaded a second MPI. Call it before MPI_Init. */
void refuse_a_second_mpi(void);
