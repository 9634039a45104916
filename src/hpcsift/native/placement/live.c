/* The planned sites' allocations that have not been freed, by address and in the order made.
 *
 * Every free of the program's searches the table, without the lock. So a record never leaves its chain. It is marked
 * as unused, and serves the next allocation that has the same chain.
 */
#include "placement/placer.h"

static struct table live = TABLE(18);

static struct allocation *record_in_chain(uint64_t hash, uintptr_t base) {
    TABLE_CANDIDATES (struct allocation, allocation, &live, hash) {
        if (LOAD(allocation->extent.base) == base)
            return allocation;
    }
    return NULL;
}

struct allocation *find_allocation(uintptr_t base) {
    if (!base)
        return NULL;
    return record_in_chain(mixed(base), base);
}

/* The records do not come from malloc, which may be the very caller of the mmap that is being placed. */
static struct allocation *new_record(void) {
    enum { BATCH = 1 << 14 };
    static struct allocation *batch;
    static size_t used;
    if (!batch || used == BATCH) {
        batch = own_memory(BATCH * sizeof *batch);
        used = 0;
    }
    if (!batch)
        return NULL;
    return &batch[used++];
}

/* Returns NULL if there is no memory. */
static struct allocation *unused_record_for(uintptr_t base) {
    struct allocation *allocation = record_in_chain(mixed(base), 0);
    if (allocation)
        return allocation;
    allocation = new_record();
    if (allocation)
        table_add(&live, mixed(base), &allocation->link);
    return allocation;
}

static void add_to_site(struct allocation *allocation) {
    struct site *site = allocation->extent.site;
    allocation->older = site->newest;
    allocation->newer = NULL;
    if (site->newest)
        site->newest->newer = allocation;
    else
        site->oldest = allocation;
    site->newest = allocation;
    site->live++;
}

static void remove_record(struct allocation *allocation) {
    struct site *site = allocation->extent.site;
    if (allocation->older)
        allocation->older->newer = allocation->newer;
    else
        site->oldest = allocation->newer;
    if (allocation->newer)
        allocation->newer->older = allocation->older;
    else
        site->newest = allocation->older;
    site->live--;
    STORE(allocation->extent.base, 0);
}

void release(struct allocation *allocation) {
    if (checking)
        check_pages(&allocation->extent, &allocation->extent.site->found);
    unbind_pages(allocation);
    remove_record(allocation);
}

void forget(struct allocation *allocation) {
    discount_mappings(allocation);
    remove_record(allocation);
}

static void assume_count(struct site *site, uint64_t count) {
    STORE(site->assumed, count);
    rebind_site(site);
}

/* At another size a site may make another number of allocations. When the threads start, it has usually made them. One
 * that has freed most of its own repeats them in each step, and keeps the planned number. */
void recount_positions(void) {
    static bool done;
    if (done)
        return;
    done = true;
    for (size_t index = 0; index < plan.site_count; index++) {
        struct site *site = &plan.sites[index];
        uint64_t made = LOAD(site->made);
        if (goes_by_position(site) && made != site->assumed && 2 * site->live > made)
            assume_count(site, made);
    }
}

/* Whether a site that was recounted makes more allocations, so that it had not finished after all. */
static bool exceeds_recount(const struct site *site) {
    uint64_t assumed = LOAD(site->assumed);
    return assumed < site->planned && LOAD(site->made) == assumed;
}

/* Under the lock. Returns the allocation's order. */
static uint64_t count_made(struct site *site) {
    if (exceeds_recount(site) && site->live)
        assume_count(site, site->planned);
    return __atomic_fetch_add(&site->made, 1, __ATOMIC_RELAXED);
}

void count_small(struct site *site, size_t size) {
    __atomic_fetch_add(&site->found.small_bytes, size, __ATOMIC_RELAXED);
    if (!exceeds_recount(site)) {
        __atomic_fetch_add(&site->made, 1, __ATOMIC_RELAXED);
        return;
    }
    struct guard guard;
    lock_changes(&guard);
    count_made(site);
    unlock_changes(&guard);
}

void place(struct site *site, uintptr_t base, size_t size, bool fresh) {
    uint64_t order = count_made(site);
    if (size < page_size) {
        __atomic_fetch_add(&site->found.small_bytes, size, __ATOMIC_RELAXED);
        return;
    }
    /* A mapping that was unmapped in pieces has never been released. */
    struct allocation *outdated = find_allocation(base);
    if (outdated)
        forget(outdated);
    struct allocation *allocation = unused_record_for(base);
    if (!allocation)
        return;
    allocation->extent.site = site;
    allocation->extent.size = size;
    allocation->extent.order = order;
    STORE(allocation->extent.base, base);
    add_to_site(allocation);
    bind_pages(allocation, fresh);
}
