/* Which of the plan's modules are loaded, and where. A plug-in may be unloaded, and come back at another address. */
#include "placement/placer.h"

#include <string.h>

/* Whether a module is loaded now, and where. */
struct sighting {
    uintptr_t bias;
    uintptr_t low;
    uintptr_t high; /* 0 if it was not seen. */
};

/* Only one thread uses these at a time, since it holds the loader's lock. */
static struct sighting *sightings;
static struct binary binary;

static void compare_with(struct module *module, struct sighting *sighting) {
    bool same_name = !strcmp(base_name(binary.path), module->name);
    bool same_id = !strcmp(binary.build_id, module->build_id);
    bool has_id = strcmp(binary.build_id, "-") != 0;
    if (same_id && (has_id || same_name)) {
        /* Of two copies, the one that was loaded first holds. */
        if (!sighting->high)
            *sighting = (struct sighting){binary.bias, binary.low, binary.high};
    } else if (same_name && !module->warned) {
        module->warned = true;
        say("warning: %s is not the build that the plan was mapped to, so its sites stay unplaced.", binary.path);
    }
}

static int look_at(struct dl_phdr_info *loaded, size_t size, void *unused) {
    (void)size;
    (void)unused;
    binary_describe(loaded, &binary);
    for (size_t index = 0; index < plan.module_count; index++)
        compare_with(&plan.modules[index], &sightings[index]);
    return false;
}

/* Other threads read the addresses without the lock, so `high` is cleared first and set last. */
static void update(struct module *module, const struct sighting *sighting) {
    if (module->high == sighting->high)
        return;
    if (module->high) {
        STORE(module->high, 0);
        on_module_unloaded(module);
    }
    if (sighting->high) {
        module->bias = sighting->bias;
        module->low = sighting->low;
        STORE(module->high, sighting->high);
        on_module_loaded(module);
    }
}

/* dl_iterate_phdr calls this once, for the program, and holds the loader's lock meanwhile. That lock may be taken again
 * by the same thread. So no library comes or goes between looking at the list and placing the globals. */
static int update_all(struct dl_phdr_info *program, size_t size, void *unused) {
    (void)size;
    (void)unused;
    static unsigned long long known_changes;
    unsigned long long changes = program->dlpi_adds + program->dlpi_subs;
    if (!sightings)
        sightings = own_memory(plan.module_count * sizeof *sightings);
    if (!sightings || changes == known_changes)
        return true;
    known_changes = changes;

    memset(sightings, 0, plan.module_count * sizeof *sightings);
    dl_iterate_phdr(look_at, NULL);
    struct guard guard;
    lock_changes(&guard);
    for (size_t index = 0; index < plan.module_count; index++)
        update(&plan.modules[index], &sightings[index]);
    unlock_changes(&guard);
    return true;
}

/* Returns whether all modules are among them. */
static bool mark_permanent_modules(void) {
    bool all = true;
    for (size_t index = 0; index < plan.module_count; index++) {
        struct module *module = &plan.modules[index];
        module->permanent = module->high != 0;
        all &= module->permanent;
    }
    return all;
}

void find_modules(bool at_start) {
    static bool all_permanent;
    if (LOAD(all_permanent))
        return;
    struct guard guard;
    guard_enter(&guard);
    hold_up_forks();
    dl_iterate_phdr(update_all, NULL);
    allow_forks();
    if (at_start)
        STORE(all_permanent, mark_permanent_modules());
    guard_leave(&guard);
}
