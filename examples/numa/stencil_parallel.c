/* The stencil, with each thread initialising its own rows. First touch is then right, and the verdict is keep. */
#define PARALLEL_START
#include "stencil.c"
