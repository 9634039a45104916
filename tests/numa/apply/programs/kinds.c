/* Every way to get memory in C. One thread fills each array, and then all use it in blocks. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "where.h"

enum { COUNT = PAGES * 512, BYTES = COUNT * sizeof(double), ROW = 2048, ROWS = COUNT / ROW };

double global[COUNT];
double *from_library(size_t bytes);
double *from_wrapper(size_t bytes);
extern double in_library[];

static double use(const char *name, double *values, double **rows) {
    double sum = 0;
    long near = 0, all = 0;
    for (long row = 0; row < ROWS; row++)
        memset(rows ? rows[row] : values + row * ROW, 0, ROW * sizeof(double));
#pragma omp parallel for schedule(static) reduction(+ : sum, near, all)
    for (long row = 0; row < ROWS; row++) {
        double *own = rows ? rows[row] : values + row * ROW;
        for (long at = 0; at < ROW; at += 4)
            sum += own[at] += row;
        count_pages(own, ROW * sizeof(double), &near, &all);
    }
    print_pages(name, near, all);
    return sum;
}

int main(void) {
    static double in_function[COUNT];
    double *rows[ROWS], sum = 0;
    void *aligned;
    for (long row = 0; row < ROWS; row++)
        rows[row] = malloc(ROW * sizeof(double));
    sum += use("rows", NULL, rows);
    sum += use("global", global, NULL);
    sum += use("static", in_function, NULL);
    sum += use("library's global", in_library, NULL);
    sum += use("library's malloc", from_library(BYTES), NULL);
    sum += use("tail call", from_wrapper(BYTES), NULL);
    sum += use("calloc", calloc(COUNT, sizeof(double)), NULL);
    sum += use("aligned_alloc", aligned_alloc(64, BYTES), NULL);
    if (posix_memalign(&aligned, 4096, BYTES))
        return 1;
    sum += use("posix_memalign", aligned, NULL);

    double *plain = malloc(BYTES);
    sum += use("malloc", plain, NULL);
    free(plain);
    /* Its pages are there already, and may be huge. */
    double *half = malloc(BYTES - 8192);
    memset(half, 1, BYTES - 8192);
    sum += use("realloc", realloc(half, BYTES), NULL);

    void *mapped = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sum += use("mmap", mapped, NULL);
    mapped = mremap(mapped, BYTES, 2 * BYTES, MREMAP_MAYMOVE);
    printf("%.0f, and mremap %s\n", sum, mapped == MAP_FAILED ? "fails" : "works");
    return 3;
}
