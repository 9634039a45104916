/* What -fsanitize=thread calls at start-up, and before each plain load and store. */
#include "hooks/noting.h"

#include <dlfcn.h>

__thread __attribute__((tls_model("initial-exec"))) struct view *hpcsift_view;
static const struct recorder *hpcsift_recorder;
static bool hpcsift_has_asked;

/* Every compiled file calls this before its constructors run. */
void __tsan_init(void) {
    if (hpcsift_has_asked)
        return;
    hpcsift_has_asked = true;
    const struct recorder *recorder = dlsym(RTLD_DEFAULT, RECORDER_NAME);
    if (!recorder)
        dlerror(); /* The program must not find our error there. */
    else if (recorder->attach((uintptr_t)__tsan_init))
        hpcsift_recorder = recorder;
}

/* Inlined, this would make every hook save registers. */
__attribute__((noinline)) void hpcsift_note_range(const volatile void *start, size_t size, bool write) {
    if (hpcsift_recorder && size)
        hpcsift_view = hpcsift_recorder->count((uintptr_t)start, size, write);
}

/* Each is aligned, so that the way through it lies in one line of the instruction cache. */
#define HOOK(name, write)                                                                                              \
    __attribute__((aligned(64))) void __tsan_##name(void *address) {                                                   \
        note(address, write);                                                                                          \
    }

#define HOOKS_OF_SIZE(bytes)                                                                                           \
    HOOK(read##bytes, false)                                                                                           \
    HOOK(write##bytes, true)                                                                                           \
    HOOK(unaligned_read##bytes, false)                                                                                 \
    HOOK(unaligned_write##bytes, true)

HOOKS_OF_SIZE(1)
HOOKS_OF_SIZE(2)
HOOKS_OF_SIZE(4)
HOOKS_OF_SIZE(8)
HOOKS_OF_SIZE(16)
HOOK(vptr_read, false)
HOOK(vptr_update, true)

void __tsan_read_range(void *start, size_t size) {
    hpcsift_note_range(start, size, false);
}

void __tsan_write_range(void *start, size_t size) {
    hpcsift_note_range(start, size, true);
}

/* Some compilers cannot be told to leave these calls out. */

void __tsan_func_entry(void *caller) {
    (void)caller;
}

void __tsan_func_exit(void) {
}

void __tsan_ignore_thread_begin(void) {
}

void __tsan_ignore_thread_end(void) {
}
