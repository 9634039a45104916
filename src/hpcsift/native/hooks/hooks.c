/* What -fsanitize=thread calls. Each program and shared library gets a copy of its own, so the calls are direct.
 *
 * Without the recorder preloaded they do nothing, and the program needs no other file to run.
 */
#define _GNU_SOURCE
#include "hooks.h"

#include <dlfcn.h>

#define INLINE static inline __attribute__((always_inline))

/* A recording leaves out the globals with this prefix. */
static const struct recorder *hpcsift_recorder;
static bool hpcsift_asked;
static __thread __attribute__((tls_model("initial-exec"))) struct view *own_view;

/* Every compiled file calls this before its constructors run. */
void __tsan_init(void) {
    if (hpcsift_asked)
        return;
    hpcsift_asked = true;
    const struct recorder *found = dlsym(RTLD_DEFAULT, RECORDER_NAME);
    if (!found)
        dlerror();
    else if (found->attach((uintptr_t)__tsan_init))
        hpcsift_recorder = found;
}

__attribute__((noinline)) static void note_range(const volatile void *start, size_t size, bool write) {
    if (hpcsift_recorder && size)
        own_view = hpcsift_recorder->count((uintptr_t)start, size, write);
}

INLINE void note(const volatile void *address, bool write) {
    struct view *view = own_view;
    if (__builtin_expect(view != NULL, 1)) {
        uintptr_t page = (uintptr_t)address >> PAGE_BITS;
        struct shortcut *shortcut = shortcut_of(view, page);
        if (__builtin_expect(shortcut->page == page, 1)) {
            ++*shortcut->count;
            return;
        }
        if (view->skip) {
            view->skip--;
            return;
        }
    }
    note_range(address, 1, write);
}

/* Aligned, so that the way through each lies in one line of the instruction cache. */
#define HOOK(name, write) \
    __attribute__((aligned(64))) void __tsan_##name(void *address) { note(address, write); }
#define PLAIN_HOOKS(size)             \
    HOOK(read##size, false)           \
    HOOK(write##size, true)           \
    HOOK(unaligned_read##size, false) \
    HOOK(unaligned_write##size, true)

PLAIN_HOOKS(1)
PLAIN_HOOKS(2)
PLAIN_HOOKS(4)
PLAIN_HOOKS(8)
PLAIN_HOOKS(16)
HOOK(vptr_read, false)
HOOK(vptr_update, true)

void __tsan_read_range(void *start, size_t size) { note_range(start, size, false); }
void __tsan_write_range(void *start, size_t size) { note_range(start, size, true); }
void __tsan_func_entry(void *caller) { (void)caller; }
void __tsan_func_exit(void) {}
void __tsan_ignore_thread_begin(void) {}
void __tsan_ignore_thread_end(void) {}

/* The linker sends the program's calls here (--wrap). Those with _chk come from _FORTIFY_SOURCE. */
#define COPY_HOOKS(name)                                                                      \
    void *__real_##name(void *, const void *, size_t);                                        \
    void *__real___##name##_chk(void *, const void *, size_t, size_t);                        \
    void *__wrap_##name(void *target, const void *source, size_t size) {                      \
        note_range(source, size, false);                                                      \
        note_range(target, size, true);                                                       \
        return __real_##name(target, source, size);                                           \
    }                                                                                         \
    void *__wrap___##name##_chk(void *target, const void *source, size_t size, size_t room) { \
        note_range(source, size, false);                                                      \
        note_range(target, size, true);                                                       \
        return __real___##name##_chk(target, source, size, room);                             \
    }                                                                                         \
    void *__tsan_##name(void *, const void *, size_t) __attribute__((alias("__wrap_" #name)));

COPY_HOOKS(memcpy)
COPY_HOOKS(memmove)

void *__real_memset(void *, int, size_t);
void *__real___memset_chk(void *, int, size_t, size_t);

void *__wrap_memset(void *target, int value, size_t size) {
    note_range(target, size, true);
    return __real_memset(target, value, size);
}

void *__wrap___memset_chk(void *target, int value, size_t size, size_t room) {
    note_range(target, size, true);
    return __real___memset_chk(target, value, size, room);
}

void *__tsan_memset(void *, int, size_t) __attribute__((alias("__wrap_memset")));

/* An atomic's hook must also do the operation. The strongest memory order serves for any that is asked for. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define UPDATE_HOOK(bits, type, name, result)                                        \
    type __tsan_atomic##bits##_##name(volatile type *place, type value, int order) { \
        note(place, true);                                                           \
        type old = *place, seen;                                                     \
        while ((seen = __sync_val_compare_and_swap(place, old, result)) != old)      \
            old = seen;                                                              \
        return old;                                                                  \
    }

#define SWAP_HOOK(bits, type, name)                                                                             \
    bool __tsan_atomic##bits##_##name(volatile type *place, type *expected, type value, int order, int other) { \
        type old = *expected, seen = __tsan_atomic##bits##_compare_exchange_val(place, old, value, 0, 0);       \
        if (seen != old)                                                                                        \
            *expected = seen;                                                                                   \
        return seen == old;                                                                                     \
    }

#define ATOMIC_HOOKS(bits, type, load)                                                                     \
    UPDATE_HOOK(bits, type, exchange, value)                                                               \
    UPDATE_HOOK(bits, type, fetch_add, old + value)                                                        \
    UPDATE_HOOK(bits, type, fetch_sub, old - value)                                                        \
    UPDATE_HOOK(bits, type, fetch_and, old & value)                                                        \
    UPDATE_HOOK(bits, type, fetch_or, old | value)                                                         \
    UPDATE_HOOK(bits, type, fetch_xor, old ^ value)                                                        \
    UPDATE_HOOK(bits, type, fetch_nand, ~(old & value))                                                    \
    type __tsan_atomic##bits##_load(volatile type *place, int order) {                                     \
        note(place, false);                                                                                \
        return load;                                                                                       \
    }                                                                                                      \
    void __tsan_atomic##bits##_store(volatile type *place, type value, int order) {                        \
        __tsan_atomic##bits##_exchange(place, value, order);                                               \
    }                                                                                                      \
    type __tsan_atomic##bits##_compare_exchange_val(volatile type *place, type old, type value, int order, \
                                                    int other) {                                           \
        note(place, true);                                                                                 \
        return __sync_val_compare_and_swap(place, old, value);                                             \
    }                                                                                                      \
    SWAP_HOOK(bits, type, compare_exchange_strong)                                                         \
    SWAP_HOOK(bits, type, compare_exchange_weak)

ATOMIC_HOOKS(8, uint8_t, __atomic_load_n(place, __ATOMIC_SEQ_CST))
ATOMIC_HOOKS(16, uint16_t, __atomic_load_n(place, __ATOMIC_SEQ_CST))
ATOMIC_HOOKS(32, uint32_t, __atomic_load_n(place, __ATOMIC_SEQ_CST))
ATOMIC_HOOKS(64, uint64_t, __atomic_load_n(place, __ATOMIC_SEQ_CST))
#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_16
/* A plain load of this size would need libatomic. */
ATOMIC_HOOKS(128, unsigned __int128, __sync_val_compare_and_swap(place, 0, 0))
#endif

void __tsan_atomic_thread_fence(int order) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int order) {}
