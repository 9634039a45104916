/* A thread's change of state, which is the path that every wrapper takes twice. */
#include "job/recorder.h"

/* The thread's CPU clock is a system call, so it is read only after a stretch this long, or after many short ones. */
enum { LONG_STRETCH_NS = 200 * MICROSECOND, LONGEST_UNSETTLED_NS = MILLISECOND };
/* A thread that has lately lost its core may lose it in a wait this short, which must not be charged to its work. */
enum { SHORTEST_SETTLED_WAIT_NS = 5 * MICROSECOND };
/* A loop around MPI_Test takes under 100 ns a turn in C, and about 1 us in Python. */
enum { LONGEST_GAP_NS = 2 * MICROSECOND };
/* The interrupt that takes a sample lengthens a gap by up to this. It is allowed for after many gaps in a row. */
enum { LONGEST_INTERRUPT_NS = 100 * MICROSECOND, GAPS_OF_A_LOOP = 32 };
/* A longer gap is no work either if the thread was on its core for less than this part of it, and for no longer than
 * it takes to fall asleep and wake up. That is 15 to 60 us in Python. */
enum { IDLE_GAP_PARTS = 10, LONGEST_WAKING_NS = 200 * MICROSECOND };

/* The timer's signal cuts a stretch of computing once it has this much CPU time. */
enum { LONGEST_UNSETTLED_WORK_NS = 100 * MILLISECOND };

static inline bool is_time_to_settle(const struct recorder *self, int64_t now) {
    const struct thread *record = self->record;
    int64_t stretch_ns = now - record->since_ns;
    if (stretch_ns >= LONG_STRETCH_NS || now - record->settled.at_ns >= LONGEST_UNSETTLED_NS)
        return true;
    return self->early_settlements && stretch_ns >= SHORTEST_SETTLED_WAIT_NS && !is_computing(record->state);
}

static inline void end_stretch(struct recorder *self, enum state ended, enum state next, int64_t now) {
    struct thread *record = self->record;
    file_samples(self, ended);
    if (now > self->next_moment_ns)
        timeline_fill_moments(self, ended, now);
    if (ended != IN_MPI)
        self->gaps_in_a_row = 0;
    /* Any interrupt may lengthen a gap, and does not end the loop. */
    bool is_between_tests = self->after_failed_test && next == IN_MPI && now - record->since_ns < LONGEST_INTERRUPT_NS;
    if (ended != IN_MPI && !is_between_tests)
        record->polling_since_ns = 0;
    record->totals.wall_ns[ended] += now - record->since_ns;
    record->since_ns = now;
    record->state = next;
    self->after_failed_test = false;
}

static int64_t change_with_settlement(struct recorder *self, enum state next, bool may_be_gap) {
    struct thread *record = self->record;
    self->is_settling = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    /* The kernel often pre-empts a thread that asks for its CPU time, so the wall time is read after that. */
    struct sighting now = {.cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID)};
    now.at_ns = now_ns();
    int64_t stretch_ns = now.at_ns - record->since_ns;
    int64_t off_cpu_ns = (now.at_ns - record->settled.at_ns) - (now.cpu_ns - record->settled.cpu_ns);

    enum state ended = record->state;
    int64_t on_cpu_ns = stretch_ns - off_cpu_ns;
    bool was_idle = on_cpu_ns < LONGEST_WAKING_NS && on_cpu_ns * IDLE_GAP_PARTS < stretch_ns;
    if (may_be_gap && was_idle)
        ended = IN_MPI;
    end_stretch(self, ended, next, now.at_ns);
    settle(self, ended, stretch_ns, now, off_cpu_ns);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    self->is_settling = false;
    if (may_be_gap && !was_idle)
        return 0;
    return stretch_ns;
}

int64_t change_state(struct recorder *self, enum state next) {
    int64_t now = now_ns();
    if (is_time_to_settle(self, now))
        return change_with_settlement(self, next, false);
    int64_t stretch_ns = now - self->record->since_ns;
    end_stretch(self, self->record->state, next, now);
    return stretch_ns;
}

int64_t change_state_after_failed_test(struct recorder *self) {
    int64_t now = now_ns();
    int64_t stretch_ns = now - self->record->since_ns;
    bool is_in_loop = self->gaps_in_a_row >= GAPS_OF_A_LOOP;
    bool was_sampled = is_in_loop && has_samples(self);
    if (stretch_ns < (was_sampled ? LONGEST_INTERRUPT_NS : LONGEST_GAP_NS)) {
        self->gaps_in_a_row++;
        end_stretch(self, IN_MPI, IN_MPI, now);
        return stretch_ns;
    }
    if (is_in_loop && stretch_ns < LONG_STRETCH_NS)
        self->loop_breaks_ns += stretch_ns;
    if (is_time_to_settle(self, now))
        return change_with_settlement(self, IN_MPI, true);
    end_stretch(self, self->record->state, IN_MPI, now);
    return 0;
}

int64_t change_state_and_settle(struct recorder *self, enum state next) {
    return change_with_settlement(self, next, false);
}

/* A stretch's work and sleep are spread evenly over its windows, so a long one would hide when the thread did which.
 *
 * A thread that changes its state settles every millisecond. So after this much CPU time, the signal has interrupted
 * either the program or the change that ends the stretch, and that one settles by itself. */
void cut_long_stretch(struct recorder *self) {
    const struct thread *record = self->record;
    /* The end of a wait for a lock must see all of its sleep (teams/locks.c). */
    if (self->is_settling || self->in_lock || !is_computing(record->state))
        return;
    /* The wall clock is asked first, since it needs no system call. */
    if (now_ns() - record->settled.at_ns < LONGEST_UNSETTLED_WORK_NS)
        return;
    if (read_clock(CLOCK_THREAD_CPUTIME_ID) - record->settled.cpu_ns >= LONGEST_UNSETTLED_WORK_NS)
        change_with_settlement(self, record->state, false);
}
