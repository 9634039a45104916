/* nodes PAGES: prints the node of each thread, and of the first pages of an array that the main thread fills. */
#define _GNU_SOURCE
#include <omp.h>
#include <stdlib.h>

#include "where.h"

int main(int count, char **words) {
    long pages = count > 1 ? atol(words[1]) : 0, mappings = 0;
    int nodes[64], threads = omp_get_max_threads();
    char *values = aligned_alloc(4096, pages * 4096); /* site: values */
    for (long page = 0; page < pages; page++)
        values[page * 4096] = 1;
#pragma omp parallel
    syscall(SYS_getcpu, NULL, &nodes[omp_get_thread_num()], NULL);
    printf("%d processors, threads on ", omp_get_num_procs());
    for (int thread = 0; thread < threads; thread++)
        printf("%d", nodes[thread]);
    printf(", pages on ");
    for (long page = 0; page < pages && page < 8; page++) {
        syscall(SYS_get_mempolicy, nodes, NULL, 0L, values + page * 4096, (long)(MPOL_F_NODE | MPOL_F_ADDR));
        printf("%d", nodes[0]);
    }
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int letter; (letter = fgetc(maps)) != EOF;)
        mappings += letter == '\n';
    printf("%s\n", mappings > 200 ? ", many mappings" : "");
}
