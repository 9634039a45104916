/* From a call to its site: which of the plan's modules are loaded, and where. */
#include "shim.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { MAX_ID_BYTES = 64 };

/* In hexadecimal, or "-". */
static void read_build_id(const struct dl_phdr_info *loaded, char *text) {
    strcpy(text, "-");
    for (const ElfW(Phdr) *part = loaded->dlpi_phdr; part < loaded->dlpi_phdr + loaded->dlpi_phnum; part++) {
        const unsigned char *at = (const void *)(loaded->dlpi_addr + part->p_vaddr), *end = at + part->p_memsz;
        size_t step = part->p_align == 8 ? 8 : 4;
        while (part->p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const void *)at;
            const unsigned char *value = at + (sizeof *note + note->n_namesz + step - 1) / step * step;
            if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && !memcmp(note + 1, "GNU", 4))
                for (size_t byte = 0; byte < note->n_descsz && byte < MAX_ID_BYTES; byte++)
                    sprintf(text + 2 * byte, "%02x", value[byte]);
            at = value + (note->n_descsz + step - 1) / step * step;
        }
    }
}

/* The loader's lock is held, so one thread is here at a time. */
static int visit_module(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size;
    static unsigned long long known_loads;
    bool *first = data;
    if (*first && known_loads == loaded->dlpi_adds)
        return 1;
    *first = false;
    known_loads = loaded->dlpi_adds;
    static char path[PATH_MAX], id[2 * MAX_ID_BYTES + 1];
    module_path(loaded, path);
    read_build_id(loaded, id);
    for (struct module *module = plan.modules; module < plan.modules + plan.module_count; module++) {
        bool same_name = !strcmp(base_name(path), module->name);
        if (!strcmp(id, module->build_id) && (same_name || strcmp(id, "-"))) {
            uintptr_t low, high;
            module_span(loaded, &low, &high);
            module->bias = loaded->dlpi_addr;
            module->low = low;
            STORE(module->high, high);
        } else if (same_name && !module->warned) {
            module->warned = true;
            say("warning: %s is not the build that the plan was mapped to, so its sites stay unplaced.", path);
        }
    }
    return 0;
}

void find_modules(void (*found)(struct module *)) {
    size_t at = 0;
    while (at < plan.module_count && LOAD(plan.modules[at].loaded))
        at++;
    if (at == plan.module_count)
        return;
    dl_iterate_phdr(visit_module, &(bool){true});
    for (struct module *module = plan.modules; module < plan.modules + plan.module_count; module++)
        if (LOAD(module->high) && !LOAD(module->loaded) &&
            !__atomic_exchange_n(&module->loaded, true, __ATOMIC_ACQ_REL))
            found(module);
}

static const struct range *range_of(uintptr_t code) {
    for (const struct module *module = plan.modules; module < plan.modules + plan.module_count; module++) {
        if (code >= LOAD(module->high) || code < module->low)
            continue;
        for (size_t low = 0, high = module->code_count; low < high;) {
            const struct range *middle = &module->code[(low + high) / 2];
            if (code - module->bias < middle->low)
                high = (low + high) / 2;
            else if (code - module->bias >= middle->high)
                low = (low + high) / 2 + 1;
            else
                return middle;
        }
    }
    return NULL;
}

/* Libraries and the system's headers have no ranges, so the walk goes on to the user's line that called them. */
static bool visit_frame(uintptr_t code, void *data) { return !(*(const struct range **)data = range_of(code)); }

struct site *calling_site(uintptr_t caller, bool thorough) {
    const struct range *range = range_of(caller);
    if (!range && thorough)
        walk_stack(visit_frame, &range);
    return range && range->site != NONE ? &plan.sites[range->site] : NULL;
}
