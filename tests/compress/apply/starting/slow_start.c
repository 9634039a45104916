/* Preloaded behind the front, this makes MPI's start take DELAY_MS longer, and leave a known errno. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

int MPI_Init_thread(int *count, char ***arguments, int required, int *provided) {
    __typeof__(&MPI_Init_thread) hidden = dlsym(RTLD_NEXT, "MPI_Init_thread");
    int error = hidden(count, arguments, required, provided);
    usleep(1000 * atoi(getenv("DELAY_MS")));
    errno = EDOM;
    return error;
}
