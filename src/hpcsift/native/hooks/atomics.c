/* The sanitizer replaces an atomic operation by its hook, so each hook must also do the operation. */
#include "hooks/noting.h"

/* The strongest memory order serves for any that is asked for. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* `result` is the new value, as an expression in `old` and `value`. The hook returns the old one. */
#define UPDATE_HOOK(bits, type, name, result)                                                                          \
    type __tsan_atomic##bits##_##name(volatile type *place, type value, int order) {                                   \
        note(place, true);                                                                                             \
        type old = *place;                                                                                             \
        for (;;) {                                                                                                     \
            type seen = __sync_val_compare_and_swap(place, old, result);                                               \
            if (seen == old)                                                                                           \
                return old;                                                                                            \
            old = seen;                                                                                                \
        }                                                                                                              \
    }

#define SWAP_HOOK(bits, type, name)                                                                                    \
    bool __tsan_atomic##bits##_##name(volatile type *place, type *expected, type value, int order, int other) {        \
        type old = *expected;                                                                                          \
        type seen = __tsan_atomic##bits##_compare_exchange_val(place, old, value, order, other);                       \
        if (seen != old)                                                                                               \
            *expected = seen;                                                                                          \
        return seen == old;                                                                                            \
    }

/* `load` is an expression that reads `place`. */
#define ATOMIC_HOOKS(bits, type, load)                                                                                 \
    UPDATE_HOOK(bits, type, exchange, value)                                                                           \
    UPDATE_HOOK(bits, type, fetch_add, (old + value))                                                                  \
    UPDATE_HOOK(bits, type, fetch_sub, (old - value))                                                                  \
    UPDATE_HOOK(bits, type, fetch_and, (old & value))                                                                  \
    UPDATE_HOOK(bits, type, fetch_or, (old | value))                                                                   \
    UPDATE_HOOK(bits, type, fetch_xor, (old ^ value))                                                                  \
    UPDATE_HOOK(bits, type, fetch_nand, ~(old & value))                                                                \
    type __tsan_atomic##bits##_load(volatile type *place, int order) {                                                 \
        note(place, false);                                                                                            \
        return load;                                                                                                   \
    }                                                                                                                  \
    void __tsan_atomic##bits##_store(volatile type *place, type value, int order) {                                    \
        __tsan_atomic##bits##_exchange(place, value, order);                                                           \
    }                                                                                                                  \
    type __tsan_atomic##bits##_compare_exchange_val(volatile type *place, type old, type value, int order,             \
                                                    int other) {                                                       \
        note(place, true);                                                                                             \
        return __sync_val_compare_and_swap(place, old, value);                                                         \
    }                                                                                                                  \
    SWAP_HOOK(bits, type, compare_exchange_strong)                                                                     \
    SWAP_HOOK(bits, type, compare_exchange_weak)

ATOMIC_HOOKS(8, uint8_t, __atomic_load_n(place, __ATOMIC_SEQ_CST))
ATOMIC_HOOKS(16, uint16_t, __atomic_load_n(place, __ATOMIC_SEQ_CST))
ATOMIC_HOOKS(32, uint32_t, __atomic_load_n(place, __ATOMIC_SEQ_CST))
ATOMIC_HOOKS(64, uint64_t, __atomic_load_n(place, __ATOMIC_SEQ_CST))
#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_16
/* A plain load of this size would need libatomic. */
ATOMIC_HOOKS(128, unsigned __int128, __sync_val_compare_and_swap(place, 0, 0))
#endif

void __tsan_atomic_thread_fence(int order) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

/* The call itself keeps the compiler from moving accesses across it. */
void __tsan_atomic_signal_fence(int order) {
}
