/* Which thread touched a page first, which decides where Linux puts it. Nothing here takes a lock. */
#include "pages/recorder.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static uint64_t touched_pages;

static bool is_present(uintptr_t address) {
    /* A larger page is present as soon as any 4 KiB of it is touched, which tells nothing. */
    if (getpagesize() != PAGE_BYTES)
        return false;
    int error = errno;
    unsigned char flags = 0;
    mincore((void *)(address - address % PAGE_BYTES), 1, &flags);
    errno = error;
    return flags & 1;
}

/* A hook runs before its access. So if the page is present already, it served an earlier allocation, or code without
 * hooks has touched it, as when a file is read. Returns the toucher + 1 in that case, and else 0. */
static unsigned earlier_toucher(const struct page *page, uintptr_t address) {
    const struct allocation *owner = LOAD(page->owner);
    if (!owner && !is_zeroed_global(address))
        return 0;
    if (!is_present(address))
        return 0;
    if (page->first_toucher)
        return page->first_toucher;
    /* An unseen touch is taken to be the work of the thread that allocated the page. */
    int allocator = owner ? owner->thread : 0;
    return allocator + 1;
}

/* If several threads come at once, the first to fill the cell holds. None touches the page before the cell is full. */
static void note_first_touch(uint64_t *cell, uintptr_t address, int thread) {
    struct page *page = find_or_make_page(address >> PAGE_BITS);
    unsigned earlier = page ? earlier_toucher(page, address) : 0;
    unsigned toucher = earlier ? earlier : (unsigned)thread + 1;
    uint64_t order = __atomic_add_fetch(&touched_pages, 1, __ATOMIC_RELAXED);
    uint64_t value = order << ORDER_SHIFT | toucher;
    if (earlier)
        value |= 1 << INFERRED_SHIFT;
    if (__sync_bool_compare_and_swap(cell, 0, value) && page)
        page->first_toucher = toucher;
}

/* The cell changes only this once after its first touch, so a swap that fails has lost to another thread. */
static void note_parallel_touch(uint64_t *cell, int thread) {
    uint64_t value = LOAD(*cell);
    if (!(value >> PARALLEL_SHIFT & THREAD_MASK))
        __sync_bool_compare_and_swap(cell, value, value | (uint64_t)(thread + 1) << PARALLEL_SHIFT);
}

void note_touch(uint64_t *cell, uintptr_t address, int thread, enum column column) {
    if (!LOAD(*cell))
        note_first_touch(cell, address, thread);
    if (column != SERIAL)
        note_parallel_touch(cell, thread);
}
