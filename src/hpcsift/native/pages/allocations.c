/* Which allocation holds each page now. Nothing happens at free: an allocation ends when another takes its place.
 *
 * One that comes back with the same stack, address and size, as a temporary does in each step, is the same allocation.
 */
#include "recorder.h"

#include <pthread.h>
#include <string.h>

enum { PAGE = 1 << PAGE_BITS, LEAF_BITS = 18, LEAF = 1 << LEAF_BITS, BUCKETS = 1 << 18 };
/* Finding a stack takes microseconds, and allocations under a page only lead to advice. */
enum { MAX_SMALL = 1 << 20 };
/* Each layer makes the trace longer. Pages that are allocated again may be this many, and some times the others. */
enum { REUSE_ALLOWANCE = 1 << 20, REUSE_FACTOR = 8 };
/* More than this is address space that is kept in reserve. */
static const size_t MAX_SIZE = (size_t)1 << 40;

static struct page *leaves[1 << (ADDRESS_BITS - PAGE_BITS - LEAF_BITS)];
static struct stack *known_stacks[BUCKETS];
static struct allocation *known_allocations[BUCKETS];
static uint64_t small_count, fresh_pages, reused_pages;

/* To make one needs the lock. */
struct page *page_at(uintptr_t page, bool make) {
    if (page >> LEAF_BITS >= LENGTH(leaves))
        return NULL;
    struct page **leaf = &leaves[page >> LEAF_BITS];
    if (make && !*leaf)
        STORE(*leaf, own_memory(LEAF * sizeof(struct page)));
    return LOAD(*leaf) ? *leaf + page % LEAF : NULL;
}

struct frames {
    unsigned count;
    uint64_t at[MAX_FRAMES];
};

static bool add_frame(uintptr_t code, void *data) {
    struct frames *frames = data;
    if ((frames->at[frames->count] = frame_of(code)))
        frames->count++;
    return frames->count < MAX_FRAMES;
}

static const struct stack *stack_of(const struct frames *frames) {
    uint64_t hash = 0;
    for (unsigned at = 0; at < frames->count; at++)
        hash = mixed(hash ^ frames->at[at]);
    struct stack **bucket = &known_stacks[hash % BUCKETS], *stack = *bucket;
    while (stack && memcmp(stack->frames, frames->at, sizeof frames->at))
        stack = stack->next;
    if (!stack && (stack = append(&stacks))) {
        *stack = (struct stack){.next = *bucket, .number = stacks.length - 1};
        memcpy(stack->frames, frames->at, sizeof frames->at);
        STORE(stack->ready, 1);
        *bucket = stack;
    }
    return stack;
}

/* The first page whose middle lies at or after the address. */
static uintptr_t page_from(uintptr_t address) { return (address + PAGE / 2 - 1) >> PAGE_BITS; }

/* One above all that these pages have had, or LAST_LAYER, which all share that find no room. */
static unsigned new_layer(uintptr_t first, uintptr_t end) {
    unsigned highest = 0;
    uint64_t reused = 0;
    for (uintptr_t number = first; number < end; number++) {
        const struct page *page = page_at(number, false);
        reused += page && page->highest_layer;
        if (page && page->highest_layer > highest)
            highest = page->highest_layer;
    }
    uint64_t fresh = fresh_pages + end - first - reused;
    if (highest + 1 == LAST_LAYER || reused_pages + reused > REUSE_ALLOWANCE + REUSE_FACTOR * fresh)
        return LAST_LAYER;
    fresh_pages = fresh;
    reused_pages += reused;
    return highest + 1;
}

static const struct allocation *allocation_of(uintptr_t base, size_t size, const struct frames *frames) {
    const struct stack *stack = stack_of(frames);
    if (!stack)
        return NULL;
    struct allocation **bucket = &known_allocations[mixed(mixed(base ^ stack->number << 48) ^ size) % BUCKETS];
    struct allocation *one = *bucket;
    while (one && (one->base != base || one->size != size || one->stack != stack->number))
        one = one->next;
    if (one)
        return one;
    unsigned layer = size < PAGE ? 0 : new_layer(page_from(base), page_from(base + size));
    if (layer == LAST_LAYER)
        note_loss(REUSED_ALLOCATIONS);
    else if ((one = append(&allocations))) {
        int thread = thread_number() == HELPER ? 0 : thread_number();
        *one = (struct allocation){0, *bucket, base, size, stack->number, layer, thread};
        STORE(one->ready, 1);
        *bucket = one;
    }
    return one;
}

static void give_pages(uintptr_t first, uintptr_t end, const struct allocation *owner, unsigned layer) {
    bool changed = false;
    for (uintptr_t number = first; number < end; number++) {
        struct page *page = page_at(number, layer > 0);
        if (!page)
            number |= LEAF - 1;
        else if (page->layer != layer || page->owner != owner) {
            changed = true;
            page->owner = owner;
            page->layer = layer;
            if (layer > page->highest_layer && layer != LAST_LAYER)
                page->highest_layer = layer;
        }
    }
    if (changed)
        cancel_shortcuts(first, end - first);
}

/* A small allocation inside a large one shows that the large one was freed. */
static void take_back(uintptr_t base, size_t size) {
    for (uintptr_t number = base >> PAGE_BITS; number <= (base + size - 1) >> PAGE_BITS; number++) {
        const struct page *page = page_at(number, false);
        const struct allocation *owner = page ? page->owner : NULL;
        if (owner ? base < owner->base + owner->size && owner->base < base + size : page && page->layer) {
            lock(&changes);
            give_pages(number, number + 1, NULL, 0);
            unlock(&changes);
        }
    }
}

void on_allocation(uintptr_t base, size_t size, enum origin origin, uintptr_t caller) {
    (void)caller;
    if (!recording())
        return;
    bool small = size < PAGE, named = origin != FOREIGN && size <= MAX_SIZE;
    if (small) {
        take_back(base, size);
        if (LOAD(small_count) >= MAX_SMALL) {
            note_loss(SMALL_ALLOCATIONS);
            return;
        }
        __atomic_fetch_add(&small_count, 1, __ATOMIC_RELAXED);
    }
    struct frames frames = {0};
    if (named)
        walk_stack(add_frame, &frames);
    lock(&changes);
    const struct allocation *owner = frames.count ? allocation_of(base, size, &frames) : NULL;
    if (!small)
        give_pages(page_from(base), page_from(base + size), owner, owner ? owner->layer : named ? LAST_LAYER : 0);
    unlock(&changes);
}

void on_release(uintptr_t base, size_t size) { (void)base, (void)size; }

/* libc maps a thread's stack by a way of its own, perhaps where an allocation was. */
void on_thread_start(int number) {
    (void)number;
    pthread_attr_t attributes;
    void *start;
    size_t size;
    if (!recording() || pthread_getattr_np(pthread_self(), &attributes))
        return;
    if (!pthread_attr_getstack(&attributes, &start, &size))
        on_allocation((uintptr_t)start, size, FOREIGN, 0);
    pthread_attr_destroy(&attributes);
}
