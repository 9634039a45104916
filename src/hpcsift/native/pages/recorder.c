/* When recording starts and stops. It starts with the first module that has hooks, so a shell or a launcher that has
 * none leaves no trace.
 */
#include "pages/recorder.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

enum state state;

/* Under the lock. */
static void begin(void) {
    STORE(state, open_part() ? RECORDING : STOPPED);
}

/* Most children only call exec, so a child's folder is made when it first has something to record. */
bool resume_in_child(void) {
    struct guard guard;
    lock_changes(&guard);
    if (state == FORKED)
        begin();
    unlock_changes(&guard);
    return LOAD(state) == RECORDING;
}

void on_fork_child(bool consistent) {
    if (state == IDLE)
        return;
    forget_threads();
    forget_blocks();
    if (state == RECORDING)
        state = consistent ? FORKED : STOPPED;
}

/* If the counts went on without the allocations, or the other way round, pages would count for the wrong sites. */
void *new_record(struct journal *journal) {
    void *record = journal_append(journal);
    if (!record) {
        STORE(state, STOPPED);
        note_loss(NO_ROOM);
        cancel_all_shortcuts();
    }
    return record;
}

static void start_once(void) {
    struct guard guard;
    lock_changes(&guard);
    bool is_first = state == IDLE && *setting("HPCSIFT_RECORD");
    if (is_first)
        begin();
    unlock_changes(&guard);
    if (is_first) {
        at_quick_exit(note_exit);
        /* With huge pages, a page that is present would not show that anybody has touched it. */
        prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    }
}

static bool attach(uintptr_t code) {
    struct guard guard;
    guard_enter(&guard);
    start_once();
    if (is_recording())
        add_module(code);
    guard_leave(&guard);
    return LOAD(state) == RECORDING;
}

EXPORTED const struct recorder RECORDER = {.attach = attach, .count = count};

__attribute__((destructor)) static void finish(void) {
    note_exit();
}

/* _exit runs no destructor, and is how most forked children end. dlsym is not safe there, so it runs at start-up. */
static void (*next_exit)(int);

__attribute__((constructor)) static void find_exit(void) {
    next_exit = NEXT(_exit);
}

EXPORTED void _exit(int code) {
    note_exit();
    if (!next_exit)
        find_exit();
    next_exit(code);
    __builtin_unreachable();
}

EXPORTED void _Exit(int code) {
    _exit(code);
}
