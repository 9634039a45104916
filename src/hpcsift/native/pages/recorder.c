/* When recording starts, and which modules have hooks. A shell or a launcher that has none leaves no trace. */
#include "recorder.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

int changes;
static enum { IDLE, RECORDING, FORKED, FAILED } state;
static const struct module *hooked[MAX_MODULES];
static unsigned hooked_count;

bool recording(void) {
    /* Most children only exec, so a child's folder is made when it first has something to record. */
    if (__builtin_expect(LOAD(state) == FORKED, 0)) {
        lock(&changes);
        if (state == FORKED)
            STORE(state, open_part() ? RECORDING : FAILED);
        unlock(&changes);
    }
    return state == RECORDING && !out_of_room();
}

/* From the newest, as a library may lie where one lay that was unloaded. */
static unsigned module_number(uintptr_t address) {
    unsigned number = LOAD(hooked_count);
    while (number && (address < hooked[number - 1]->low || address >= hooked[number - 1]->high))
        number--;
    return number;
}

uint64_t frame_of(uintptr_t code) {
    uint64_t number = module_number(code);
    return number ? number << ADDRESS_BITS | (code - hooked[number - 1]->bias) : 0;
}

bool is_zeroed_global(uintptr_t address) {
    unsigned number = module_number(address);
    return number && address >> PAGE_BITS > hooked[number - 1]->zeroed >> PAGE_BITS;
}

/* Fills in the module whose `low` is, at first, some address inside it. */
static int describe_module(struct dl_phdr_info *found, size_t size, void *data) {
    (void)size;
    struct module *module = data;
    uintptr_t low, high;
    module_span(found, &low, &high);
    if (module->low < low || module->low >= high)
        return 0;
    *module = (struct module){.bias = found->dlpi_addr, .low = low, .high = high};
    for (const ElfW(Phdr) *part = found->dlpi_phdr; part < found->dlpi_phdr + found->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD)
            module->zeroed = found->dlpi_addr + part->p_vaddr + part->p_filesz;
    char path[PATH_MAX];
    struct stat file;
    module_path(found, path);
    memcpy(module->path, path, strnlen(path, sizeof module->path - 1));
    if (!stat(path, &file)) {
        module->size = file.st_size;
        module->modified_ns = file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec;
    }
    return 1;
}

static PER_THREAD bool locked_for_fork;

static void before_fork(void) {
    if ((locked_for_fork = !busy)) {
        busy = true;
        lock(&changes);
    }
}

static void after_fork(void) {
    if (locked_for_fork) {
        unlock(&changes);
        busy = false;
    }
}

static void in_child(void) {
    restart_counting();
    if (state == RECORDING)
        state = locked_for_fork ? FORKED : FAILED;
    after_fork();
}

static void start(void) {
    STORE(state, open_part() ? RECORDING : FAILED);
    pthread_atfork(before_fork, after_fork, in_child);
    /* With huge pages, a page that is present would not show that anybody has touched it. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

static bool attach(uintptr_t code) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!getenv("HPCSIFT_RECORD"))
        return false;
    int error = errno;
    struct module found = {.low = code}, *module;
    busy = true;
    pthread_once(&once, start);
    if (recording() && dl_iterate_phdr(describe_module, &found)) {
        lock(&changes);
        if (hooked_count < MAX_MODULES && (module = append(&modules))) {
            *module = found;
            STORE(module->ready, 1);
            hooked[hooked_count] = module;
            STORE(hooked_count, hooked_count + 1);
        }
        unlock(&changes);
    }
    busy = false;
    errno = error;
    return state == RECORDING;
}

__attribute__((destructor)) static void finish(void) {
    if (state == RECORDING)
        header->exited = 1;
}

EXPORTED const struct recorder RECORDER = {attach, count};
