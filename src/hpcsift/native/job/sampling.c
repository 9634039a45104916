/* Samples of where a thread computes.
 *
 * perf's task clock puts them into a ring, with no signal. They stay there until their stretch ends, so that each is
 * filed under the right state. Only a stretch of a second or more needs a signal, to empty the ring in time.
 * That signal also cuts the stretch (states.c).
 *
 * Where perf is forbidden, the signal takes the samples too. A thread that goes without the signal (timers.c) thus has
 * no samples there, and with perf only those of the first 4 s of each stretch.
 */
#include "job/recorder.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* A sample takes up to 15 us in a virtual machine. The period is no round number, which a program's own might match. */
enum { PERF_PERIOD_NS = 4111 * MICROSECOND };
/* The kernel looks at CPU timers once a tick, which is 1, 4 or 10 ms. */
enum { TIMER_PERIOD_NS = 4 * MILLISECOND };
enum { DRAIN_PERIOD_NS = SECOND };
/* Room for 4 s. */
enum { RING_BYTES = 1 << 14 };
/* Opening an event takes about 0.1 ms, which is too much for threads that are started anew for each step. */
enum { MOST_STARTS_WITH_PERF = 64 };

static size_t ring_data_bytes(void) {
    return getpagesize() > RING_BYTES ? getpagesize() : RING_BYTES;
}

static void file_sample(struct recorder *self, enum state state, uint64_t address) {
    struct thread *record = self->record;
    if (!is_computing(state))
        return;
    if (self->in_lock) {
        record->samples_in_locks++;
        return;
    }
    record->samples[record->samples_written % SAMPLE_SLOTS] = address;
    STORE(record->samples_written, record->samples_written + 1);
}

static void drain_ring(struct recorder *self, enum state state) {
    struct sample_source *source = &self->samples;
    const char *data = (const char *)source->ring + getpagesize();
    uint64_t mask = ring_data_bytes() - 1;
    uint64_t head = LOAD(source->ring->data_head);
    while (source->tail < head) {
        const struct perf_event_header *header = (const void *)(data + (source->tail & mask));
        if (header->size < sizeof *header)
            break;
        if (header->type == PERF_RECORD_SAMPLE)
            file_sample(self, state, *(const uint64_t *)(data + ((source->tail + sizeof *header) & mask)));
        source->tail += header->size;
    }
    source->tail = head;
    STORE(source->ring->data_tail, head);
}

/* A sample of the timer stands for each period that has passed since the one before. */
static void drain_timer_sample(struct recorder *self, enum state state) {
    struct sample_source *source = &self->samples;
    for (; source->tail < source->timer_head; source->tail++)
        file_sample(self, state, source->timer_sample);
}

static bool change_drainer(struct sample_source *source, enum drainer from, enum drainer to) {
    return __atomic_compare_exchange_n(&source->drainer, &from, to, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

void sampling_drain(struct recorder *self, enum state state, enum drainer drainer) {
    if (!change_drainer(&self->samples, NOBODY, drainer))
        return;
    if (self->samples.ring)
        drain_ring(self, state);
    else
        drain_timer_sample(self, state);
    STORE(self->samples.drainer, NOBODY);
}

void sampling_abandon_draining(struct recorder *self) {
    if (LOAD(self->samples.drainer) == OWNER)
        STORE(self->samples.drainer, NOBODY);
}

static uint64_t interrupted_address(const ucontext_t *context) {
#if defined(__x86_64__)
    return context->uc_mcontext.gregs[REG_RIP];
#elif defined(__aarch64__)
    return context->uc_mcontext.pc;
#elif defined(__powerpc64__)
    return context->uc_mcontext.gp_regs[32];
#else
    (void)context;
    return 0;
#endif
}

void sampling_on_timer(int number, siginfo_t *details, void *context) {
    (void)number;
    struct recorder *self = own_recorder();
    if (!self || details->si_code != SI_TIMER || LOAD(self->samples.drainer) != NOBODY)
        return;
    file_samples(self, self->record->state);
    cut_long_stretch(self);
    if (!self->samples.ring) {
        self->record->sampler = TIMER_SAMPLER;
        self->samples.timer_sample = interrupted_address(context);
        self->samples.timer_head += 1 + details->si_overrun;
    }
}

/* The mapping keeps the event alive, so no descriptor stays open. */
static struct perf_event_mmap_page *open_ring(void) {
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PERF_PERIOD_NS,
        .sample_type = PERF_SAMPLE_IP,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int descriptor = syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (descriptor < 0)
        return NULL;
    void *ring = own_mapping(getpagesize() + ring_data_bytes(), MAP_SHARED, descriptor, 0);
    close(descriptor);
    return ring;
}

void sampling_begin(struct recorder *self, const sigset_t *blocked) {
    struct thread *record = self->record;
    struct sample_source *source = &self->samples;
    *source = (struct sample_source){.head = &source->timer_head, .timer.id = -1};
    timer_make(&source->timer, blocked);
    if (record->starts <= MOST_STARTS_WITH_PERF)
        source->ring = open_ring();
    if (source->ring) {
        source->head = (const volatile uint64_t *)&source->ring->data_head;
        record->sampler = PERF_SAMPLER;
        record->sample_period_ns = PERF_PERIOD_NS;
        timer_set(&source->timer, DRAIN_PERIOD_NS, DRAIN_PERIOD_NS);
    } else if (source->timer.id >= 0) {
        if (!source->timer.is_paused)
            record->sampler = TIMER_SAMPLER;
        record->sample_period_ns = TIMER_PERIOD_NS;
        /* The first sample comes at a random part of the period, so that short threads get their share. */
        timer_set(&source->timer, 1 + now_ns() % TIMER_PERIOD_NS, TIMER_PERIOD_NS);
    }
}

/* A thread that changes its state empties its ring itself, and needs no signal. */
void sampling_refresh_timer(struct recorder *self) {
    timer_follow_mask(&self->samples.timer);
    if (self->samples.ring)
        timer_set(&self->samples.timer, DRAIN_PERIOD_NS, DRAIN_PERIOD_NS);
}

void sampling_forget_ring(struct recorder *self) {
    struct sample_source *source = &self->samples;
    source->ring = NULL;
    source->head = &source->timer_head;
    source->tail = source->timer_head;
}

void sampling_end(struct recorder *self) {
    struct sample_source *source = &self->samples;
    timer_remove(&source->timer);
    sampling_abandon_draining(self);
    while (!change_drainer(source, NOBODY, OWNER))
        sched_yield();
    if (source->ring)
        syscall(SYS_munmap, source->ring, getpagesize() + ring_data_bytes());
    sampling_forget_ring(self);
    STORE(source->drainer, NOBODY);
}
