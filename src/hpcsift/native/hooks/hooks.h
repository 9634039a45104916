/* What the hooks in a program and the preloaded recorder agree on. Programs outlive the hpcsift that compiled them, so
 * a change needs a new number in RECORDER.
 */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The symbol of the recorder's struct recorder. */
#define RECORDER hpcsift_recorder_1
#define RECORDER_NAME "hpcsift_recorder_1"

/* Accesses are counted by pages of 4 KiB, whatever the system's size. */
enum { PAGE_BITS = 12 };
/* A thread has shortcuts for 16 MiB, in a table of 64 KiB. */
enum { SHORTCUT_BITS = 12 };

/* The way to a thread's counter of a page. The recorder fills it in, and clears `page` to cancel it. */
struct shortcut {
    uintptr_t page;
    uint64_t *count;
};

/* What the hooks see of a thread. */
struct view {
    struct shortcut shortcuts[1 << SHORTCUT_BITS];
    uint64_t skip; /* The accesses until the next sample. */
};

/* The page is hashed, since arrays that are used together often lie a power of two apart. */
static inline struct shortcut *shortcut_of(struct view *view, uintptr_t page) {
    uint32_t hash = (uint32_t)page * 0x9E3779B1u;
    return &view->shortcuts[hash >> (32 - SHORTCUT_BITS)];
}

struct recorder {
    /* The program or library that holds this address has hooks. Returns false if nothing is being recorded. */
    bool (*attach)(uintptr_t code);
    /* Counts an access for each cache line of the range. Returns the thread's view, or NULL. */
    struct view *(*count)(uintptr_t start, size_t size, bool write);
};
