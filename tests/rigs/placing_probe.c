/* Says what this system lacks for placing pages, without any code of hpcsift's. */
#define _GNU_SOURCE
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void) {
    cpu_set_t cpus;
    unsigned long memory[16] = {0};
    int node;
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (access("/sys/devices/system/node/online", R_OK))
        perror("/sys/devices/system/node");
    if (sched_getaffinity(0, sizeof cpus, &cpus) || sched_setaffinity(0, sizeof cpus, &cpus))
        perror("sched_setaffinity");
    if (syscall(SYS_get_mempolicy, NULL, memory, 1024L, NULL, (long)MPOL_F_MEMS_ALLOWED))
        perror("get_mempolicy");
    if (syscall(SYS_mbind, page, 4096L, (long)MPOL_INTERLEAVE, memory, 1024L, 0L))
        perror("mbind");
    if (syscall(SYS_move_pages, 0L, 1L, &page, NULL, &node, 0L))
        perror("move_pages");
}
