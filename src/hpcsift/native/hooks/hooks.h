/* What the hooks in a program and the preloaded recorder agree on. A change needs a new number in RECORDER. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORDER hpcsift_recorder_1
#define RECORDER_NAME "hpcsift_recorder_1"

enum { PAGE_BITS = 12, SHORTCUT_BITS = 12 };

/* A thread's shortcuts to its counters of recent pages. The recorder fills them, and clears a `page` to cancel one. */
struct view {
    struct shortcut {
        uintptr_t page;
        uint64_t *count;
    } shortcuts[1 << SHORTCUT_BITS];
    uint64_t skip; /* accesses until the next sample */
};

/* Hashed, since arrays that are used together often lie a power of two apart. */
static inline struct shortcut *shortcut_of(struct view *view, uintptr_t page) {
    return &view->shortcuts[(uint32_t)page * 0x9E3779B1u >> (32 - SHORTCUT_BITS)];
}

struct recorder {
    /* The program or library that holds this address has hooks. False if nothing is being recorded. */
    bool (*attach)(uintptr_t code);
    /* Counts an access for each cache line of the range. Returns the thread's view, or NULL. */
    struct view *(*count)(uintptr_t start, size_t size, bool write);
};
