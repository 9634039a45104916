/* mmap, munmap and mremap.
 *
 * An allocator's own calls go straight to the kernel: it may still be starting, and dlsym would call it again.
 */
#include "memory/events.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static enum origin origin_of(int access, int flags) {
    bool is_plain = (access & PROT_WRITE) && (flags & MAP_ANONYMOUS) && (flags & MAP_TYPE) == MAP_PRIVATE;
    if (!is_plain)
        return FOREIGN;
    return flags & MAP_HUGETLB ? HUGE_MAPPING : MAPPING;
}

EXPORTED void *mmap(void *wish, size_t size, int access, int flags, int file, off_t offset) {
    if (busy)
        return (void *)syscall(SYS_mmap, wish, size, (long)access, (long)flags, (long)file, offset);
    void *start = NEXT(mmap)(wish, size, access, flags, file, offset);
    if (start != MAP_FAILED)
        on_allocation((uintptr_t)start, size, origin_of(access, flags), CALLER);
    return start;
}

EXPORTED void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

EXPORTED int munmap(void *start, size_t size) {
    if (busy)
        return syscall(SYS_munmap, start, size);
    on_release((uintptr_t)start, size);
    return NEXT(munmap)(start, size);
}

EXPORTED void *mremap(void *start, size_t size, size_t new_size, int flags, ...) {
    void *target = NULL;
    if (flags & ~MREMAP_MAYMOVE) {
        va_list rest;
        va_start(rest, flags);
        target = va_arg(rest, void *);
        va_end(rest);
    }
    if (busy)
        return (void *)syscall(SYS_mremap, start, size, new_size, (long)flags, target);
    /* The kernel remaps one mapping at a time. One that was split among nodes is released first, which joins it. */
    on_release((uintptr_t)start, WHOLE_ALLOCATION);
    void *moved = NEXT(mremap)(start, size, new_size, flags, target);
    if (moved != MAP_FAILED)
        on_allocation((uintptr_t)moved, new_size, FOREIGN, CALLER);
    return moved;
}
