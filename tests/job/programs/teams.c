/* teams SHAPE STEPS: programs of two threads, with OpenMP or POSIX threads, and a few of one thread. */
#include "work.h"

#include <omp.h>
#include <pthread.h>
#include <unistd.h>

static long steps;
static pthread_barrier_t barrier;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void even(long step) {
#pragma omp parallel num_threads(2)
    shared_work(1);
}

static void uneven(long step) {
#pragma omp parallel num_threads(2)
    mixed_work(0.5, omp_get_thread_num() == 1 ? 1 : 0);
}

static void rotating(long step) {
#pragma omp parallel num_threads(2)
    {
        shared_work(0.5);
        if (omp_get_thread_num() == step % 2)
            surplus_work(1);
    }
}

static void serial(long step) {
    surplus_work(1);
    even(step);
}

static void single(long step) {
#pragma omp parallel num_threads(2)
    {
#pragma omp master
        surplus_work(1);
#pragma omp barrier
        shared_work(1);
    }
}

static void tasks(long step) {
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int task = 0; task < 32; task++) {
#pragma omp task
        shared_work(1.0 / 16);
    }
}

static void critical(long step) {
#pragma omp parallel num_threads(2)
    for (int turn = 0; turn < 10; turn++) {
        shared_work(0.01);
#pragma omp critical
        surplus_work(0.1);
    }
}

static void sleeping_thread(long step) {
#pragma omp parallel num_threads(2)
    {
        shared_work(1);
        if (omp_get_thread_num() == 1)
            usleep(1000);
    }
}

/* Runs `body` in two new threads. The second gets an argument that is not null. */
static void in_two_threads(void *(*body)(void *)) {
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, body, NULL);
    pthread_create(&threads[1], NULL, body, threads);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

static void *meet_at_barriers(void *is_second) {
    for (long step = 0; step < steps; step++) {
        mixed_work(0.5, is_second ? 1 : 0);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void barriers(long step) {
    if (step == 0)
        in_two_threads(meet_at_barriers);
}

static void *work_behind_mutex(void *is_second) {
    pthread_mutex_lock(&mutex);
    shared_work(5);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

static void locking(long step) {
    if (step % 10 == 0)
        in_two_threads(work_behind_mutex);
}

static void *work_briefly(void *is_second) {
    shared_work(20);
    return NULL;
}

static void passing(long step) {
    if (step % 20 == 0)
        in_two_threads(work_briefly);
}

static void passing_serial(long step) {
    surplus_work(1);
    passing(step);
}

static void alone(long step) {
    shared_work(1);
}

static void sleeping(long step) {
    shared_work(0.5);
    usleep(1000);
}

static const struct shape SHAPES[] = {
    {"even", even},         {"uneven", uneven},     {"rotating", rotating}, {"serial", serial},
    {"single", single},     {"tasks", tasks},       {"critical", critical}, {"sleeping_thread", sleeping_thread},
    {"barriers", barriers}, {"locking", locking},   {"passing", passing},   {"passing_serial", passing_serial},
    {"alone", alone},       {"sleeping", sleeping}, {NULL, NULL},
};

int main(int argc, char **argv) {
    const struct shape *shape = chosen(SHAPES, argc, argv);
    steps = atol(argv[2]);
    pthread_barrier_init(&barrier, NULL, 2);
    for (long step = 0; step < steps; step++)
        shape->step(step);
    return 0;
}
