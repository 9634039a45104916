/* Prints the name of an array if the kernel has a policy for it, which shows that the shim has bound it. */
#pragma once
#include <linux/mempolicy.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BYTES = 64 * 4096 };

static inline void print_if_bound(const char *name, const void *array) {
    int mode = MPOL_DEFAULT;
    syscall(SYS_get_mempolicy, &mode, NULL, 0L, (const char *)array + BYTES / 2, (long)MPOL_F_ADDR);
    if (mode != MPOL_DEFAULT)
        puts(name);
}
