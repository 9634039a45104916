/* This machine's nodes, as far as the process may use them. */
#include "shim.h"

#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NODES "/sys/devices/system/node/"

struct node nodes[MAX_NODES];

const struct set *allowed_cpus(void) {
    static struct set allowed;
    static bool known;
    if (!LOAD(known)) {
        syscall(SYS_sched_getaffinity, 0L, sizeof allowed, &allowed);
        STORE(known, true);
    }
    return &allowed;
}

/* A list such as 0-3,8. Empty if the file is missing. */
static struct set read_list(const char *path) {
    struct set set = {0};
    FILE *file = fopen(path, "re");
    for (int low, high; file && fscanf(file, "%d", &low) == 1; fgetc(file)) {
        if (fscanf(file, "-%d", &high) != 1)
            high = low;
        for (int member = low; member <= high && member < MAX_CPUS; member++)
            add(&set, member);
    }
    if (file)
        fclose(file);
    return set;
}

static int nearest_memory(int id, const struct set *online, const struct set *with_memory) {
    char path[64];
    snprintf(path, sizeof path, NODES "node%d/distance", id);
    FILE *file = has(with_memory, id) ? NULL : fopen(path, "re");
    int nearest = id, least = 1 << 30;
    for (int other = 0, distance; file && other < MAX_NODES; other++)
        if (has(online, other) && fscanf(file, "%d", &distance) == 1 && has(with_memory, other) && distance < least) {
            nearest = other;
            least = distance;
        }
    if (file)
        fclose(file);
    return nearest;
}

bool fit_machine(void) {
    struct set online = read_list(NODES "online"), with_memory = read_list(NODES "has_memory"), allowed_memory = {0};
    bool memory_known =
        !syscall(SYS_get_mempolicy, NULL, &allowed_memory, MAX_NODES + 1L, NULL, (long)MPOL_F_MEMS_ALLOWED);
    int present = 0, usable = 0, forbidden = NONE;
    for (int id = 0; id < MAX_NODES; id++) {
        if (!has(&online, id))
            continue;
        char path[64];
        snprintf(path, sizeof path, NODES "node%d/cpulist", id);
        struct set cpus = read_list(path);
        unsigned long any = 0, any_allowed = 0;
        for (size_t at = 0; at < LENGTH(cpus.words); at++) {
            any |= cpus.words[at];
            any_allowed |= cpus.words[at] &= allowed_cpus()->words[at];
        }
        present += any != 0;
        if (!any_allowed)
            continue;
        int memory = nearest_memory(id, &online, &with_memory);
        if (memory_known && !has(&allowed_memory, memory))
            forbidden = memory;
        nodes[usable++] = (struct node){cpus, memory};
    }
    const char *nouns = plan.nodes == 1 ? "node" : "nodes";
    if (!present)
        say("warning: the system shows no nodes in " NODES ", so the program runs unplaced.");
    else if (usable != plan.nodes && usable < present)
        say("warning: the plan is for %d %s, and this process is confined to %d of %d, so it runs unplaced.",
            plan.nodes, nouns, usable, present);
    else if (usable != plan.nodes)
        say("warning: the plan is for %d %s, and this machine has %d, so the program runs unplaced.", plan.nodes, nouns,
            usable);
    else if (forbidden != NONE)
        say("warning: this process may not use the memory of node %d, so it runs unplaced.", forbidden);
    return usable == plan.nodes && forbidden == NONE;
}
