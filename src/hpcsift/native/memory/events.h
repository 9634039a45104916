/* What a program does with memory, threads and libraries, as the page recorder and the placer both need to know it.
 *
 * The files of this folder wrap the C library's calls and report them as the events below. Each of the two libraries
 * links them, and defines the events.
 */
#pragma once
#include "base/sites.h"
#include "base/threads.h"

enum origin {
    HEAP,         /* malloc's family, and through it `new` and Fortran's `allocate`. */
    MAPPING,      /* A new mapping that is private, anonymous and writable. */
    HUGE_MAPPING, /* The same, with MAP_HUGETLB. */
    FOREIGN,      /* Any other mapping. It has no site. */
};

/* The size that is released by a call which names none, such as free. */
#define WHOLE_ALLOCATION SIZE_MAX

/* These two run for every malloc and free, so they get no guard, and enter one only if they have work to do. */
void on_allocation(uintptr_t base, size_t size, enum origin origin, uintptr_t caller);
void on_release(uintptr_t base, size_t size);

/* The other events run inside a guard. */
void on_thread_creation(int number, enum starter starter); /* In the creating thread, and not for a helper. */
void on_thread_start(int number);                          /* In the new thread, also for a helper. */
void on_thread_end(int number);
void before_dlclose(void);
void after_dlclose(void);
/* `consistent` is false if the fork came from the handler of a fault inside a guard, where data may be half changed. */
void on_fork_child(bool consistent);

/* guard.c */

/* Set inside a guard and inside the program's allocator. What is allocated or mapped meanwhile is not reported. */
extern PER_THREAD bool busy;
/* Set inside a guard. */
extern PER_THREAD bool guarded;
/* In a forked child, the loader's lock may be held by a thread that is no longer there. */
extern bool is_forked_child;

/* A guard is a shield that may be nested. Every lock is taken inside one, so a signal handler can neither wait for a
 * lock that its own thread holds, nor jump away and leave one held. Leaving it restores errno. */
struct guard {
    struct shield shield;
    bool outermost;
    bool was_busy;
};
void guard_enter(struct guard *guard);
void guard_leave(const struct guard *guard);

/* Enters a guard and takes the library's one lock, under which the loader must not be called: a thread that holds the
 * loader's lock may allocate, and then wait for ours. */
void lock_changes(struct guard *guard);
void unlock_changes(const struct guard *guard);

/* walk_stack, dl_iterate_phdr and binary_at take the loader's lock, which a forked child would inherit as held. These
 * two go around such calls, inside a guard, and hold up fork meanwhile. */
void hold_up_forks(void);
void allow_forks(void);

/* thread_calls.c */

/* Gives a number to the calling helper, which turns out to run the program's code. Returns HELPER if none is free. */
int adopt_thread(void);
