/* rows COUNT PAGES: a grid whose rows are allocated one by one. It fails if it can then map no more memory. */
#include <stdlib.h>
#include <sys/mman.h>

#include "where.h"

int main(int count, char **words) {
    long rows = count > 2 ? atol(words[1]) : 0, bytes = count > 2 ? 4096 * atol(words[2]) : 0, near = 0, all = 0;
    char **grid = malloc(rows * sizeof *grid);
    for (long row = 0; row < rows; row++)
        grid[row] = malloc(bytes); /* site: rows */
    for (long row = 0; row < rows; row++)
        for (long at = 0; at < bytes; at += 2048)
            grid[row][at] = 1;
#pragma omp parallel for schedule(static) reduction(+ : near, all)
    for (long row = 0; row < rows; row++)
        count_pages(grid[row], bytes, &near, &all);
    print_pages("rows", near, all);
    for (long row = 0; row < rows && bytes < 100000; row += 2)
        free(grid[row]);
    for (int more = 0; more < 200; more++)
        if (mmap(NULL, 4096, more % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            return 1;
}
