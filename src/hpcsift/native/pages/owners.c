/* Which allocation holds each page now. Nothing happens at free: an allocation ends when another takes its place. */
#include "pages/recorder.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Each layer makes the trace longer. The pages that are allocated again may number REUSE_ALLOWANCE, plus REUSE_FACTOR
 * for each page that was allocated for the first time. */
enum { REUSE_ALLOWANCE = 1 << 20, REUSE_FACTOR = 8 };

struct page *leaves[MAX_LEAVES];
static uint64_t fresh_pages;
static uint64_t reused_pages;

struct page *find_or_make_page(uintptr_t number) {
    struct page *page = find_page(number);
    if (page || number >> LEAF_BITS >= MAX_LEAVES)
        return page;
    int error = errno;
    size_t size = LEAF_PAGES * sizeof(struct page);
    struct page *leaf = own_memory(size);
    bool is_installed = __sync_bool_compare_and_swap(&leaves[number >> LEAF_BITS], NULL, leaf);
    if (leaf && !is_installed)
        syscall(SYS_munmap, leaf, size);
    errno = error;
    return find_page(number);
}

/* The first page whose middle lies at or after the address. */
static uintptr_t page_from(uintptr_t address) {
    return (address + PAGE_BYTES / 2 - 1) >> PAGE_BITS;
}

/* The new layer is one above all that these pages have had. */
unsigned take_layer(uintptr_t base, size_t size) {
    unsigned highest = 0;
    uint64_t fresh = fresh_pages;
    uint64_t reused = reused_pages;
    uintptr_t end = page_from(base + size);
    for (uintptr_t number = page_from(base); number < end; number++) {
        const struct page *page = find_page(number);
        if (!page || !page->highest_layer) {
            fresh++;
            continue;
        }
        reused++;
        if (page->highest_layer > highest)
            highest = page->highest_layer;
    }
    if (highest + 1 == LAST_LAYER || reused > REUSE_ALLOWANCE + REUSE_FACTOR * fresh)
        return LAST_LAYER;
    fresh_pages = fresh;
    reused_pages = reused;
    return highest + 1;
}

/* Returns whether that is a change. */
static bool give_page(struct page *page, const struct allocation *owner, unsigned layer) {
    if (page->layer == layer && page->owner == owner)
        return false;
    STORE(page->owner, owner);
    page->layer = layer;
    if (layer > page->highest_layer && layer != LAST_LAYER)
        page->highest_layer = layer;
    return true;
}

void give_pages(uintptr_t base, size_t size, const struct allocation *owner, unsigned layer) {
    uintptr_t first = page_from(base);
    uintptr_t end = page_from(base + size);
    bool changed = false;
    for (uintptr_t number = first; number < end; number++) {
        struct page *page = layer ? find_or_make_page(number) : find_page(number);
        if (page)
            changed |= give_page(page, owner, layer);
        else
            number |= LEAF_PAGES - 1; /* The rest of this leaf is missing too. */
    }
    if (changed)
        cancel_shortcuts(first, end - first);
}

static bool is_outdated_by(const struct page *page, uintptr_t base, size_t size) {
    const struct allocation *owner = LOAD(page->owner);
    /* The extent of an allocation in LAST_LAYER is not known. */
    if (!owner)
        return page->layer != 0;
    return base < owner->base + owner->size && owner->base < base + size;
}

void take_back_pages(uintptr_t base, size_t size) {
    uintptr_t last = (base + size - 1) >> PAGE_BITS;
    for (uintptr_t number = base >> PAGE_BITS; number <= last; number++) {
        const struct page *page = find_page(number);
        if (page && is_outdated_by(page, base, size)) {
            struct guard guard;
            lock_changes(&guard);
            give_pages(number << PAGE_BITS, PAGE_BYTES, NULL, 0);
            unlock_changes(&guard);
        }
    }
}
