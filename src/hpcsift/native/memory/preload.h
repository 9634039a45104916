/* What the two preloaded libraries, the recorder and the shim, have in common. */
#pragma once
#define _GNU_SOURCE
#undef _FILE_OFFSET_BITS
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
/* The other models may call malloc. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))
#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { MAX_THREADS = 4096, HELPER = -1 };

enum origin {
    HEAP,    /* malloc's family, and through it new and Fortran's allocate */
    MAPPING, /* a new mapping that is private, anonymous and writable */
    FOREIGN, /* any other mapping, which has no site */
};

/* Each library defines these. They run with `busy` set, and may change errno. */
void on_allocation(uintptr_t base, size_t size, enum origin origin, uintptr_t caller);
void on_release(uintptr_t base, size_t size); /* the size is SIZE_MAX for all of it */
void on_thread_creation(int number, bool by_openmp); /* in the thread that creates it */
void on_thread_start(int number);
void on_thread_end(int number);

/* threads.c */
/* The main thread is 0, and a new one takes the lowest number that is free. A library's own threads are HELPER. */
int thread_number(void);
/* A number for a HELPER that turns out to run the program's code. */
int adopt_thread(void);

/* support.c */
/* Set while a thread is in our code, so that what it allocates there, or a signal's handler does, is not seen. */
extern PER_THREAD bool busy;
void lock(int *taken);
void unlock(int *taken);
/* Zeroed pages that do not come from the program's allocator, or NULL. */
void *own_memory(size_t size);
/* One line on stderr, past the program's buffers. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The definition that ours hides. */
void *next_definition(void **cache, const char *name);
#define NEXT(function) ({ static void *cache; (__typeof__(&function))next_definition(&cache, #function); })
/* Visits an address inside each pending call, the innermost first, while `visit` returns true. */
void walk_stack(bool (*visit)(uintptr_t address, void *context), void *context);
/* The addresses from a module's first loaded byte to its last. */
void module_span(const struct dl_phdr_info *module, uintptr_t *low, uintptr_t *high);
/* Its file, in a buffer of PATH_MAX. */
void module_path(const struct dl_phdr_info *module, char *path);
const char *base_name(const char *path);

static inline uint64_t mixed(uint64_t value) {
    value *= 0x9E3779B97F4A7C15u;
    return value ^ value >> 32;
}
