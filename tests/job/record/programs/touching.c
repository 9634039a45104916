/* touching serial|parallel TOUCHED END: four threads each sweep a quarter of an array until the file END exists. With
 * `serial`, the first has filled all of the array. The file TOUCHED is made once every page is there. */
#include <fcntl.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { QUARTER = 8 << 20 };

static void sweep(volatile char *quarter) {
    for (int offset = 0; offset < QUARTER; offset += 64)
        quarter[offset]++;
}

int main(int argc, char **argv) {
    volatile char *array = malloc(4 * QUARTER);
    if (argc == 4 && !strcmp(argv[1], "serial"))
        memset((char *)array, 1, 4 * QUARTER);
#pragma omp parallel num_threads(4)
    {
        volatile char *own = array + omp_get_thread_num() * QUARTER;
        sweep(own);
#pragma omp barrier
#pragma omp master
        close(creat(argv[2], 0600));
        do {
            sweep(own);
            /* An emulated guest has little time left for the watcher. */
            usleep(100000);
        } while (access(argv[3], F_OK));
    }
    return 0;
}
