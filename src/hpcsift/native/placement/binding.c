/* From the targets of an allocation's pages to as few ranges as possible.
 *
 * Every run of pages with a policy of its own is a mapping. A process may have some 65,000, and then its malloc fails,
 * so the placer counts those that it adds, and takes half at most.
 */
#include "placement/placer.h"

#include <stdio.h>
#include <sys/mman.h>

/* Linux's default for vm.max_map_count. */
enum { USUAL_MAPPING_LIMIT = 65530 };
/* The rest of our mappings is kept for allocations that are touched in place, which need two each. */
static const double SHARE_FOR_RUNS = 0.9;

static long mappings;
static long most_mappings = USUAL_MAPPING_LIMIT / 2;

void read_mapping_limit(void) {
    FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
    if (!file)
        return;
    long limit;
    if (fscanf(file, "%ld", &limit) == 1)
        most_mappings = limit / 2;
    fclose(file);
}

static void count_mappings(struct allocation *allocation, long added) {
    allocation->mappings = added;
    mappings += added;
}

/* The first page whose middle lies at or after the address. */
static uintptr_t page_from(uintptr_t address) {
    return (address + page_size / 2 - 1) / page_size * page_size;
}

struct pages pages_of(const struct extent *extent) {
    return (struct pages){page_from(extent->base), page_from(extent->base + extent->size)};
}

/* Neighbouring pages that have one target. */
struct run {
    const struct site *site;
    uintptr_t start;
    uintptr_t end;
    int target;
};

/* The run that begins at `start`, and goes no further than `limit`. */
static struct run run_from(const struct extent *extent, uintptr_t start, uintptr_t limit) {
    struct run run = {extent->site, start, start + page_size, target_of(extent, start)};
    while (run.end < limit && target_of(extent, run.end) == run.target)
        run.end += page_size;
    return run;
}

static void bind_run(const struct run *run) {
    if (run->target != NONE && run->start < run->end)
        bind_range(run->site, run->start, run->end, run->target, true);
}

/* Neighbours with one target are bound in one call, since a call that moves pages is slow. Once it is bound, the
 * pending run is empty, and still tells where the last one ended. */
static struct run pending = {.target = NONE};

static void bind_pending(void) {
    bind_run(&pending);
    pending.start = pending.end;
}

static bool continues_pending(const struct run *run) {
    /* An interleaved target is the number of a rule, which means something only within its site. */
    bool same_target = run->target == pending.target && (run->target < INTERLEAVED || run->site == pending.site);
    return same_target && run->start == pending.end;
}

/* A range with n runs splits its mapping into n + 2. But the kernel joins neighbours of one policy, such as rows that
 * were allocated one after another, so a first run that continues the last adds nothing. */
static long mappings_needed(const struct extent *extent, struct pages pages) {
    long needed = 1;
    uintptr_t start = pages.start;
    while (start < pages.end) {
        struct run run = run_from(extent, start, pages.end);
        if (start == pages.start && continues_pending(&run))
            needed = 0;
        else
            needed++;
        start = run.end;
    }
    return needed;
}

/* Binds all runs but the last, which stays pending. Returns false, and does nothing, if they are too many. */
static bool add_runs(struct allocation *allocation) {
    struct pages pages = pages_of(&allocation->extent);
    long needed = mappings_needed(&allocation->extent, pages);
    if (needed && mappings + needed > SHARE_FOR_RUNS * most_mappings)
        return false;
    count_mappings(allocation, needed);
    for (uintptr_t start = pages.start; start < pages.end; start = pending.end) {
        struct run run = run_from(&allocation->extent, start, pages.end);
        if (continues_pending(&run))
            run.start = pending.start;
        else
            bind_pending();
        pending = run;
    }
    return true;
}

/* Touches the pages that have this target, while the whole allocation prefers it. */
static void touch_target(const struct extent *extent, struct pages pages, int target) {
    bool is_bound = false;
    for (uintptr_t page = pages.start; page < pages.end; page += page_size) {
        if (target_of(extent, page) != target)
            continue;
        if (!is_bound)
            bind_range(extent->site, pages.start, pages.end, target, false);
        is_bound = true;
        /* This writes and changes nothing. The middle of the page is the allocation's own. */
        __atomic_fetch_or((volatile char *)(page + page_size / 2), 0, __ATOMIC_RELAXED);
    }
}

/* With no room for a mapping for each run, the pages are made now, each on its node. */
static void touch_in_place(struct allocation *allocation) {
    const struct extent *extent = &allocation->extent;
    struct pages pages = pages_of(extent);
    bool has_own_mapping = mappings + 2 <= most_mappings;
    if (has_own_mapping) {
        count_mappings(allocation, 2);
        madvise((void *)pages.start, pages.end - pages.start, MADV_NOHUGEPAGE);
    }
    for (int node = 0; node < plan.nodes; node++)
        touch_target(extent, pages, node);
    for (size_t number = 0; number < extent->site->rule_count; number++) {
        if (extent->site->rules[number].interleaved)
            touch_target(extent, pages, INTERLEAVED + number);
    }
    if (has_own_mapping)
        bind_to_first_touch(pages.start, pages.end);
    else
        unbind_range(pages.start, pages.end);
}

/* The parts of a mapping that was split before its first write cannot be joined again, and mremap would then fail. So a
 * fresh mapping is written to once, and that page is given back. */
static void make_joinable(const struct extent *extent) {
    *(volatile char *)extent->base = 0;
    madvise((void *)extent->base, extent->size, MADV_DONTNEED);
}

void bind_pages(struct allocation *allocation, bool fresh) {
    if (fresh)
        make_joinable(&allocation->extent);
    if (add_runs(allocation))
        bind_pending();
    else
        touch_in_place(allocation);
}

void discount_mappings(struct allocation *allocation) {
    mappings -= allocation->mappings;
    allocation->mappings = 0;
    pending = (struct run){.target = NONE};
}

static void clear_policy(struct allocation *allocation) {
    struct pages pages = pages_of(&allocation->extent);
    unbind_range(pages.start, pages.end);
    discount_mappings(allocation);
}

/* The program has this memory already, so it cannot be touched in place. The pages that are present move, and each
 * run's mapping is given back at once. */
static void move_without_binding(const struct extent *extent) {
    struct pages pages = pages_of(extent);
    uintptr_t start = pages.start;
    while (start < pages.end) {
        struct run run = run_from(extent, start, pages.end);
        bind_run(&run);
        unbind_range(run.start, run.end);
        start = run.end;
    }
}

void rebind_site(struct site *site) {
    for (struct allocation *allocation = site->oldest; allocation; allocation = allocation->newer)
        clear_policy(allocation);
    for (struct allocation *allocation = site->oldest; allocation; allocation = allocation->newer) {
        if (!add_runs(allocation))
            move_without_binding(&allocation->extent);
    }
    bind_pending();
}

/* Otherwise whatever gets this memory next would inherit the policy. A row that was joined to its neighbours keeps it,
 * since a gap among them would be one more mapping. */
void unbind_pages(struct allocation *allocation) {
    if (allocation->mappings)
        clear_policy(allocation);
}
