/* Lets a test ask the shim's own code where a page of a placement's first site goes. */
#include "placement/plan.h"

bool load(const char *path) {
    plan = (struct plan){0};
    return read_plan(path);
}

int target(uintptr_t base, size_t size, uint64_t order, uintptr_t address) {
    struct extent extent = {.site = &plan.sites[0], .base = base, .size = size, .order = order};
    return target_of(&extent, address);
}
