/* memcpy, memmove and memset. The linker sends the program's calls to __wrap_NAME, and __real_NAME is the C library's.
 * The forms with _chk come from _FORTIFY_SOURCE, and Clang calls __tsan_NAME.
 */
#include "hooks/noting.h"

static void note_copy(void *target, const void *source, size_t size) {
    hpcsift_note_range(source, size, false);
    hpcsift_note_range(target, size, true);
}

#define COPY_HOOKS(name)                                                                                               \
    void *__real_##name(void *, const void *, size_t);                                                                 \
    void *__real___##name##_chk(void *, const void *, size_t, size_t);                                                 \
    void *__wrap_##name(void *target, const void *source, size_t size) {                                               \
        note_copy(target, source, size);                                                                               \
        return __real_##name(target, source, size);                                                                    \
    }                                                                                                                  \
    void *__wrap___##name##_chk(void *target, const void *source, size_t size, size_t room) {                          \
        note_copy(target, source, size);                                                                               \
        return __real___##name##_chk(target, source, size, room);                                                      \
    }                                                                                                                  \
    void *__tsan_##name(void *, const void *, size_t) __attribute__((alias("__wrap_" #name)));

COPY_HOOKS(memcpy)
COPY_HOOKS(memmove)

void *__real_memset(void *, int, size_t);
void *__real___memset_chk(void *, int, size_t, size_t);

void *__wrap_memset(void *target, int value, size_t size) {
    hpcsift_note_range(target, size, true);
    return __real_memset(target, value, size);
}

void *__wrap___memset_chk(void *target, int value, size_t size, size_t room) {
    hpcsift_note_range(target, size, true);
    return __real___memset_chk(target, value, size, room);
}

void *__tsan_memset(void *, int, size_t) __attribute__((alias("__wrap_memset")));
