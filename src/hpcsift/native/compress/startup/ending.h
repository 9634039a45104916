/* The layer's end. */
#pragma once
#include "compress/calls/layer.h"

/* Has MPI_Finalize call `turn_off`, close the layer, report and free `world`. */
void arrange_ending(MPI_Comm world, void (*turn_off)(void));
