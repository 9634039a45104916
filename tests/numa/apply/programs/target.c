/* Lets a test ask the shim's own code where a page of a placement's first site goes. */
#include "shim.h"

#include <stdio.h>

void say(const char *format, ...) { fputs(format, stderr); }

bool load(const char *path) {
    plan = (struct placement){0};
    return read_placement(path);
}

int target(uintptr_t base, size_t size, uint64_t order, uintptr_t address) {
    return target_of(&(struct allocation){.base = base, .size = size, .site = plan.sites, .order = order}, address);
}
