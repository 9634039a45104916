/* Finding the function that one of our wrappers hides.
 *
 * Mostly that is in a library that the program was linked with. But Python loads its modules privately, each with its
 * own MPI or OpenMP, so the caller's own dependencies are searched too. Only that takes the loader's lock.
 */
#include "loader/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

void *definition_beside(const void *address, const char *name) {
    struct place library;
    if (!place_of((uintptr_t)address, &library) || !*library.loaded.dlpi_name)
        return NULL;
    int error = errno;
    void *handle = dlopen(library.loaded.dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    void *found = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    /* The program must not find our failed searches in dlerror. */
    dlerror();
    errno = error;
    return is_in_our_library((uintptr_t)found) ? NULL : found;
}

static void *global_definition(const char *name) {
    int error = errno;
    void *found = dlsym(RTLD_NEXT, name);
    dlerror();
    errno = error;
    return found;
}

static bool was_loaded_before(const void *earlier, uintptr_t later) {
    struct place first;
    struct place second;
    return place_of((uintptr_t)earlier, &first) && place_of(later, &second) && first.position <= second.position;
}

void *hidden_definition(const char *name, uintptr_t caller) {
    void *first = first_definition(name);
    if (!first || is_linked(first))
        return first;
    void *global = global_definition(name);
    void *own = definition_beside((const void *)caller, name);
    /* That would be the wrapper of a tool that was preloaded before us, and has just called us. */
    if (is_linked(own))
        own = NULL;
    /* A library stays bound to its own copy, although a later one has joined the global scope. */
    if (global && (!own || was_loaded_before(global, caller)))
        return global;
    /* Through a pointer, the caller is not the one that was linked. Then any library will do. */
    return own ? own : first;
}

void lack_definition(const char *name) {
    say("error: the program called %s, which none of its libraries has. It may have found hpcsift's wrapper by dlsym, "
        "and then cannot be recorded.",
        name);
    for (;;)
        syscall(SYS_exit_group, 127);
}

void *required_definition(const char *name) {
    void *found = first_definition(name);
    if (!found)
        lack_definition(name);
    return found;
}
