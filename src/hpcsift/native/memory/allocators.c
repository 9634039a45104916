/* malloc's family. Each wrapper calls the definition that it hides, and reports what that returned. */
#include "memory/events.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

static struct {
    void *(*malloc)(size_t);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void (*free)(void *); /* Found last. */
} next;

/* dlsym may allocate while it looks for the allocator. That memory comes from here, and is never freed. */
enum { EARLY_ALIGNMENT = 16 };
static _Alignas(EARLY_ALIGNMENT) char early[8192];
static size_t early_used;

static bool allocator_found(void) {
    static PER_THREAD bool searching;
    if (__builtin_expect(LOAD(next.free) != NULL, true))
        return true;
    if (searching)
        return false;
    searching = true;
    next.malloc = NEXT(malloc);
    next.calloc = NEXT(calloc);
    next.realloc = NEXT(realloc);
    STORE(next.free, NEXT(free));
    searching = false;
    return true;
}

static void *early_memory(size_t count, size_t item_size) {
    size_t size;
    if (!__builtin_mul_overflow(count, item_size, &size) && size <= sizeof early) {
        size_t rounded = (size + EARLY_ALIGNMENT - 1) / EARLY_ALIGNMENT * EARLY_ALIGNMENT;
        size_t start = __atomic_fetch_add(&early_used, rounded, __ATOMIC_RELAXED);
        if (start + rounded <= sizeof early)
            return early + start;
    }
    errno = ENOMEM;
    return NULL;
}

static bool is_early(const void *block) {
    return (uintptr_t)block - (uintptr_t)early < sizeof early;
}

/* An early block's size is not kept, so the copy may run on into its neighbours. */
static void *move_early_block(void *block, size_t size) {
    void *copy = malloc(size);
    size_t room = early + sizeof early - (char *)block;
    if (copy)
        memmove(copy, block, size < room ? size : room);
    return copy;
}

/* Returns whether the call comes from the program. What an allocator gets for itself is none of the program's. */
static bool enter_allocator(void) {
    bool from_program = !busy;
    busy = true;
    return from_program;
}

static void *leave_allocator(bool from_program, void *block, size_t size, uintptr_t caller) {
    if (!from_program)
        return block;
    busy = false;
    if (block && size)
        on_allocation((uintptr_t)block, size, HEAP, caller);
    return block;
}

static void report_release(void *block) {
    if (block && !busy)
        on_release((uintptr_t)block, WHOLE_ALLOCATION);
}

EXPORTED void *malloc(size_t size) {
    if (!allocator_found())
        return early_memory(1, size);
    bool from_program = enter_allocator();
    void *block = next.malloc(size);
    return leave_allocator(from_program, block, size, CALLER);
}

EXPORTED void *calloc(size_t count, size_t size) {
    if (!allocator_found())
        return early_memory(count, size);
    bool from_program = enter_allocator();
    void *block = next.calloc(count, size);
    return leave_allocator(from_program, block, count * size, CALLER);
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size) {
    bool from_program = enter_allocator();
    void *block = NEXT(aligned_alloc)(alignment, size);
    return leave_allocator(from_program, block, size, CALLER);
}

EXPORTED void *memalign(size_t alignment, size_t size) {
    bool from_program = enter_allocator();
    void *block = NEXT(memalign)(alignment, size);
    return leave_allocator(from_program, block, size, CALLER);
}

EXPORTED void *valloc(size_t size) {
    bool from_program = enter_allocator();
    void *block = NEXT(valloc)(size);
    return leave_allocator(from_program, block, size, CALLER);
}

EXPORTED int posix_memalign(void **result, size_t alignment, size_t size) {
    bool from_program = enter_allocator();
    int error = NEXT(posix_memalign)(result, alignment, size);
    void *block = error ? NULL : *result;
    leave_allocator(from_program, block, size, CALLER);
    return error;
}

EXPORTED void *realloc(void *block, size_t size) {
    if (is_early(block))
        return move_early_block(block, size);
    /* Before the allocator is found, a block that is not early can only be NULL. */
    if (!allocator_found())
        return early_memory(1, size);
    report_release(block);
    bool from_program = enter_allocator();
    void *moved = next.realloc(block, size);
    return leave_allocator(from_program, moved, size, CALLER);
}

EXPORTED void free(void *block) {
    if (is_early(block) || !allocator_found())
        return;
    report_release(block);
    bool from_program = enter_allocator();
    next.free(block);
    busy = !from_program;
}
