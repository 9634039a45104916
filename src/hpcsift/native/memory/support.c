/* Tools that are safe inside malloc. */
#include "preload.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

PER_THREAD bool busy;

void lock(int *taken) {
    while (__atomic_exchange_n(taken, 1, __ATOMIC_ACQUIRE))
        sched_yield();
}

void unlock(int *taken) { STORE(*taken, 0); }

void *own_memory(size_t size) {
    long start = syscall(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE),
                         (long)(MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE), -1L, 0L);
    return start == -1 ? NULL : (void *)start;
}

void say(const char *format, ...) {
    char line[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line - 1, format, values);
    va_end(values);
    size_t length = strlen(line);
    line[length] = '\n';
    syscall(SYS_write, STDERR_FILENO, line, length + 1);
}

void *next_definition(void **cache, const char *name) {
    if (!LOAD(*cache))
        STORE(*cache, dlsym(RTLD_NEXT, name));
    return *cache;
}

struct walk {
    bool (*visit)(uintptr_t, void *);
    void *context;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *data) {
    struct walk *walk = data;
    /* The return address may belong to the next line of the source. */
    uintptr_t after = _Unwind_GetIP(frame);
    return after && walk->visit(after - 1, walk->context) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void walk_stack(bool (*visit)(uintptr_t, void *), void *context) {
    _Unwind_Backtrace(visit_frame, &(struct walk){visit, context});
}

void module_span(const struct dl_phdr_info *module, uintptr_t *low, uintptr_t *high) {
    *low = UINTPTR_MAX;
    *high = 0;
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum; part++) {
        uintptr_t start = module->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && start < *low)
            *low = start;
        if (part->p_type == PT_LOAD && start + part->p_memsz > *high)
            *high = start + part->p_memsz;
    }
}

void module_path(const struct dl_phdr_info *module, char *path) {
    if (!realpath(*module->dlpi_name ? module->dlpi_name : "/proc/self/exe", path))
        snprintf(path, PATH_MAX, "%s", module->dlpi_name);
}

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
