/* Keeping the loader's choices as they would be without the library of `job run`. No function here changes errno.
 *
 * What remains different:
 *   - dlsym(RTLD_DEFAULT) finds our wrappers, also of functions that no library has. Calling one then ends the process.
 *     They stay visible because Julia and others reach a real MPI in that way.
 *   - A library that a program built for gprof loads may take our wrappers for the functions that it seeks (weak.c).
 *   - The first call from a library that was loaded with its own MPI or OpenMP takes the loader's lock, and clears an
 *     error that dlerror has not yet returned.
 */
#pragma once
#include "base/support.h"

#include <link.h>

/* binaries.c. None of these takes the lock that dlopen holds while constructors run, and none touches dlerror. */
struct place {
    uintptr_t low; /* The addresses of the binary. */
    uintptr_t high;
    int position; /* In the order of loading. */
    struct dl_phdr_info loaded;
};
bool place_of(uintptr_t address, struct place *place);
bool is_in_our_library(uintptr_t address);
/* Whether it is in a binary that the process started with. Those serve every caller, and are never unloaded. */
bool is_linked(const void *address);
/* Notes which those are, unless that is known. It must run before any constructor calls dlopen. */
void count_linked_binaries(void);
/* The address in an entry of a binary's dynamic section, or NULL. */
const void *dynamic_address(const struct dl_phdr_info *loaded, int64_t tag);
/* The same for an entry that holds a number, or 0. */
size_t dynamic_number(const struct dl_phdr_info *loaded, int64_t tag);

/* symbols.c. The first definition in any library that was loaded after ours, or NULL. The same holds for it. */
void *first_definition(const char *name);
/* The same after the library that holds `address`. */
void *definition_after(uintptr_t address, const char *name);

/* definitions.c. What `caller`'s binary would have called if this library were not there, or NULL. */
void *hidden_definition(const char *name, uintptr_t caller);
/* The definition in the library that holds `address`, or in one that it needs. */
void *definition_beside(const void *address, const char *name);
/* Ends the process, as the loader would have. */
_Noreturn void lack_definition(const char *name);

/* HIDES(name) declares that this file wraps a function of the C library, which HIDDEN(name) then is. It is looked up at
 * start-up, since it may first be needed after fork or in a signal handler. */
#define HIDES(name)                                                                                                    \
    static void *hidden_##name;                                                                                        \
    __attribute__((constructor)) static void find_##name(void) {                                                       \
        hidden_##name = first_definition(#name);                                                                       \
    }
#define HIDDEN_AS(type, name) ((type)(hidden_##name ? hidden_##name : required_definition(#name)))
#define HIDDEN(name) HIDDEN_AS(__typeof__(&name), name)
void *required_definition(const char *name);

/* scopes.c. The definitions that one binary calls. Python's modules each may bring an OpenMP or stand-ins for MPI, and
 * mixing two gives wrong results. */
enum interface { MPI_INTERFACE, OPENMP_INTERFACE, INTERFACE_COUNT };
struct scope {
    uintptr_t low; /* The addresses of the callers. */
    uintptr_t high;
    struct scope *next;
    size_t count;
    void *definitions[];
};
/* NULL if the caller has none yet. */
struct scope *scope_find(enum interface interface, uintptr_t caller);
/* An empty one for the caller's binary, which scope_find knows only after scope_add. NULL if there is no memory. */
struct scope *scope_make(uintptr_t caller, size_t count);
void scope_add(enum interface interface, struct scope *scope);

/* The function that one of our wrappers has called in this thread, and that has not returned. */
extern PER_THREAD void *running_function;
/* After a tail call from that function, the caller seems to be this library. */
uintptr_t true_caller(uintptr_t caller);
