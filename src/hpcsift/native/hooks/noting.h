/* How a hook notes an access. Each program and shared library gets a hidden copy of the hooks, so the calls are direct.
 *
 * Without the recorder preloaded they do nothing, and the program needs no other file to run. Our own symbols start
 * with hpcsift_, by which a recording leaves them out of the program's globals.
 */
#pragma once
#define _GNU_SOURCE
#include "hooks/hooks.h"

#pragma GCC visibility push(hidden)
/* NULL until the thread's first access has reached the recorder. */
extern __thread __attribute__((tls_model("initial-exec"))) struct view *hpcsift_view;
/* Hands a range to the recorder, if there is one. */
void hpcsift_note_range(const volatile void *start, size_t size, bool write);
#pragma GCC visibility pop

/* This runs for every load and store of the program's. */
static inline __attribute__((always_inline)) void note(const volatile void *address, bool write) {
    struct view *view = hpcsift_view;
    if (__builtin_expect(view != NULL, true)) {
        uintptr_t page = (uintptr_t)address >> PAGE_BITS;
        struct shortcut *shortcut = shortcut_of(view, page);
        if (__builtin_expect(shortcut->page == page, true)) {
            ++*shortcut->count;
            return;
        }
        if (view->skip) {
            view->skip--;
            return;
        }
    }
    hpcsift_note_range(address, 1, write);
}
