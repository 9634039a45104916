/* malloc's family and mmap: each calls the definition that it hides, and reports what that returned. */
#include "preload.h"

#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define CALLER ((uintptr_t)__builtin_return_address(0) - 1)

/* dlsym may allocate while it looks for the allocator. That memory comes from here, and is never freed. */
static _Alignas(16) char early[8192];
static size_t early_used;
static PER_THREAD bool searching;
static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *);
} next;

static bool allocator_found(void) {
    if (__builtin_expect(!LOAD(next.free), 0)) {
        if (searching)
            return false;
        searching = true;
        next.malloc = NEXT(malloc);
        next.calloc = NEXT(calloc);
        next.realloc = NEXT(realloc);
        STORE(next.free, NEXT(free));
        searching = false;
    }
    return true;
}

static void *early_memory(size_t size) {
    size_t rounded = (size + 15) / 16 * 16, start = __atomic_fetch_add(&early_used, rounded, __ATOMIC_RELAXED);
    return size <= sizeof early && start + rounded <= sizeof early ? early + start : NULL;
}

static bool is_early(const void *block) { return (uintptr_t)block - (uintptr_t)early < sizeof early; }

/* Whether the call comes from the program. What an allocator maps for itself is no allocation of the program's. */
static bool enter(void) {
    bool outermost = !busy;
    busy = true;
    return outermost;
}

static void *leave(bool outermost, void *block, size_t size, enum origin origin, uintptr_t caller) {
    if (outermost && block && block != MAP_FAILED && size) {
        int error = errno;
        on_allocation((uintptr_t)block, size, origin, caller);
        errno = error;
    }
    busy = !outermost;
    return block;
}

static bool enter_and_release(void *block, size_t size) {
    bool outermost = enter();
    if (outermost && block) {
        int error = errno;
        on_release((uintptr_t)block, size);
        errno = error;
    }
    return outermost;
}

#define REPORTED(call, size) ({ bool outermost = enter(); leave(outermost, call, size, HEAP, CALLER); })

EXPORTED void *malloc(size_t size) {
    return allocator_found() ? REPORTED(next.malloc(size), size) : early_memory(size);
}

EXPORTED void *calloc(size_t count, size_t size) {
    return allocator_found() ? REPORTED(next.calloc(count, size), count * size) : early_memory(count * size);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    return REPORTED(NEXT(aligned_alloc)(alignment, size), size);
}

EXPORTED void *memalign(size_t alignment, size_t size) { return REPORTED(NEXT(memalign)(alignment, size), size); }

EXPORTED void *valloc(size_t size) { return REPORTED(NEXT(valloc)(size), size); }

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size) {
    bool outermost = enter();
    int error = NEXT(posix_memalign)(block, alignment, size);
    leave(outermost, error ? NULL : *block, size, HEAP, CALLER);
    return error;
}

EXPORTED void *realloc(void *block, size_t size) {
    if (is_early(block) || !allocator_found()) {
        void *copy = malloc(size);
        size_t room = is_early(block) ? (size_t)(early + sizeof early - (char *)block) : 0;
        return copy && room ? memmove(copy, block, size < room ? size : room) : copy;
    }
    bool outermost = enter_and_release(block, SIZE_MAX);
    return leave(outermost, next.realloc(block, size), size, HEAP, CALLER);
}

EXPORTED void free(void *block) {
    if (is_early(block) || !allocator_found())
        return;
    bool outermost = enter_and_release(block, SIZE_MAX);
    next.free(block);
    busy = !outermost;
}

EXPORTED void *mmap(void *wish, size_t size, int access, int flags, int file, off_t offset) {
    bool plain = (access & PROT_WRITE) && (flags & MAP_ANONYMOUS) && (flags & MAP_TYPE) == MAP_PRIVATE;
    bool outermost = enter();
    /* Inside an allocator that is still starting, dlsym could call it again. */
    void *start = outermost ? NEXT(mmap)(wish, size, access, flags, file, offset)
                            : (void *)syscall(SYS_mmap, wish, size, (long)access, (long)flags, (long)file, offset);
    return leave(outermost, start, size, plain ? MAPPING : FOREIGN, CALLER);
}

EXPORTED void *mmap64(void *, size_t, int, int, int, off64_t) __attribute__((alias("mmap")));

EXPORTED int munmap(void *start, size_t size) {
    bool outermost = enter_and_release(start, size);
    int result = outermost ? NEXT(munmap)(start, size) : (int)syscall(SYS_munmap, start, size);
    busy = !outermost;
    return result;
}

/* The kernel remaps one mapping at a time, so one that was split among nodes is released, and thus joined, first. */
EXPORTED void *mremap(void *start, size_t size, size_t new_size, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    void *target = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;
    va_end(rest);
    bool outermost = enter_and_release(start, SIZE_MAX);
    return leave(outermost, NEXT(mremap)(start, size, new_size, flags, target), new_size, FOREIGN, CALLER);
}
