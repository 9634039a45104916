/* Asking the kernel where the planned sites' pages are, when they are freed or the program ends. */
#include "shim.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BATCH = 512 };
static int refusal;

static bool is_on_target(const struct site *site, int target, int node) {
    if (target < MAX_NODES)
        return nodes[target].memory == node;
    const struct rule *rule = &site->rules[target - MAX_NODES];
    for (int at = 0; at < rule->node_count; at++)
        if (nodes[rule->nodes[at]].memory == node)
            return true;
    return false;
}

void check_pages(const struct allocation *allocation) {
    struct findings *found = &allocation->site->found;
    uintptr_t start, end, page = sysconf(_SC_PAGESIZE);
    pages_of(allocation, &start, &end);
    while (start < end) {
        static uintptr_t pages[BATCH];
        static int places[BATCH];
        long count = 0;
        for (; count < BATCH && start < end; start += page)
            pages[count++] = start;
        /* With no nodes given, this moves nothing. */
        if (syscall(SYS_move_pages, 0L, count, pages, NULL, places, 0L)) {
            refusal = errno;
            return;
        }
        for (long at = 0; at < count; at++) {
            int target = target_of(allocation, pages[at]);
            if (target == NONE)
                found->unruled++;
            else if (places[at] < 0)
                found->untouched++;
            else if (is_on_target(allocation->site, target, places[at]))
                found->in_place++;
            else
                found->elsewhere++;
        }
    }
}

static void report(const char *label, const struct findings *found) {
    uint64_t page = sysconf(_SC_PAGESIZE), small = (found->small_bytes + page - 1) / page;
    const struct {
        uint64_t pages;
        const char *words;
    } others[] = {{found->elsewhere, "elsewhere"},
                  {found->untouched, "never written"},
                  {found->unruled, "under no rule"},
                  {small, "in allocations under a page"}};
    uint64_t all = found->in_place;
    char rest[256] = "";
    for (size_t at = 0; at < LENGTH(others); at++) {
        all += others[at].pages;
        if (others[at].pages)
            sprintf(rest + strlen(rest), "%s %" PRIu64 " %s", *rest ? "," : ";", others[at].pages, others[at].words);
    }
    /* Rounded down, so that 100% is all; and as whole numbers, whatever the program's locale. */
    int tenths = all ? 1000 * found->in_place / all : 0;
    say("check: %s: %" PRIu64 " of %" PRIu64 " pages (%d.%d%%) are on their nodes%s.", label, found->in_place, all,
        tenths / 10, tenths % 10, rest);
}

void report_pages(void) {
    struct findings sum = {0};
    if (refusal) {
        say("warning: the system refuses move_pages (%s), so the pages cannot be checked.", strerror(refusal));
        return;
    }
    for (const struct site *site = plan.sites; site < plan.sites + plan.site_count; site++) {
        if (site->made || site->found.small_bytes)
            report(site->name, &site->found);
        sum.in_place += site->found.in_place;
        sum.elsewhere += site->found.elsewhere;
        sum.untouched += site->found.untouched;
        sum.unruled += site->found.unruled;
        sum.small_bytes += site->found.small_bytes;
    }
    report("all planned sites", &sum);
}
