/* The library of `job run`. It keeps each thread's time by state, in the records of layout.h.
 *
 * The wrappers in calls/ and teams/ tell it when a thread's state changes. The time between two changes is a stretch.
 * A change costs one reading of the wall clock, and all that is more expensive is done only now and then. Only a thread
 * itself writes to its record, so there are no locks on the way. No function here changes errno.
 *
 * What remains different for the program: a thread that starts or ends uses a descriptor for a moment, and where there
 * are counters it keeps two. Our arithmetic sets the floating-point flag for an inexact result.
 */
#pragma once
#include "base/support.h"
#include "job/layout.h"
#include "loader/loader.h"

#include <time.h>

enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND, SECOND = 1000 * MILLISECOND };

/* An argument that is passed on without knowing its type. Integers and pointers all travel as such a word. */
typedef uintptr_t word;

struct timer {
    int id; /* The kernel's number for it, or -1. */
    bool is_paused;
    struct itimerspec times; /* With which it goes on after a pause. */
};

/* Where a thread's samples wait until the state of their stretch is known. */
struct sample_source {
    const volatile uint64_t *head; /* It differs from `tail` while samples wait. */
    uint64_t tail;
    struct perf_event_mmap_page *ring; /* NULL where the timer takes the samples. */
    volatile uint64_t timer_head;
    uint64_t timer_sample;
    struct timer timer;
    enum drainer { NOBODY, OWNER, EXITING_THREAD } drainer;
};

struct counter_group {
    int leader; /* A descriptor, or -1. */
    int member;
    uint64_t leader_id;
    uint64_t member_id;
    struct counter_values {
        uint64_t count;
        uint64_t enabled_ns;
        uint64_t running_ns;
        uint64_t instructions;
        uint64_t cycles;
    } last;
};

/* What a thread needs besides its record. */
struct recorder {
    struct thread *record;
    int number;            /* Of its record. */
    enum state work_state; /* SERIAL or PARALLEL: the state to which it returns after a call or a wait. */
    bool after_failed_test;
    int64_t gaps_in_a_row; /* Between failing tests, with no work since. */
    bool in_lock;
    struct site *site; /* Of the MPI call that it is in. */
    int site_count;
    int64_t next_moment_ns;
    struct sample_source samples;

    bool is_settling;      /* The timer's signal must then leave the sums alone. */
    int early_settlements; /* How many more waits are settled although they were short. */
    int64_t settled_wall_ns[STATE_COUNT];
    /* Since the last settlement, the short gaps that broke a polling loop. They count as work unless the thread lost
     * its core. */
    int64_t loop_breaks_ns;
    int64_t carried_ns; /* Time off the CPU that was too little to be told from the clocks' noise. */
    int64_t sleeps;     /* The kernel's counts of context switches, as last read. */
    int64_t preemptions;
    int64_t next_refresh_ns;
    struct counter_group counters;

    int open_regions; /* Those that it has opened itself. */
    int team_depth;   /* The regions of which it is a member. */
    uint64_t own_barriers;
    struct {
        uint64_t number; /* 0 outside of any step. */
        bool is_counted;
        bool is_kept;
        struct team_step *entry;
        struct totals at_begin;
    } team_step;

    int is_taken;
};

/* NULL in a process, or a thread, that is not recorded. */
extern struct process *process;
extern PER_THREAD struct recorder *own;
extern int64_t clock_offset_ns;
/* The kernel clears this in a forked child, also where the fork runs no handlers. Such a child lacks our rings. */
extern bool *is_unforked;

static inline struct recorder *own_recorder(void) {
    return own && *is_unforked ? own : NULL;
}

static inline int64_t read_clock(clockid_t clock) {
    struct timespec time = {0, 0};
    clock_gettime(clock, &time);
    return time.tv_sec * (int64_t)SECOND + time.tv_nsec;
}

static inline int64_t now_ns(void) {
    return read_clock(CLOCK_MONOTONIC) + clock_offset_ns;
}

static inline bool is_computing(enum state state) {
    return state == SERIAL || state == PARALLEL;
}

/* The sum of the two computing states in one of the arrays of `struct totals`. */
static inline int64_t of_computing(const int64_t by_state[]) {
    return by_state[SERIAL] + by_state[PARALLEL];
}

/* Around the rearranging of a table, which no signal handler may leave half done. */
static inline void revision_begin(int64_t *revision, struct shield *shield) {
    shield_raise(shield);
    STORE(*revision, *revision + 1);
}

static inline void revision_end(int64_t *revision, const struct shield *shield) {
    STORE(*revision, *revision + 1);
    shield_lower(shield);
}

/* process.c. It runs by itself at start-up, but an earlier constructor may start MPI or threads. */
void process_begin(void);
/* False in a child of vfork, which shares our memory. */
bool is_recorded_process(void);

/* jumps.c. A function that begins with this tells it of exceptions that pass through. A cleanup of the compiler's would
 * need libgcc_s, and loading that could displace the program's own, newer one. */
#ifdef __GCC_HAVE_DWARF2_CFI_ASM
#define NOTICE_EXCEPTIONS() __asm__ volatile(".hidden on_unwinding\n.cfi_personality 0x1b, on_unwinding")
#else
#define NOTICE_EXCEPTIONS()
#endif

/* host.c: the host's folder and its watcher. */
bool host_join(void);
void host_await_saving(void);

/* spawning.c. Starts a program that is neither our child nor in our session, with `input` as its only descriptor. */
void spawn_detached(char *const arguments[], int input);

/* kernel_files.c */
struct sighting sight_thread(int tid);
void read_process_sums(struct process *record);
void copy_memory_map(void);

/* threads.c */
void thread_begin(enum thread_kind kind);
void thread_end(void);
/* At exit, for the threads that are still there. */
void threads_sight_all(void);
void threads_delete_timers(void);
void threads_forget_all(void);

/* states.c. Each ends the open stretch, and returns its length. */
int64_t change_state(struct recorder *self, enum state next);
/* To IN_MPI, for the next test. A mere gap between the two is counted as IN_MPI too. If it was work, this returns 0. */
int64_t change_state_after_failed_test(struct recorder *self);
/* Also brings the time off the CPU up to date, however short the stretch was. */
int64_t change_state_and_settle(struct recorder *self, enum state next);
/* For the timer's signal. If the thread has long been computing, this ends the stretch and begins another like it. */
void cut_long_stretch(struct recorder *self);

/* settling.c */
void settling_begin(struct recorder *self);
/* Charges `off_cpu_ns` to the states since the last settlement. The stretch that just ended is already in the totals.
 */
void settle(struct recorder *self, enum state ended, int64_t stretch_ns, struct sighting now, int64_t off_cpu_ns);

/* timeline.c */
void timeline_begin(struct recorder *self, int64_t now);
void timeline_fill_moments(struct recorder *self, enum state state, int64_t until_ns);
void timeline_spread(struct thread *record, const struct window *amounts, int64_t from_ns, int64_t until_ns);

/* steps.c */
void rank_steps_begin(const struct recorder *self);
void rank_step_end(const struct recorder *self);
void team_step_begin(struct recorder *self, uint64_t number);
/* Brings the step's entry up to date, when the thread has stopped computing. */
void team_step_update(struct recorder *self);

/* timers.c */
void timers_take_signal(void);
/* `blocked` is the program's own signal mask for this thread. */
void timer_make(struct timer *timer, const sigset_t *blocked);
void timer_set(struct timer *timer, int64_t first_ns, int64_t period_ns);
void timer_remove(struct timer *timer);
/* Ends a pause that should have ended, as the return from a handler unblocks signals unseen. */
void timer_follow_mask(struct timer *timer);

/* sampling.c */
void sampling_on_timer(int number, siginfo_t *details, void *context);
void sampling_begin(struct recorder *self, const sigset_t *blocked);
void sampling_end(struct recorder *self);
void sampling_forget_ring(struct recorder *self);
void sampling_refresh_timer(struct recorder *self);
/* Files the waiting samples under `state`, unless somebody is doing so. */
void sampling_drain(struct recorder *self, enum state state, enum drainer drainer);
/* A signal handler has interrupted the thread, perhaps while it was draining, and will not return there. */
void sampling_abandon_draining(struct recorder *self);

static inline bool has_samples(const struct recorder *self) {
    return *self->samples.head != self->samples.tail;
}

static inline void file_samples(struct recorder *self, enum state state) {
    if (has_samples(self))
        sampling_drain(self, state, OWNER);
}

/* counters.c */
void counters_begin(struct recorder *self);
void counters_end(struct recorder *self);
/* Adds what was counted since the last call, of which `computing_ns` out of `cpu_ns` was computing. */
void counters_settle(struct recorder *self, int64_t computing_ns, int64_t cpu_ns);
