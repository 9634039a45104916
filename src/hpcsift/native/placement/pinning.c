/* Keeping each thread on the node that the plan gave it. Within the node, the scheduler chooses. */
#include "placement/placer.h"

#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux's id of each thread that is running, by its number, and else 0. */
static long thread_ids[MAX_THREADS];
/* One above the highest number so far. */
static int threads_seen = 1;
static bool uses_openmp;
static bool pinning;

/* An OpenMP team does no work until it is complete, so there the threads can be counted as they come. Other threads
 * start to work at once, and are taken to be as many as were recorded. */
static int expected_threads(void) {
    if (uses_openmp || threads_seen > plan.threads)
        return threads_seen;
    return plan.threads;
}

static int node_of(int number) {
    if (plan.spread)
        return number % plan.nodes;
    return number * plan.nodes / expected_threads();
}

/* The id 0 is the calling thread. */
static bool set_cpus(long id, const struct set *cpus) {
    return !syscall(SYS_sched_setaffinity, id, sizeof *cpus, cpus);
}

static bool runs_only_on(long id, const struct set *cpus) {
    struct set now = {0};
    if (syscall(SYS_sched_getaffinity, id, sizeof now, &now) < 0)
        return false;
    for (size_t index = 0; index < LENGTH(now.words); index++) {
        if (now.words[index] & ~cpus->words[index])
            return false;
    }
    return true;
}

/* A thread that is already pinned within its node, as by OMP_PLACES, stays so. */
static bool pin(int number) {
    const struct set *cpus = &nodes[node_of(number)].cpus;
    return runs_only_on(thread_ids[number], cpus) || set_cpus(thread_ids[number], cpus);
}

static bool pin_all(void) {
    bool succeeded = true;
    thread_ids[0] = getpid();
    for (int number = 0; number < threads_seen; number++) {
        if (thread_ids[number] && !pin(number))
            succeeded = false;
    }
    return succeeded;
}

bool start_pinning(void) {
    STORE(pinning, pin_all());
    if (!pinning)
        say("warning: the system refuses to pin threads (%m), so the program runs unplaced.");
    return pinning;
}

void count_thread(int number, enum starter starter) {
    int expected_before = expected_threads();
    if (starter == STARTED_BY_OPENMP)
        uses_openmp = true;
    if (threads_seen <= number)
        threads_seen = number + 1;
    /* Before it starts its first thread, an OpenMP runtime may have pinned the main one somewhere else. */
    if (pinning && (expected_threads() != expected_before || number == 1))
        pin_all();
}

void pin_thread(int number) {
    if (number == HELPER) {
        /* It would inherit its creator's node. */
        if (pinning)
            set_cpus(0, allowed_cpus());
        return;
    }
    thread_ids[number] = syscall(SYS_gettid);
    if (pinning)
        pin(number);
}

void forget_thread(int number) {
    thread_ids[number] = 0;
}

/* A forked child may go on to run another program, which should have the whole machine. */
void unpin_child(void) {
    memset(thread_ids, 0, threads_seen * sizeof *thread_ids);
    threads_seen = 1;
    if (pinning)
        set_cpus(0, allowed_cpus());
}

void report_threads(void) {
    if (threads_seen < expected_threads() && !plan.spread && plan.nodes > 1)
        say("warning: the threads were pinned as if there were %d, and there were %d. Set \"threads\" in the plan.",
            expected_threads(), threads_seen);
}

/* A program that counts its processors, as OpenMP does for its default, must find as many as when it is not pinned. So
 * an answer that is exactly one node's processors is replaced. */
static void hide_pinning(size_t size, cpu_set_t *cpus) {
    /* Asking now also keeps the answer from before the caller pins itself. */
    const struct set *allowed = allowed_cpus();
    if (!LOAD(pinning))
        return;
    if (size > sizeof *allowed)
        size = sizeof *allowed;
    for (int node = 0; node < plan.nodes; node++) {
        if (!memcmp(cpus, &nodes[node].cpus, size)) {
            memcpy(cpus, allowed, size);
            return;
        }
    }
}

EXPORTED int sched_getaffinity(pid_t id, size_t size, cpu_set_t *cpus) {
    int result = NEXT(sched_getaffinity)(id, size, cpus);
    bool is_own = id == 0 || id == getpid();
    if (result == 0 && is_own)
        hide_pinning(size, cpus);
    return result;
}

EXPORTED int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *cpus) {
    int error = NEXT(pthread_getaffinity_np)(thread, size, cpus);
    if (!error)
        hide_pinning(size, cpus);
    return error;
}
