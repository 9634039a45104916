/* This machine's nodes, as far as the process may use them. */
#include "placement/placer.h"

#include <linux/mempolicy.h>
#include <stdio.h>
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

void add_memory_of(const struct site *site, int target, struct set *memory) {
    if (target < INTERLEAVED) {
        set_add(memory, nodes[target].memory);
        return;
    }
    const struct rule *rule = &site->rules[target - INTERLEAVED];
    for (int index = 0; index < rule->node_count; index++)
        set_add(memory, nodes[rule->nodes[index]].memory);
}

static bool is_empty(const struct set *set) {
    for (size_t index = 0; index < LENGTH(set->words); index++) {
        if (set->words[index])
            return false;
    }
    return true;
}

static void keep_only(struct set *set, const struct set *allowed) {
    for (size_t index = 0; index < LENGTH(set->words); index++)
        set->words[index] &= allowed->words[index];
}

/* Reads a list such as 0-3,8. The set is empty if the file is missing. */
static struct set read_list(const char *path) {
    struct set set = {0};
    FILE *file = fopen(path, "re");
    if (!file)
        return set;
    int first;
    while (fscanf(file, "%d", &first) == 1) {
        int last;
        if (fscanf(file, "-%d", &last) != 1)
            last = first;
        for (int member = first; member <= last && member < MAX_CPUS; member++)
            set_add(&set, member);
        fgetc(file); /* The comma. */
    }
    fclose(file);
    return set;
}

static struct set cpus_of(int id) {
    char path[64];
    snprintf(path, sizeof path, NODES "node%d/cpulist", id);
    return read_list(path);
}

static int nearest_memory(int id, const struct set *online, const struct set *with_memory) {
    if (set_has(with_memory, id))
        return id;
    char path[64];
    snprintf(path, sizeof path, NODES "node%d/distance", id);
    FILE *file = fopen(path, "re");
    if (!file)
        return id;
    int nearest = id;
    int least = INT_MAX;
    /* The file lists a distance for each node that is online. */
    for (int other = 0; other < MAX_NODES; other++) {
        int distance;
        if (!set_has(online, other) || fscanf(file, "%d", &distance) != 1)
            continue;
        if (set_has(with_memory, other) && distance < least) {
            nearest = other;
            least = distance;
        }
    }
    fclose(file);
    return nearest;
}

/* Fills in `nodes` with those on which the process may run, and returns how many they are. `present` gets the number
 * of all that have processors. */
static int find_nodes(int *present) {
    struct set online = read_list(NODES "online");
    struct set with_memory = read_list(NODES "has_memory");
    int usable = 0;
    *present = 0;
    for (int id = 0; id < MAX_NODES; id++) {
        if (!set_has(&online, id))
            continue;
        struct set cpus = cpus_of(id);
        if (!is_empty(&cpus))
            ++*present;
        keep_only(&cpus, allowed_cpus());
        if (!is_empty(&cpus))
            nodes[usable++] = (struct node){cpus, nearest_memory(id, &online, &with_memory)};
    }
    return usable;
}

/* A cpuset may allow a node's processors and not its memory. */
static bool may_use_memory(void) {
    struct set allowed = {0};
    if (syscall(SYS_get_mempolicy, NULL, &allowed, MAX_NODES + 1L, NULL, (long)MPOL_F_MEMS_ALLOWED))
        return true;
    for (int node = 0; node < plan.nodes; node++) {
        if (!set_has(&allowed, nodes[node].memory)) {
            say("warning: this process may not use the memory of node %d, so it runs unplaced.", nodes[node].memory);
            return false;
        }
    }
    return true;
}

bool fit_machine(void) {
    int present;
    int usable = find_nodes(&present);
    if (usable == plan.nodes)
        return may_use_memory();
    const char *noun = plan.nodes == 1 ? "node" : "nodes";
    if (!present)
        say("warning: the system shows no nodes in " NODES ", so the program runs unplaced.");
    else if (usable < present)
        say("warning: the plan is for %d %s, and this process is confined to %d of %d, so it runs unplaced.",
            plan.nodes, noun, usable, present);
    else
        say("warning: the plan is for %d %s, and this machine has %d, so the program runs unplaced.", plan.nodes, noun,
            usable);
    return false;
}
