/* Telling the kernel where pages go. A preferred node lets them spill over when it is full, and keeps AutoNUMA away. */
#include "shim.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_COLD
#define MADV_COLD 20
#endif

/* Every run of pages with a policy of its own is a mapping. A process may have some 65,000, and then its malloc fails,
 * so the shim takes half at most. */
static long mappings, most_mappings = 65530 / 2;
static uintptr_t page;

static long set_policy(uintptr_t start, uintptr_t end, long mode, const struct set *where, long flags) {
    return syscall(SYS_mbind, start, end - start, mode, where, where ? MAX_NODES + 1L : 0L, flags);
}

static struct set memory_of(int node) {
    struct set where = {0};
    add(&where, nodes[node].memory);
    return where;
}

static void warn_once(const char *cause) {
    static bool warned;
    if (!warned)
        say("warning: some of the planned pages stay unplaced: %s.", cause);
    warned = true;
}

bool can_bind(void) {
    page = sysconf(_SC_PAGESIZE);
    FILE *limit = fopen("/proc/sys/vm/max_map_count", "re");
    if (limit && fscanf(limit, "%ld", &most_mappings) == 1)
        most_mappings /= 2;
    if (limit)
        fclose(limit);
    struct set where = memory_of(0);
    uintptr_t trial = (uintptr_t)own_memory(page);
    if (set_policy(trial, trial + page, MPOL_PREFERRED, &where, 0)) {
        say("warning: the system refuses mbind (%m), so the program runs unplaced. A container needs CAP_SYS_NICE.");
        return false;
    }
    return true;
}

void interleave_everything(void) {
    struct set where = {0};
    for (int node = 0; node < plan.nodes; node++)
        add(&where, nodes[node].memory);
    syscall(SYS_set_mempolicy, (long)MPOL_INTERLEAVE, &where, MAX_NODES + 1L);
}

void pages_of(const struct allocation *allocation, uintptr_t *start, uintptr_t *end) {
    *start = (allocation->base + page / 2 - 1) & -page;
    *end = (allocation->base + allocation->size + page / 2 - 1) & -page;
}

/* Where the run of pages ends that share the target of the page at `start`. */
static uintptr_t run_from(const struct allocation *allocation, uintptr_t start, uintptr_t end, int *target) {
    *target = target_of(allocation, start);
    while ((start += page) < end && target_of(allocation, start) == *target)
        continue;
    return start;
}

static void bind_run(const struct site *site, uintptr_t start, uintptr_t end, int target, bool move) {
    struct set where = target < MAX_NODES ? memory_of(target) : (struct set){0};
    const struct rule *rule = target < MAX_NODES ? NULL : &site->rules[target - MAX_NODES];
    for (int at = 0; rule && at < rule->node_count; at++)
        add(&where, nodes[rule->nodes[at]].memory);
    long mode = rule ? MPOL_INTERLEAVE : MPOL_PREFERRED;
    /* Asking to move stops every processor for a moment, even if nothing is there to move. So ask first. */
    long failed = set_policy(start, end, mode, &where, move ? MPOL_MF_STRICT : 0);
    if (failed && errno == EIO) {
        /* A huge page would move whole. This advice splits those that reach past either end. */
        madvise((void *)start, page, MADV_COLD);
        madvise((void *)(end - page), page, MADV_COLD);
        failed = set_policy(start, end, mode, &where, MPOL_MF_MOVE);
    }
    if (failed && errno != EIO)
        warn_once(errno == ENOMEM ? "the process has too many mappings" : "the system refused to bind them");
}

/* Neighbours of one target are bound in one call, since a call that moves pages is slow. */
static struct {
    const struct site *site;
    uintptr_t start, end;
    int target;
} pending = {.target = NONE};

static void bind_pending(void) {
    if (pending.target != NONE && pending.start < pending.end)
        bind_run(pending.site, pending.start, pending.end, pending.target, true);
    pending.start = pending.end;
}

static bool continues(const struct site *site, uintptr_t start, int target) {
    return start == pending.end && target == pending.target && (target < MAX_NODES || site == pending.site);
}

/* Says whether there was room for the mappings. */
static bool add_runs(struct allocation *allocation, uintptr_t start, uintptr_t end) {
    /* The kernel joins neighbours of one policy, such as rows that were allocated one after another. */
    long added = continues(allocation->site, start, target_of(allocation, start)) ? -1 : 1;
    int target;
    for (uintptr_t at = start; at < end; added++)
        at = run_from(allocation, at, end, &target);
    if (added && mappings + added > most_mappings * 0.9)
        return false;
    mappings += allocation->mappings = added;
    for (uintptr_t at = start; at < end; at = pending.end) {
        uintptr_t stop = run_from(allocation, at, end, &target);
        if (!continues(allocation->site, at, target)) {
            bind_pending();
            pending.start = at;
        }
        pending.site = allocation->site;
        pending.end = stop;
        pending.target = target;
    }
    return true;
}

/* With no room for a mapping for each run: touch each target's pages while the whole allocation prefers it. */
static void touch_in_place(struct allocation *allocation, uintptr_t start, uintptr_t end) {
    const struct site *site = allocation->site;
    bool room_for_one = mappings + 2 <= most_mappings;
    if (room_for_one) {
        mappings += allocation->mappings = 2;
        madvise((void *)start, end - start, MADV_NOHUGEPAGE);
    }
    for (size_t number = 0; number < plan.nodes + site->rule_count; number++) {
        int target = number < (size_t)plan.nodes ? number : MAX_NODES + number - plan.nodes;
        if (target >= MAX_NODES && !site->rules[target - MAX_NODES].interleaved)
            continue;
        bool bound = false;
        for (uintptr_t at = start; at < end; at += page) {
            if (target_of(allocation, at) != target)
                continue;
            if (!bound)
                bind_run(site, start, end, target, false);
            bound = true;
            __atomic_fetch_or((volatile char *)(at + page / 2), 0, __ATOMIC_RELAXED);
        }
    }
    /* To prefer no node is first touch, and still keeps AutoNUMA away. The default needs no mapping at all. */
    set_policy(start, end, room_for_one ? MPOL_PREFERRED : MPOL_DEFAULT, NULL, 0);
}

void bind_pages(struct allocation *allocation, bool fresh) {
    uintptr_t start, end;
    pages_of(allocation, &start, &end);
    if (fresh) {
        /* Parts of a mapping that was never written to cannot be joined again, and mremap would then fail. */
        *(volatile char *)allocation->base = 0;
        madvise((void *)allocation->base, allocation->size, MADV_DONTNEED);
    }
    if (add_runs(allocation, start, end))
        bind_pending();
    else
        touch_in_place(allocation, start, end);
}

static void clear_policy(struct allocation *allocation) {
    uintptr_t start, end;
    pages_of(allocation, &start, &end);
    set_policy(start, end, MPOL_DEFAULT, NULL, 0);
    mappings -= allocation->mappings;
    allocation->mappings = 0;
    pending.start = pending.end = 0;
}

void rebind_pages(struct allocation **allocations, size_t count) {
    for (size_t at = 0; at < count; at++)
        clear_policy(allocations[at]);
    for (size_t at = 0; at < count; at++) {
        uintptr_t start, end;
        pages_of(allocations[at], &start, &end);
        if (add_runs(allocations[at], start, end))
            continue;
        /* The program has this memory, so it cannot be touched. Move what is there, and give the mappings back. */
        for (uintptr_t stop; start < end; start = stop) {
            int target;
            stop = run_from(allocations[at], start, end, &target);
            if (target != NONE)
                bind_run(allocations[at]->site, start, stop, target, true);
            set_policy(start, stop, MPOL_DEFAULT, NULL, 0);
        }
    }
    bind_pending();
}

/* Else whatever gets this memory next would inherit the policy. A row among its like keeps it: a gap is a mapping. */
void unbind_pages(struct allocation *allocation) {
    if (allocation->mappings)
        clear_policy(allocation);
}
