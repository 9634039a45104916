/* Keeping the library's data whole, whatever signals, cancellation and fork do to the thread that is changing it. */
#include "memory/events.h"

PER_THREAD bool busy;
PER_THREAD bool guarded;
bool is_forked_child;

static int changes;
/* Users of the loader share this, and fork takes it alone. */
static pthread_rwlock_t forking = PTHREAD_RWLOCK_INITIALIZER;

void guard_enter(struct guard *guard) {
    guard->outermost = !guarded;
    if (!guard->outermost)
        return;
    shield_raise(&guard->shield);
    guard->was_busy = busy;
    busy = true;
    guarded = true;
}

/* The shield comes down last, since a signal that has been waiting is handled at once, and its handler may jump. */
void guard_leave(const struct guard *guard) {
    if (!guard->outermost)
        return;
    guarded = false;
    busy = guard->was_busy;
    shield_lower(&guard->shield);
}

void lock_changes(struct guard *guard) {
    guard_enter(guard);
    lock(&changes);
}

void unlock_changes(const struct guard *guard) {
    unlock(&changes);
    guard_leave(guard);
}

void hold_up_forks(void) {
    pthread_rwlock_rdlock(&forking);
}

void allow_forks(void) {
    pthread_rwlock_unlock(&forking);
}

static PER_THREAD struct guard fork_guard;

static void before_fork(void) {
    guard_enter(&fork_guard);
    /* Otherwise this thread may hold the locks already. */
    if (fork_guard.outermost) {
        pthread_rwlock_wrlock(&forking);
        lock(&changes);
    }
}

static void in_parent(void) {
    if (fork_guard.outermost) {
        unlock(&changes);
        pthread_rwlock_unlock(&forking);
    }
    guard_leave(&fork_guard);
}

static void in_child(void) {
    is_forked_child = true;
    changes = 0;
    forking = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
    thread_forget_others();
    on_fork_child(fork_guard.outermost);
    guard_leave(&fork_guard);
}

__attribute__((constructor)) static void follow_forks(void) {
    pthread_atfork(before_fork, in_parent, in_child);
}
