/* Recording each allocation with the calls that led to it.
 *
 * One that comes back with the same stack, address and size, as a temporary does in each step, is the same allocation.
 */
#include "pages/recorder.h"

#include <string.h>

/* Finding a stack takes microseconds, and allocations under a page only lead to advice. */
enum { MAX_SMALL_ALLOCATIONS = 1 << 20 };
/* More than a terabyte is address space that is kept in reserve. */
static const size_t MAX_SIZE = (size_t)1 << 40;

static struct table known_stacks = TABLE(18);
static struct table known_allocations = TABLE(18);
static uint64_t small_allocations;

struct frames {
    unsigned count;
    uint64_t found[MAX_FRAMES];
};

static bool add_frame(uintptr_t code, void *context) {
    struct frames *frames = context;
    uint64_t frame = frame_of(code);
    if (frame)
        frames->found[frames->count++] = frame;
    return frames->count < MAX_FRAMES;
}

/* Under the lock. Returns NULL if there is no room. */
static const struct stack *stack_of(const struct frames *frames) {
    uint64_t hash = 0;
    for (unsigned index = 0; index < frames->count; index++)
        hash = mixed(hash ^ frames->found[index]);
    TABLE_CANDIDATES (struct stack, stack, &known_stacks, hash) {
        if (!memcmp(stack->frames, frames->found, sizeof stack->frames))
            return stack;
    }
    struct stack *stack = new_record(&stacks);
    if (!stack)
        return NULL;
    stack->number = stacks.length - 1;
    memcpy(stack->frames, frames->found, sizeof stack->frames);
    STORE(stack->ready, true);
    table_add(&known_stacks, hash, &stack->link);
    return stack;
}

/* Under the lock. Returns NULL if there is no room, or no layer. */
static const struct allocation *allocation_of(uintptr_t base, size_t size, const struct stack *stack) {
    uint64_t hash = mixed(mixed(base ^ stack->number << ADDRESS_BITS) ^ size);
    TABLE_CANDIDATES (struct allocation, allocation, &known_allocations, hash) {
        if (allocation->base == base && allocation->size == size && allocation->stack == stack->number)
            return allocation;
    }
    unsigned layer = 0;
    if (size >= PAGE_BYTES)
        layer = take_layer(base, size);
    if (layer == LAST_LAYER) {
        note_loss(REUSED_ALLOCATIONS);
        return NULL;
    }
    struct allocation *allocation = new_record(&allocations);
    if (!allocation)
        return NULL;
    allocation->base = base;
    allocation->size = size;
    allocation->stack = stack->number;
    allocation->layer = layer;
    /* A helper allocates on behalf of the main thread. */
    allocation->thread = thread_number() == HELPER ? 0 : thread_number();
    STORE(allocation->ready, true);
    table_add(&known_allocations, hash, &allocation->link);
    return allocation;
}

/* Under the lock. */
static void record_allocation(uintptr_t base, size_t size, const struct frames *frames) {
    const struct stack *stack = frames->count ? stack_of(frames) : NULL;
    const struct allocation *allocation = stack ? allocation_of(base, size, stack) : NULL;
    if (size < PAGE_BYTES)
        return;
    give_pages(base, size, allocation, allocation ? allocation->layer : LAST_LAYER);
}

static void record_with_callers(uintptr_t base, size_t size, uintptr_t caller) {
    struct guard guard;
    guard_enter(&guard);
    struct frames frames = {0};
    hold_up_forks();
    walk_stack(caller, add_frame, &frames);
    allow_forks();
    /* A signal handler may have forked since this was last asked. */
    if (is_recording()) {
        struct guard inner;
        lock_changes(&inner);
        record_allocation(base, size, &frames);
        unlock_changes(&inner);
    }
    guard_leave(&guard);
}

/* Memory with no site still ends the allocations that were there before. */
static void record_unnamed(uintptr_t base, size_t size) {
    struct guard guard;
    lock_changes(&guard);
    give_pages(base, size, NULL, 0);
    unlock_changes(&guard);
}

static bool has_room_for_small(void) {
    if (LOAD(small_allocations) >= MAX_SMALL_ALLOCATIONS) {
        note_loss(SMALL_ALLOCATIONS);
        return false;
    }
    __atomic_fetch_add(&small_allocations, 1, __ATOMIC_RELAXED);
    return true;
}

void on_allocation(uintptr_t base, size_t size, enum origin origin, uintptr_t caller) {
    if (!is_recording())
        return;
    if (size < PAGE_BYTES) {
        take_back_pages(base, size);
        if (origin != FOREIGN && has_room_for_small())
            record_with_callers(base, size, caller);
    } else if (origin == FOREIGN || size > MAX_SIZE) {
        record_unnamed(base, size);
    } else {
        record_with_callers(base, size, caller);
    }
}

void on_release(uintptr_t base, size_t size) {
    (void)base;
    (void)size;
}

/* The C library maps a thread's stack by a way of its own, perhaps where an allocation was. */
void on_thread_start(int number) {
    (void)number;
    pthread_attr_t attributes;
    if (!is_recording() || pthread_getattr_np(pthread_self(), &attributes))
        return;
    void *start;
    size_t size;
    if (!pthread_attr_getstack(&attributes, &start, &size))
        record_unnamed((uintptr_t)start, size);
    pthread_attr_destroy(&attributes);
}
