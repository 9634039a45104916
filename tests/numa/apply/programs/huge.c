/* huge mmap|malloc: prints the node of each 2 MiB of an array of 14 MiB, which the main thread fills. With mmap it asks
 * for hugetlb pages. malloc gives them if GLIBC_TUNABLES says so.
 */
#define _GNU_SOURCE
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, BYTES = 7 * HUGE_PAGE, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB };

int main(int count, char **words) {
    char *values;
    if (count > 1 && !strcmp(words[1], "mmap"))
        values = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, FLAGS, -1, 0); /* site: mmap */
    else
        values = malloc(BYTES); /* site: malloc */
    if (values == MAP_FAILED)
        return 1;
    for (size_t byte = 0; byte < BYTES; byte += HUGE_PAGE) {
        int node = -1;
        values[byte] = 1;
        syscall(SYS_get_mempolicy, &node, NULL, 0L, values + byte, (long)(MPOL_F_NODE | MPOL_F_ADDR));
        printf("%d", node);
    }
    puts("");
}
