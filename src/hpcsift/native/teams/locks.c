/* The cost of OpenMP's locks. Taking one is too frequent and too quick to be a state of its own.
 *
 * It stays in the thread's computing time, and `samples_in_locks` tells how much of that it is. A runtime that has spun
 * for long goes to sleep. That must not look like I/O, so it is booked as if the thread had gone on spinning.
 */
#include "teams/teams.h"

/* Time in locks that was not spent asleep is forgotten beyond this, a few ticks of the coarse clock. */
enum { MOST_UNEXPLAINED_NS = 20 * MILLISECOND };

static PER_THREAD int64_t begin_ns;
static PER_THREAD int64_t unexplained_ns;
static PER_THREAD int64_t part_of_a_sample_ns;

void lock_begin(void) {
    struct recorder *self = own_recorder();
    if (!self)
        return;
    file_samples(self, self->record->state);
    self->in_lock = true;
    begin_ns = read_clock(CLOCK_MONOTONIC_COARSE);
}

static void book_sleep_as_spinning(struct recorder *self, int64_t in_lock_ns) {
    struct thread *record = self->record;
    int64_t *slept_ns = &record->totals.slept_ns[record->state];
    int64_t before_ns = *slept_ns;
    int64_t settled_before_ns = record->settled.at_ns;
    change_state_and_settle(self, record->state);

    unexplained_ns += in_lock_ns;
    int64_t moved_ns = *slept_ns - before_ns;
    if (moved_ns > unexplained_ns)
        moved_ns = unexplained_ns;
    unexplained_ns -= moved_ns;
    if (unexplained_ns > MOST_UNEXPLAINED_NS)
        unexplained_ns = MOST_UNEXPLAINED_NS;

    *slept_ns -= moved_ns;
    float moved_s = (float)moved_ns / SECOND;
    struct window correction = {.cpu_s = moved_s, .slept_s = -moved_s};
    timeline_spread(record, &correction, settled_before_ns, record->settled.at_ns);

    part_of_a_sample_ns += moved_ns;
    record->samples_in_locks += part_of_a_sample_ns / record->sample_period_ns;
    part_of_a_sample_ns %= record->sample_period_ns;
}

void lock_end(void) {
    struct recorder *self = own_recorder();
    if (!self || !self->in_lock)
        return;
    file_samples(self, self->record->state);
    self->in_lock = false;
    /* The coarse clock is several times cheaper than the fine one, and advances only with the kernel's tick. */
    int64_t in_lock_ns = read_clock(CLOCK_MONOTONIC_COARSE) - begin_ns;
    if (in_lock_ns && is_computing(self->record->state) && self->record->sample_period_ns)
        book_sleep_as_spinning(self, in_lock_ns);
}
