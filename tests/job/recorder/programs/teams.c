/* teams MODE: two threads, whose CPU times are given beside each mode. It prints a sum that must not change. */
#include "work.h"

#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STEPS = 20 };
static long sum;

/* 100 ms serial, then 100 and 300 ms in 20 regions of two steps. */
static void uneven(void) {
    for (int step = 0; step < STEPS; step++) {
        extra_work(5);
#pragma omp parallel
        {
            common_work(omp_get_thread_num() ? 10 : 0);
#pragma omp barrier
            common_work(5);
        }
    }
}

/* 300 ms in all, which the threads run inside barriers, a task wait and a task loop. */
static void tasks(void) {
#pragma omp parallel
#pragma omp master
    for (int task = 0; task < STEPS; task++) {
#pragma omp task
        common_work(5);
    }
#pragma omp parallel
#pragma omp single
    {
        for (int task = 0; task < STEPS; task++) {
#pragma omp task
            common_work(5);
        }
#pragma omp taskwait
#pragma omp taskloop grainsize(1)
        for (int task = 0; task < STEPS; task++)
            common_work(5);
    }
}

/* A task of 60 ms, which the other thread has taken when this returns, and one of 5 ms for the caller. */
static void start_a_long_and_a_short_task(void) {
    static volatile int is_taken;
    is_taken = 0;
#pragma omp task depend(out : sum)
    {
        is_taken = 1;
        common_work(60);
    }
    while (!is_taken)
        usleep(1000);
#pragma omp task
    common_work(5);
}

/* 25 and 300 ms. In each kind of wait, the first thread runs a short task and then has nothing to do. */
static void idle_after_a_task(void) {
#pragma omp parallel
    {
#pragma omp master
        {
            start_a_long_and_a_short_task();
#pragma omp taskwait
#pragma omp taskgroup
            start_a_long_and_a_short_task();
            start_a_long_and_a_short_task();
#pragma omp taskwait depend(in : sum)
            start_a_long_and_a_short_task();
        }
#pragma omp barrier
#pragma omp master
        start_a_long_and_a_short_task();
    }
}

/* 200 ms each, one thread at a time. */
static void critical(void) {
#pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
#pragma omp critical
        common_work(10);
    }
}

/* Every kind of entry point, with arguments that show in the sum. */
static void constructs(void) {
#pragma omp parallel for schedule(dynamic, 3)
    for (int index = 5; index < 100; index += 2) {
#pragma omp atomic
        sum += index;
    }
#pragma omp parallel for schedule(guided, 2) reduction(+ : sum)
    for (int index = 0; index < 50; index++)
        sum += 3 * index;
#pragma omp parallel for schedule(runtime) ordered
    for (int index = 0; index < 9; index++) {
#pragma omp ordered
        sum = 2 * sum + index;
    }
#pragma omp parallel sections reduction(+ : sum)
    {
        sum += 7;
#pragma omp section
        sum += 11;
    }
#pragma omp parallel reduction(task, + : sum)
#pragma omp task in_reduction(+ : sum)
    sum += 13;

    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_max_active_levels(2);
#pragma omp parallel
    {
        int copied = 0;
#pragma omp single copyprivate(copied)
        copied = 17;
#pragma omp parallel num_threads(2)
        {
            omp_set_lock(&lock);
            sum += copied * omp_get_level();
            omp_unset_lock(&lock);
        }
#pragma omp barrier
#pragma omp single
        {
#pragma omp task depend(inout : sum) firstprivate(copied) priority(1)
            sum += copied;
#pragma omp task depend(inout : sum)
            sum *= 3;
#pragma omp taskwait
#pragma omp taskloop num_tasks(4) reduction(+ : sum)
            for (unsigned long long index = 3; index < 40; index += 3)
                sum += index;
        }
    }
}

static void uneven_part(void *unused) {
    (void)unused;
    common_work(omp_get_thread_num() ? 15 : 5);
}

/* 100 and 300 ms, through the entry points of GCC before 4.9. */
static void old_compiler(void) {
    extern void GOMP_parallel_start(void (*)(void *), void *, unsigned);
    extern void GOMP_parallel_end(void);
    for (int step = 0; step < STEPS; step++) {
        GOMP_parallel_start(uneven_part, NULL, 2);
        uneven_part(NULL);
        GOMP_parallel_end();
    }
}

static pthread_barrier_t barrier;

static void *meet_after_each_step(void *is_second) {
    pthread_barrier_wait(&barrier);
    for (int step = 0; step < STEPS; step++) {
        common_work(is_second ? 15 : 5);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

/* 100 and 300 ms. */
static void posix_barriers(void) {
    pthread_t second;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&second, NULL, meet_after_each_step, &barrier);
    meet_after_each_step(NULL);
    pthread_join(second, NULL);
}

static void *work_briefly(void *unused) {
    common_work(2);
    return unused;
}

/* Nothing and 300 ms, in 150 threads of which each follows the last. */
static void passing_threads(void) {
    for (int step = 0; step < 150; step++) {
        pthread_t thread;
        pthread_create(&thread, NULL, work_briefly, NULL);
        pthread_join(thread, NULL);
    }
}

static void many_barriers(void) {
#pragma omp parallel
    for (int step = 0; step < 3000; step++) {
#pragma omp barrier
    }
}

/* 100 ms each, after a test for a lock that is taken. */
static void taken_lock(void) {
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_set_lock(&lock);
#pragma omp parallel
    {
        if (omp_get_thread_num())
            sum += omp_test_lock(&lock);
        common_work(100);
    }
}

/* 200 ms in all. */
static void league(void) {
#pragma omp teams distribute num_teams(2)
    for (int step = 0; step < STEPS; step++)
        common_work(10);
}

/* 300 ms in all, in untied and detached tasks, and around a cancellation. */
static void odd_tasks(void) {
#pragma omp parallel
    {
#pragma omp single
        {
#pragma omp taskgroup
            for (int task = 0; task < STEPS; task++) {
#pragma omp task untied
                {
                    common_work(2);
#pragma omp task
                    common_work(1);
#pragma omp taskwait
                    common_work(2);
                }
            }
            omp_event_handle_t event;
#pragma omp task detach(event) depend(out : sum)
            common_work(25);
            common_work(25);
            omp_fulfill_event(event);
#pragma omp taskwait depend(in : sum)
        }
        common_work(25);
#pragma omp for
        for (int index = 0; index < STEPS; index++) {
#pragma omp cancel for
        }
    }
    common_work(100);
}

/* 400 ms in all, of which half follows the inner regions. */
static void nested(void) {
    omp_set_max_active_levels(2);
#pragma omp parallel
    for (int step = 0; step < 5; step++) {
#pragma omp parallel num_threads(2)
        common_work(10);
        common_work(20);
    }
}

#define MODE(name)                                                                                                     \
    if (!strcmp(words[1], #name))                                                                                      \
    name()

int main(int count, char **words) {
    if (count < 2)
        return 2;
    MODE(uneven);
    MODE(tasks);
    MODE(idle_after_a_task);
    MODE(critical);
    MODE(constructs);
    MODE(old_compiler);
    MODE(posix_barriers);
    MODE(passing_threads);
    MODE(many_barriers);
    MODE(taken_lock);
    MODE(league);
    MODE(odd_tasks);
    MODE(nested);
    printf("%ld\n", sum);
}
