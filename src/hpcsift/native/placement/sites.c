/* From a call to its site, by a walk up the stack through the plan's tables of code. */
#include "placement/placer.h"

static const struct code *code_in(const struct module *module, int stage, uintptr_t offset) {
    size_t low = 0;
    size_t high = module->code_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct code *code = &module->code[middle];
        if (stage < code->stage || (stage == code->stage && offset < code->low))
            high = middle;
        else if (stage > code->stage || offset >= code->high)
            low = middle + 1;
        else
            return code;
    }
    return NULL;
}

static const struct code *code_at(int stage, uintptr_t address) {
    for (size_t index = 0; index < plan.module_count; index++) {
        const struct module *module = &plan.modules[index];
        if (address < LOAD(module->high) && address >= module->low)
            return code_in(module, stage, address - module->bias);
    }
    return NULL;
}

struct walk {
    int stage;
    int site;
};

/* Returns whether the walk goes on. */
static bool visit_call(uintptr_t address, void *context) {
    struct walk *walk = context;
    const struct code *code = code_at(walk->stage, address);
    if (code) {
        walk->site = code->site;
        walk->stage = code->next_stage;
        return walk->stage != FIRST_STAGE;
    }
    /* All of the user's lines have an entry at the first stage. Libraries and the system's headers have none, and the
     * walk passes through them to the line that called them. */
    return walk->stage == FIRST_STAGE || !code_at(FIRST_STAGE, address);
}

struct site *calling_site(uintptr_t caller, bool thorough) {
    struct walk walk = {FIRST_STAGE, NONE};
    bool goes_on = visit_call(caller, &walk);
    if (goes_on && thorough) {
        walk = (struct walk){FIRST_STAGE, NONE};
        struct guard guard;
        guard_enter(&guard);
        hold_up_forks();
        walk_stack(caller, visit_call, &walk);
        allow_forks();
        guard_leave(&guard);
    }
    return walk.site == NONE ? NULL : &plan.sites[walk.site];
}
