/* Where the program called MPI. Behind a language binding, that is the line or address which called the binding. */
#include "recorder.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_SITES 4096
#define MOST_FRAMES 12

enum owner { PROGRAM = 1, MPI4PY, BINDING };

static struct table owners, sites;
static int site_count;

static enum owner owner_of(void *address) {
    uintptr_t *known = table_at(&owners, (uintptr_t)address, 0, true);
    Dl_info info;
    if (!known) return PROGRAM;
    if (*known) return *known;
    const char *path = dladdr(address, &info) && info.dli_fname ? info.dli_fname : "";
    bool binding = strstr(path, "/libmpifort") || strstr(path, "/libmpichfort") || strstr(path, "/libmpi_cxx");
    return *known = strstr(path, "/mpi4py/MPI.") ? MPI4PY : binding ? BINDING : PROGRAM;
}

static void *behind_binding(void *caller) {
    void *frames[MOST_FRAMES];
    int count = backtrace(frames, MOST_FRAMES), at = 0;
    while (at < count && frames[at] != caller) at++;
    while (at < count && owner_of(frames[at]) == BINDING) at++;
    return at < count ? frames[at] : caller;
}

/* The file's size and date tell later whether it is still the one that ran. */
static void describe_address(const char *number, const char *function, void *caller) {
    char program[PATH_MAX] = "", address[24], stamp[48] = "";
    struct link_map *object = NULL;
    struct stat status;
    Dl_info info;
    dladdr1(caller, &info, (void **)&object, RTLD_DL_LINKMAP);
    const char *path = object && *object->l_name ? object->l_name : "/proc/self/exe";
    char *absolute = realpath(path, program);
    if (!stat(path, &status))
        snprintf(stamp, sizeof stamp, "%jd %jd", (intmax_t)status.st_size, (intmax_t)status.st_mtime);
    snprintf(address, sizeof address, "%ju", (uintmax_t)((uintptr_t)caller - (object ? object->l_addr : 0)));
    journal_line((const char *[]){"native", number, function, absolute ? absolute : path, address, stamp}, 6);
}

static uint64_t hash(const char *text) {
    uint64_t value = 0xCBF29CE484222325u; /* FNV-1a */
    while (*text) value = (value ^ (unsigned char)*text++) * 0x100000001B3u;
    return value;
}

uint16_t site_of(const char *function, void *caller) {
    char file[PATH_MAX], number[12], place[12];
    int line = 0;
    journal_lock();
    enum owner owner = owner_of(caller);
    if (owner == BINDING) caller = behind_binding(caller);
    if (owner == MPI4PY) {
        /* A thread that holds Python's lock may be waiting for ours. */
        journal_unlock();
        owner = python_line(file, sizeof file, &line) ? MPI4PY : PROGRAM;
        journal_lock();
    }
    uint64_t key = owner == MPI4PY ? hash(file) + line : (uintptr_t)caller;
    uintptr_t *known = table_at(&sites, key, (uintptr_t)function, site_count < MOST_SITES);
    if (known && !*known) {
        snprintf(number, sizeof number, "%d", (int)(*known = ++site_count));
        snprintf(place, sizeof place, "%d", line);
        if (owner == MPI4PY)
            journal_line((const char *[]){"python", number, function, file, place, ""}, 6);
        else
            describe_address(number, function, caller);
    }
    /* The sites beyond the limit share a number that has no description. */
    uint16_t site = known ? *known : MOST_SITES + 1;
    journal_unlock();
    return site;
}
