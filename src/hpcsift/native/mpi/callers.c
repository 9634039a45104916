#include "mpi/callers.h"

#include "base/sites.h"
#include "base/table.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

/* Parts of the names of bindings, as in MPICH's and Intel's libmpifort, or Open MPI's libmpi_usempif08. */
static const char *const BINDING_MARKS[] = {"fort", "mpifh", "usempi", "cxx"};

static const char *const WRAPPED_NAMES[] = {
#define CALL(Name, name, ...) "MPI_" #Name, "mpi_" #name "_",
#include "mpi/calls.h"
#undef CALL
};

struct known_site {
    uintptr_t site;
    enum caller_kind kind;
    struct link link;
};

/* A large program calls MPI from a few thousand sites. */
static struct table known_sites = TABLE(12);
static int adding;

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static bool holds(const struct binary *binary, uintptr_t address) {
    return binary->low <= address && address < binary->high;
}

static bool is_binding(const char *file_name) {
    if (!starts_with(file_name, "libmpi"))
        return false;
    for (size_t index = 0; index < LENGTH(BINDING_MARKS); index++) {
        if (strstr(file_name, BINDING_MARKS[index]))
            return true;
    }
    return false;
}

/* Whether the library has one of the functions itself, and not merely through a library that it needs. */
static bool defines_any(const struct binary *library, const char *const names[], size_t count) {
    void *handle = dlopen(library->path, RTLD_LAZY | RTLD_NOLOAD);
    bool found = false;
    for (size_t index = 0; handle && !found && index < count; index++)
        found = holds(library, (uintptr_t)dlsym(handle, names[index]));
    if (handle)
        dlclose(handle);
    /* The program must not find our failed searches in dlerror. */
    dlerror();
    return found;
}

/* A tool may be linked into the executable. There, only the wrappers themselves are taken to be the tool. */
static bool is_inside_wrapper(uintptr_t site) {
    Dl_info found;
    if (!dladdr((void *)site, &found) || !found.dli_sname)
        return false;
    for (size_t index = 0; index < LENGTH(WRAPPED_NAMES); index++) {
        if (!strcmp(found.dli_sname, WRAPPED_NAMES[index]))
            return true;
    }
    return false;
}

static enum caller_kind classify(uintptr_t site) {
    struct binary binary;
    if (!binary_at(site, &binary))
        return CALLER_PROGRAM;
    bool is_executable = holds(&binary, getauxval(AT_ENTRY));
    if (is_executable)
        return is_inside_wrapper(site) ? CALLER_TOOL : CALLER_PROGRAM;

    const char *file_name = base_name(binary.path);
    if (strstr(binary.path, "/mpi4py/MPI."))
        return CALLER_MPI4PY;
    if (is_binding(file_name))
        return CALLER_BINDING;
    if (starts_with(file_name, "mca_") || starts_with(file_name, "libmca_"))
        return CALLER_MPI;
    if (defines_any(&binary, (const char *[]){"PMPI_Comm_rank"}, 1))
        return CALLER_MPI;
    if (defines_any(&binary, WRAPPED_NAMES, LENGTH(WRAPPED_NAMES)))
        return CALLER_TOOL;
    return CALLER_PROGRAM;
}

/* Two threads may both add a site, which does no harm. */
static enum caller_kind classify_and_keep(uintptr_t site) {
    struct shield shield;
    shield_raise(&shield);
    enum caller_kind kind = classify(site);
    struct known_site *known = malloc(sizeof *known);
    if (known) {
        *known = (struct known_site){.site = site, .kind = kind};
        lock(&adding);
        table_add(&known_sites, mixed(site), &known->link);
        unlock(&adding);
    }
    shield_lower(&shield);
    return kind;
}

enum caller_kind caller_kind(uintptr_t site) {
    TABLE_CANDIDATES (struct known_site, known, &known_sites, mixed(site)) {
        if (known->site == site)
            return known->kind;
    }
    return classify_and_keep(site);
}

static bool pass_over_layers(uintptr_t site, void *found) {
    enum caller_kind kind = caller_kind(site);
    if (kind != CALLER_PROGRAM && kind != CALLER_MPI4PY)
        return true;
    *(uintptr_t *)found = site;
    return false;
}

uintptr_t site_behind_layers(uintptr_t caller) {
    uintptr_t found = caller;
    walk_stack(caller, pass_over_layers, &found);
    return found;
}
