/* What every preloaded library needs. Include this first, or a header that does, since it sets feature macros.
 *
 * All of base/ may be called inside malloc and in a signal handler, unless its header says otherwise. It never calls
 * the program's allocator and never uses a FILE. Of stdio it takes only snprintf, whose plain conversions neither
 * allocate nor lock. Each library links a hidden copy of its own, so two libraries in a process share no state.
 */
#pragma once
#define _GNU_SOURCE
#undef _FILE_OFFSET_BITS
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The libraries are built with -fvisibility=hidden, so a program sees only what is marked with this. */
#define EXPORTED __attribute__((visibility("default")))
/* The other models of thread-local storage may call malloc. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* A spin lock, which is free at 0. A signal handler must not take one that its own thread may hold. */
void lock(int *taken);
void unlock(int *taken);

/* Between shield_raise and shield_lower no signal handler runs in this thread, but for a fault, and the thread cannot
 * be cancelled. So nothing can jump out and leave a lock held. shield_lower also restores errno. The pair costs two
 * system calls, which is too much for a hot path. */
struct shield {
    sigset_t signals;
    int cancel_state;
    int error;
};
void shield_raise(struct shield *shield);
void shield_lower(const struct shield *shield);

/* mmap by system call, which no library that wraps mmap can see. Returns NULL on failure. */
void *own_mapping(size_t size, int flags, int file, int64_t offset);
/* Zeroed pages that do not come from the program's allocator, or NULL. */
void *own_memory(size_t size);

/* Writes one line on stderr, past the program's buffers. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The value of an environment variable, or "" if it is not set. */
const char *setting(const char *name);

/* The definition that ours hides, or NULL. The first call runs dlsym, which may allocate and takes the loader's lock.
 */
void *next_definition(void **cache, const char *name);
#define NEXT(function)                                                                                                 \
    ({                                                                                                                 \
        static void *cache;                                                                                            \
        (__typeof__(&function))next_definition(&cache, #function);                                                     \
    })
