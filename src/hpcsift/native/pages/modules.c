/* The binaries that have hooks. Only their frames are kept in a stack. */
#include "pages/recorder.h"

#include <string.h>

/* A library that is loaded again at another address counts again. */
enum { MAX_MODULES = 1024 };

/* In the order of the file `modules`. Entries are added under the lock, and read without it. */
static struct {
    const struct module *record;
    bool loaded;
} known[MAX_MODULES];
static int known_count;

enum { NO_MODULE = -1 };

static int module_at(uintptr_t address) {
    for (int index = LOAD(known_count) - 1; index >= 0; index--) {
        const struct module *module = known[index].record;
        if (module->low <= address && address < module->high && LOAD(known[index].loaded))
            return index;
    }
    return NO_MODULE;
}

uint64_t frame_of(uintptr_t code) {
    int index = module_at(code);
    if (index == NO_MODULE)
        return 0;
    uint64_t offset = code - known[index].record->bias;
    return (uint64_t)(index + 1) << ADDRESS_BITS | offset;
}

bool is_zeroed_global(uintptr_t address) {
    int index = module_at(address);
    return index != NO_MODULE && address >> PAGE_BITS > known[index].record->zeroed >> PAGE_BITS;
}

static bool is_same(const struct module *module, const struct binary *binary) {
    return module->bias == binary->bias && module->size == binary->size && module->modified_ns == binary->modified_ns &&
           !strncmp(module->path, binary->path, sizeof module->path - 1);
}

static void fill_in(struct module *module, const struct binary *binary) {
    module->bias = binary->bias;
    module->low = binary->low;
    module->high = binary->high;
    module->zeroed = binary->zeroed;
    module->size = binary->size;
    module->modified_ns = binary->modified_ns;
    memcpy(module->path, binary->path, strnlen(binary->path, sizeof module->path - 1));
    STORE(module->ready, true);
}

/* Under the lock. */
static void note_loaded(const struct binary *binary) {
    for (int index = 0; index < known_count; index++) {
        if (is_same(known[index].record, binary)) {
            STORE(known[index].loaded, true);
            return;
        }
    }
    if (known_count == MAX_MODULES) {
        say("warning: hpcsift follows %d libraries with hooks, so the sites of %s are not recorded.", MAX_MODULES,
            binary->path);
        return;
    }
    struct module *module = new_record(&modules);
    if (!module)
        return;
    fill_in(module, binary);
    known[known_count].record = module;
    known[known_count].loaded = true;
    STORE(known_count, known_count + 1);
}

void add_module(uintptr_t code) {
    struct binary binary;
    hold_up_forks();
    bool found = binary_at(code, &binary);
    allow_forks();
    if (!found)
        return;
    struct guard guard;
    lock_changes(&guard);
    note_loaded(&binary);
    /* The loader maps a library by a way of its own, perhaps where an allocation was. */
    give_pages(binary.low, binary.high - binary.low, NULL, 0);
    unlock_changes(&guard);
}

static int has_bias(struct dl_phdr_info *loaded, size_t size, void *bias) {
    (void)size;
    return loaded->dlpi_addr == *(uintptr_t *)bias;
}

void before_dlclose(void) {
}

/* Another library may come to lie where a module was, and its calls must not get the module's names. */
void after_dlclose(void) {
    if (LOAD(state) != RECORDING || is_forked_child)
        return;
    hold_up_forks();
    for (int index = 0; index < LOAD(known_count); index++) {
        uintptr_t bias = known[index].record->bias;
        if (LOAD(known[index].loaded) && !dl_iterate_phdr(has_bias, &bias))
            STORE(known[index].loaded, false);
    }
    allow_forks();
}
