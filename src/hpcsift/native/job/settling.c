/* Finding out in which states a thread was off its CPU, and why.
 *
 * The two clocks give only the sum since the last settlement. Mostly one long stretch holds all of it. Where short ones
 * may hold some, the likeliest state is charged first, and the next few waits are settled by themselves.
 */
#include "job/recorder.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>

/* Less than this may be the time between reading the two clocks, so it is carried over to the next settlement. */
enum { LEAST_OFF_CPU_NS = 4 * MICROSECOND };
enum { EARLY_SETTLEMENTS = 8 };
/* How often the thread's CPUs are looked up. */
enum { REFRESH_NS = 100 * MILLISECOND };

/* Where a thread is likeliest to have been, if it slept and if it did not. MPI spins or yields, and seldom sleeps. */
static const enum state IF_ASLEEP[] = {WAITING, MPI_SETUP, SERIAL, PARALLEL, IN_MPI};
static const enum state IF_PREEMPTED[] = {IN_MPI, WAITING, MPI_SETUP, SERIAL, PARALLEL};

/* The time of each state since the last settlement. */
struct account {
    int64_t wall_ns[STATE_COUNT];
    int64_t off_cpu_ns[STATE_COUNT];
    bool slept;
};

static void refresh(struct recorder *self, int64_t now) {
    sched_getaffinity(0, sizeof self->record->cpus, (cpu_set_t *)self->record->cpus);
    sampling_refresh_timer(self);
    self->next_refresh_ns = now + REFRESH_NS;
}

/* Returns the context switches since the last call if the thread slept in any of them, and else 0. */
static int64_t switches_if_asleep(struct recorder *self) {
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage))
        return 0;
    int64_t sleeps = usage.ru_nvcsw - self->sleeps;
    int64_t preemptions = usage.ru_nivcsw - self->preemptions;
    self->sleeps = usage.ru_nvcsw;
    self->preemptions = usage.ru_nivcsw;
    return sleeps ? sleeps + preemptions : 0;
}

void settling_begin(struct recorder *self) {
    struct thread *record = self->record;
    memcpy(self->settled_wall_ns, record->totals.wall_ns, sizeof self->settled_wall_ns);
    self->carried_ns = 0;
    self->loop_breaks_ns = 0;
    switches_if_asleep(self);
    refresh(self, record->since_ns);
    record->settled = (struct sighting){.cpu_ns = read_clock(CLOCK_THREAD_CPUTIME_ID), .at_ns = record->since_ns};
}

/* Gives a state as much of `amount_ns` as it has room for, and returns that. */
static int64_t charge(struct account *account, enum state state, int64_t amount_ns) {
    int64_t room_ns = account->wall_ns[state] - account->off_cpu_ns[state];
    int64_t charged_ns = MIN(amount_ns, room_ns);
    account->off_cpu_ns[state] += charged_ns;
    return charged_ns;
}

static void divide(struct account *account, const struct recorder *self, enum state ended, int64_t stretch_ns) {
    int64_t off_cpu_ns = self->carried_ns;
    int64_t earlier_ns = -stretch_ns;
    for (int state = 0; state < STATE_COUNT; state++)
        earlier_ns += account->wall_ns[state];
    /* What does not fit into the earlier stretches was in the last one, and then likely all of it was. */
    if (off_cpu_ns > earlier_ns)
        off_cpu_ns -= charge(account, ended, MIN(off_cpu_ns, stretch_ns));
    off_cpu_ns -= charge(account, self->work_state, MIN(off_cpu_ns, self->loop_breaks_ns));
    const enum state *order = account->slept ? IF_ASLEEP : IF_PREEMPTED;
    for (size_t index = 0; index < LENGTH(IF_ASLEEP); index++)
        off_cpu_ns -= charge(account, order[index], off_cpu_ns);
}

static void add_to_totals(struct totals *totals, const struct account *account, int64_t switches) {
    int64_t *off_cpu_ns = account->slept ? totals->slept_ns : totals->preempted_ns;
    int longest = 0;
    for (int state = 0; state < STATE_COUNT; state++) {
        off_cpu_ns[state] += account->off_cpu_ns[state];
        if (account->off_cpu_ns[state] > account->off_cpu_ns[longest])
            longest = state;
    }
    totals->switches[longest] += switches;
}

static void add_to_windows(struct thread *record, const struct account *account, int64_t now) {
    int64_t off_cpu_ns = of_computing(account->off_cpu_ns);
    struct window amounts = {
        .cpu_s = (float)(of_computing(account->wall_ns) - off_cpu_ns) / SECOND,
        .mpi_s = (float)account->wall_ns[IN_MPI] / SECOND,
        .waiting_s = (float)account->wall_ns[WAITING] / SECOND,
        .setup_s = (float)account->wall_ns[MPI_SETUP] / SECOND,
    };
    if (account->slept)
        amounts.slept_s = (float)off_cpu_ns / SECOND;
    else
        amounts.preempted_s = (float)off_cpu_ns / SECOND;
    timeline_spread(record, &amounts, record->settled.at_ns, now);
}

void settle(struct recorder *self, enum state ended, int64_t stretch_ns, struct sighting now, int64_t off_cpu_ns) {
    int error = errno;
    struct thread *record = self->record;
    struct account account = {.slept = false};
    for (int state = 0; state < STATE_COUNT; state++) {
        account.wall_ns[state] = record->totals.wall_ns[state] - self->settled_wall_ns[state];
        self->settled_wall_ns[state] = record->totals.wall_ns[state];
    }
    if (self->early_settlements)
        self->early_settlements--;

    self->carried_ns += off_cpu_ns;
    if (self->carried_ns >= LEAST_OFF_CPU_NS) {
        int64_t switches = switches_if_asleep(self);
        account.slept = switches > 0;
        divide(&account, self, ended, stretch_ns);
        add_to_totals(&record->totals, &account, switches);
        self->carried_ns = 0;
    }
    self->loop_breaks_ns = 0;
    if (off_cpu_ns >= LEAST_OFF_CPU_NS)
        self->early_settlements = EARLY_SETTLEMENTS;

    if (self->counters.leader >= 0) {
        int64_t computing_ns = of_computing(account.wall_ns) - of_computing(account.off_cpu_ns);
        counters_settle(self, computing_ns, now.cpu_ns - record->settled.cpu_ns);
        /* The instructions of the next wait's spinning should not be taken for work. */
        if (is_computing(ended) && !self->early_settlements)
            self->early_settlements = 1;
    }
    add_to_windows(record, &account, now.at_ns);
    record->settled = now;
    if (now.at_ns >= self->next_refresh_ns || record->state == ABSENT)
        refresh(self, now.at_ns);
    errno = error;
}
