/* Asking the kernel where the planned sites' pages are, when they are freed or the program ends. */
#include "placement/placer.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The pages that one system call asks about. */
enum { BATCH = 512 };

/* The errno with which the system refused to tell, or 0. */
static int refusal;

static bool is_on_target(const struct site *site, int target, int node) {
    if (target < INTERLEAVED)
        return nodes[target].memory == node;
    struct set memory = {0};
    add_memory_of(site, target, &memory);
    return set_has(&memory, node);
}

/* `node` is negative for a page that is not present. */
static void count_page(const struct extent *extent, uintptr_t page, int node, struct findings *findings) {
    int target = target_of(extent, page);
    if (target == NONE)
        findings->unruled++;
    else if (node < 0)
        findings->untouched++;
    else if (is_on_target(extent->site, target, node))
        findings->in_place++;
    else
        findings->elsewhere++;
}

void check_pages(const struct extent *extent, struct findings *findings) {
    /* They are too large for a small stack, and the lock guards them. */
    static uintptr_t batch[BATCH];
    static int found_nodes[BATCH];
    struct pages pages = pages_of(extent);
    uintptr_t page = pages.start;
    while (page < pages.end) {
        long count = 0;
        for (; count < BATCH && page < pages.end; page += page_size)
            batch[count++] = page;
        /* With no nodes given, this moves nothing. */
        if (syscall(SYS_move_pages, 0L, count, batch, NULL, found_nodes, 0L)) {
            refusal = errno;
            return;
        }
        for (long index = 0; index < count; index++)
            count_page(extent, batch[index], found_nodes[index], findings);
    }
}

void add_findings(struct findings *sum, const struct findings *findings) {
    sum->in_place += findings->in_place;
    sum->elsewhere += findings->elsewhere;
    sum->untouched += findings->untouched;
    sum->unruled += findings->unruled;
    __atomic_fetch_add(&sum->small_bytes, findings->small_bytes, __ATOMIC_RELAXED);
}

enum { REMARKS_BYTES = 256 };

static void add_remark(char *remarks, uint64_t pages, const char *words) {
    size_t used = strlen(remarks);
    if (pages)
        snprintf(remarks + used, REMARKS_BYTES - used, "%c %" PRIu64 " %s", used ? ',' : ';', pages, words);
}

static void report(const char *label, const struct findings *found) {
    uint64_t small = (found->small_bytes + page_size - 1) / page_size;
    char remarks[REMARKS_BYTES] = "";
    add_remark(remarks, found->elsewhere, "elsewhere");
    add_remark(remarks, found->untouched, "never written");
    add_remark(remarks, found->unruled, "under no rule");
    add_remark(remarks, small, "in allocations under a page");
    uint64_t all = found->in_place + found->elsewhere + found->untouched + found->unruled + small;
    /* The share is rounded down, so that 100% is all. It is printed from integers, whatever the program's locale. */
    int per_mille = all ? 1000 * found->in_place / all : 0;
    say("check: %s: %" PRIu64 " of %" PRIu64 " pages (%d.%d%%) are on their nodes%s.", label, found->in_place, all,
        per_mille / 10, per_mille % 10, remarks);
}

static void check_live_allocations(struct site *site) {
    for (const struct allocation *allocation = site->oldest; allocation; allocation = allocation->newer)
        check_pages(&allocation->extent, &site->found);
}

void report_pages(void) {
    for (size_t index = 0; index < plan.site_count; index++)
        check_live_allocations(&plan.sites[index]);
    if (refusal) {
        errno = refusal;
        say("warning: the system refuses move_pages (%m), so the pages cannot be checked.");
        return;
    }
    struct findings sum = {0};
    for (size_t index = 0; index < plan.site_count; index++) {
        const struct site *site = &plan.sites[index];
        if (site->made || site->found.small_bytes)
            report(site->name, &site->found);
        add_findings(&sum, &site->found);
    }
    report("all planned sites", &sum);
}
