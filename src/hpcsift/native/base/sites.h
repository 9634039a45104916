/* Naming a call site: the binary that holds it, and its offset there.
 *
 * A site is an address inside a call instruction, which is the return address minus 1. The return address itself may
 * belong to the next line of the source. `site - binary.bias` is the address that the binary's file knows, whatever
 * the process. Python turns that into a function or a line (recording/symbols). No function here changes errno.
 */
#pragma once
#include "base/support.h"

#include <limits.h>
#include <link.h>

/* The site that called the function in which this stands. */
#define CALLER ((uintptr_t)__builtin_return_address(0) - 1)

/* Linkers write build ids of 8 to 20 bytes. */
enum { MAX_BUILD_ID_BYTES = 64 };

/* The program or a shared library, as it is loaded. */
struct binary {
    uintptr_t bias;      /* What the loader added to the addresses in the file. */
    uintptr_t low;       /* The first loaded byte. */
    uintptr_t high;      /* The byte after the last. */
    uintptr_t zeroed;    /* From here to `high` lie the globals that have no initial value. */
    int64_t size;        /* The file's size and date tell later whether it is still the one that ran. 0 if unknown. */
    int64_t modified_ns; /* Since 1970. */
    char build_id[2 * MAX_BUILD_ID_BYTES + 1]; /* In hexadecimal, or "-" if it has none. */
    char path[PATH_MAX];                       /* Absolute and without links, if the file can be found. */
};

/* Describes the binary that holds an address, or returns false, as for code from a JIT compiler.
 *
 * This takes system calls, so keep the answer. It also takes the loader's lock on the list of binaries. So hold no lock
 * of your own, which a thread inside dlopen might want, and do not call it in the forked child of a threaded program.
 */
bool binary_at(uintptr_t address, struct binary *binary);

/* The same, for a caller that is going through all binaries with dl_iterate_phdr. */
void binary_describe(const struct dl_phdr_info *loaded, struct binary *binary);

const char *base_name(const char *path);

/* Visits the site of each pending call, outwards from `caller`, while `visit` returns true. `caller` is the CALLER of
 * a function that has not returned, so our own frames are skipped. A walk takes microseconds.
 *
 * libgcc's unwinder allocates while it holds its lock. So if the caller is the unwinder, only that site is visited. */
void walk_stack(uintptr_t caller, bool (*visit)(uintptr_t site, void *context), void *context);
