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

void prefer_for_everything(int node) {
    struct set where = memory_of(node);
    syscall(SYS_set_mempolicy, (long)MPOL_PREFERRED, &where, MAX_NODES + 1L);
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

/* For a pattern too fine for a mapping per run: touch each node's pages while the whole prefers that node. */
static void touch_in_place(const struct allocation *allocation, uintptr_t start, uintptr_t end) {
    madvise((void *)start, end - start, MADV_NOHUGEPAGE);
    for (int node = 0; node < plan.nodes; node++) {
        bind_run(allocation->site, start, end, node, false);
        for (uintptr_t at = start; at < end; at += page)
            if (target_of(allocation, at) == node)
                __atomic_fetch_or((volatile char *)(at + page / 2), 0, __ATOMIC_RELAXED);
    }
    /* With no node named, this is first touch, and AutoNUMA still keeps away. */
    set_policy(start, end, MPOL_PREFERRED, NULL, 0);
}

void bind_pages(struct allocation *allocation, bool just_made, bool fresh) {
    static uintptr_t last_end;
    static int last_target;
    uintptr_t start, end;
    int target = NONE;
    long runs = 0;
    pages_of(allocation, &start, &end);
    for (uintptr_t at = start; at < end; runs++)
        at = run_from(allocation, at, end, &target);
    /* The kernel joins neighbours of one policy, such as rows that were allocated one after another. */
    bool joins = start == last_end && target_of(allocation, start) == last_target;
    long added = joins ? runs - 1 : runs + 1;
    bool fits = mappings + added <= most_mappings * 0.9;
    if (!fits && (!just_made || mappings + 2 > most_mappings)) {
        warn_once("binding them would need too many mappings");
        return;
    }
    mappings += allocation->mappings = fits ? added : 2;
    last_end = fits ? end : 0;
    last_target = target;
    if (fresh && runs > 1) {
        /* Parts of a mapping that was never written to cannot be joined again, and mremap would then fail. */
        *(volatile char *)allocation->base = 0;
        madvise((void *)allocation->base, allocation->size, MADV_DONTNEED);
    }
    if (!fits)
        touch_in_place(allocation, start, end);
    for (uintptr_t at = start, stop; fits && at < end; at = stop) {
        stop = run_from(allocation, at, end, &target);
        if (target != NONE)
            bind_run(allocation->site, at, stop, target, true);
    }
}

/* Else whatever gets this memory next would inherit the policy. */
void unbind_pages(struct allocation *allocation) {
    uintptr_t start, end;
    pages_of(allocation, &start, &end);
    set_policy(start, end, MPOL_DEFAULT, NULL, 0);
    mappings -= allocation->mappings;
    allocation->mappings = 0;
}
