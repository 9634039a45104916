/* awkward MODE: ordinary things that a preloaded library can spoil. Each mode prints the same in every run. */
#define _GNU_SOURCE
#include "work.h"

#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

static void alarm_in(int microseconds, sighandler_t handler) {
    signal(SIGALRM, handler);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, microseconds}}, NULL);
}

static void wait_for_nothing(void) {
    sem_t semaphore;
    sem_init(&semaphore, 0, 1);
    sem_wait(&semaphore);
}

static void print_childs_status(void) {
    int status;
    wait(&status);
    printf("status %#x\n", status);
}

static sigjmp_buf before_the_wait;

static void jump_back(int number) {
    siglongjmp(before_the_wait, number);
}

/* A wait with a time limit, in the old way, and then 100 ms of work. */
static void jump_out_of_a_wait(void) {
    sem_t semaphore;
    sem_init(&semaphore, 0, 0);
    if (!sigsetjmp(before_the_wait, 1)) {
        alarm_in(50000, jump_back);
        sem_wait(&semaphore);
    }
    common_work(100);
    puts("done");
}

static void print_signal(int number) {
    printf("signal %d\n", number);
}

/* 200 ms of work, half of it while every signal is blocked. */
static void wait_for_any_signal(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    common_work(100);
    printf("pending %d\n", sigtimedwait(&all, NULL, &(struct timespec){0, 0}));
    printf("interrupted %d\n", ppoll(NULL, 0, &(struct timespec){0, 1000}, &before));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    extra_work(100);
}

/* This is what `signal` means in a program that was compiled with -std=c99. */
static void catch_in_strict_c(void) {
    printf("default %d\n", __sysv_signal(SIGURG, print_signal) == SIG_DFL);
    common_work(50);
    raise(SIGURG);
}

static void fork_without_handlers(void) {
    if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) {
        wait_for_nothing();
        _exit(3);
    }
    print_childs_status();
}

/* Four children of 50 ms. They share the parent's core, so that it is mostly waiting before they first run. */
static void wait_right_after_forking(void) {
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    sched_setaffinity(0, sizeof one_core, &one_core);
    sem_t *is_done = mmap(NULL, sizeof *is_done, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(is_done, 1, 0);
    for (int child = 0; child < 4; child++) {
        if (!fork()) {
            common_work(50);
            sem_post(is_done);
            _exit(0);
        }
        sem_wait(is_done);
        print_childs_status();
    }
}

/* One stretch, with no call and no wait: 2.1 s of work, and then a second of sleep. */
static void work_and_then_sleep(void) {
    common_work(2100);
    printf("slept %d\n", usleep(1000000));
}

static void exit_at_once(int number) {
    _exit(number);
}

/* The handler of a stack overflow, with 3 KiB beyond what the kernel takes. */
static void exit_on_a_small_stack(void) {
    if (!fork()) {
        size_t size = sysconf(_SC_MINSIGSTKSZ) + 3072;
        char *memory = mmap(NULL, 2 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(memory + (1 << 16), 1 << 16, PROT_READ | PROT_WRITE);
        sigaltstack(&(stack_t){.ss_sp = memory + (1 << 16), .ss_size = size}, NULL);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = exit_at_once, .sa_flags = SA_ONSTACK}, NULL);
        raise(SIGUSR1);
    }
    print_childs_status();
}

static void *work_briefly(void *unused) {
    common_work(20);
    return unused;
}

/* A thread that calls malloc or free is given an arena, which takes 64 MiB of `ulimit -v`. */
static void count_arenas(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    pthread_t threads[4];
    for (int index = 0; index < 4; index++)
        pthread_create(&threads[index], &attributes, work_briefly, NULL);
    for (int index = 0; index < 4; index++)
        pthread_join(threads[index], NULL);
    printf("heap %zu\n", mallinfo2().arena);
}

static void keep_an_error_of_the_loader(void) {
    dlopen("no-such-library", RTLD_NOW);
    signal(SIGUSR1, SIG_IGN);
    pthread_t thread;
    pthread_create(&thread, NULL, work_briefly, NULL);
    pthread_join(thread, NULL);
    printf("dlerror %s\n", dlerror() ? "set" : "clear");
}

static int work_as_a_thread_of_c11(void *unused) {
    (void)unused;
    extra_work(100);
    return -7;
}

static void use_threads_of_c11(void) {
    thrd_t thread;
    int result;
    thrd_create(&thread, work_as_a_thread_of_c11, NULL);
    thrd_join(thread, &result);
    printf("result %d\n", result);
}

static void *outlive_main(void *milliseconds) {
    extra_work((long)milliseconds);
    puts("done");
    return NULL;
}

static void leave_work_behind(long milliseconds) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, (void *)milliseconds);
    pthread_exit(NULL);
}

static void end_main_first(void) {
    leave_work_behind(100);
}

/* The watcher then names most samples while the process lives. */
static void end_main_long_before(void) {
    leave_work_behind(2500);
}

static void *meet(void *barrier) {
    pthread_barrier_wait(barrier);
    return NULL;
}

static void start_2500_threads(void) {
    static pthread_t threads[2500];
    const int count = sizeof threads / sizeof *threads;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, count);
    for (int index = 0; index < count; index++)
        pthread_create(&threads[index], NULL, meet, &barrier);
    for (int index = 0; index < count; index++)
        pthread_join(threads[index], NULL);
    puts("done");
}

extern int MPI_Init(int *, char ***) __attribute__((weak));
extern void GOMP_parallel(void (*)(void *), void *, unsigned, unsigned) __attribute__((weak));

static void look_for_mpi_and_openmp(void) {
    printf("found %d %d\n", MPI_Init != NULL, GOMP_parallel != NULL);
}

#define MODE(name)                                                                                                     \
    if (!strcmp(words[count - 1], #name))                                                                              \
    name()

int main(int count, char **words) {
    MODE(jump_out_of_a_wait);
    MODE(wait_for_any_signal);
    MODE(catch_in_strict_c);
    MODE(fork_without_handlers);
    MODE(wait_right_after_forking);
    MODE(work_and_then_sleep);
    MODE(exit_on_a_small_stack);
    MODE(count_arenas);
    MODE(keep_an_error_of_the_loader);
    MODE(use_threads_of_c11);
    MODE(end_main_first);
    MODE(end_main_long_before);
    MODE(start_2500_threads);
    MODE(look_for_mpi_and_openmp);
}
