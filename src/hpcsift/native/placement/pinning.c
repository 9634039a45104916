/* Keeping each thread on the node that the plan gave it. Within the node, the scheduler chooses. */
#include "shim.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long ids[MAX_THREADS]; /* Linux's, of the threads that are running */
static int seen = 1;          /* one above the highest number */
static bool openmp, pinning;
static int ids_lock;

/* An OpenMP team does no work until it is complete, so there the threads can be counted as they come. Other threads
 * start to work at once, and are taken to be as many as were recorded. */
static int thread_count(void) { return openmp || seen > plan.threads ? seen : plan.threads; }

static int node_of(int number) { return plan.spread ? number % plan.nodes : number * plan.nodes / thread_count(); }

static bool set_cpus(long id, const struct set *cpus) {
    return !syscall(SYS_sched_setaffinity, id, sizeof *cpus, cpus);
}

/* A thread that is already pinned within its node, as by OMP_PLACES, stays so. */
static bool pin(int number) {
    const struct set *wanted = &nodes[node_of(number)].cpus;
    struct set now = {0};
    bool strays = syscall(SYS_sched_getaffinity, ids[number], sizeof now, &now) < 0;
    for (size_t at = 0; at < LENGTH(now.words); at++)
        strays |= (now.words[at] & ~wanted->words[at]) != 0;
    return !strays || set_cpus(ids[number], wanted);
}

static bool pin_all(void) {
    bool done = true;
    ids[0] = getpid();
    for (int number = 0; number < seen; number++)
        done &= !ids[number] || pin(number);
    return done;
}

bool start_pinning(void) {
    lock(&ids_lock);
    if (!(pinning = pin_all()))
        say("warning: the system refuses to pin threads (%m), so the program runs unplaced.");
    unlock(&ids_lock);
    return pinning;
}

void count_thread(int number, bool by_openmp) {
    lock(&ids_lock);
    int before = thread_count();
    openmp |= by_openmp;
    if (seen <= number)
        seen = number + 1;
    if (pinning && (thread_count() != before || number == 1))
        pin_all();
    unlock(&ids_lock);
}

void pin_thread(int number) {
    lock(&ids_lock);
    if (number != HELPER)
        ids[number] = syscall(SYS_gettid);
    if (pinning && number != HELPER)
        pin(number);
    else if (pinning)
        set_cpus(0, allowed_cpus());
    unlock(&ids_lock);
}

void forget_thread(int number) {
    lock(&ids_lock);
    ids[number] = 0;
    unlock(&ids_lock);
}

static bool is_a_node(const void *cpus, size_t size) {
    for (int node = 0; pinning && node < plan.nodes; node++)
        if (!memcmp(cpus, &nodes[node].cpus, size))
            return true;
    return false;
}

/* A forked child may go on to run another program, which should have the whole machine. */
void unpin_child(void) {
    memset(ids, 0, sizeof ids);
    ids_lock = 0;
    seen = 1;
    if (pinning)
        set_cpus(0, allowed_cpus());
}

void report_threads(void) {
    if (seen < thread_count() && !plan.spread && plan.nodes > 1)
        say("warning: the threads were pinned as if there were %d, and there were %d. Set \"threads\" in the plan.",
            thread_count(), seen);
}

/* A program that counts its processors, as OpenMP does for its default, must find as many as when it is not pinned. */
static int hiding_pins(int failed, size_t size, cpu_set_t *cpus) {
    size = size < sizeof(struct set) ? size : sizeof(struct set);
    const struct set *allowed = allowed_cpus();
    if (!failed && is_a_node(cpus, size))
        memcpy(cpus, allowed, size);
    return failed;
}

EXPORTED int sched_getaffinity(pid_t id, size_t size, cpu_set_t *cpus) {
    int failed = NEXT(sched_getaffinity)(id, size, cpus);
    return !id || id == getpid() ? hiding_pins(failed, size, cpus) : failed;
}

EXPORTED int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *cpus) {
    return hiding_pins(NEXT(pthread_getaffinity_np)(thread, size, cpus), size, cpus);
}
