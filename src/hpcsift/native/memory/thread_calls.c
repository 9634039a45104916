/* The calls that create, join and detach threads, from which base/threads.c numbers them. */
#include "memory/events.h"

#include <errno.h>
#include <stdlib.h>

/* What a new thread needs from its creator. */
struct launch {
    void *(*start)(void *);
    void *argument;
    int number;
    sigset_t program_signals; /* Those that the creator had blocked before it entered its guard. */
    sigset_t guard_signals;
};

/* A thread with a value under this key runs end_thread, however it ends. */
static pthread_key_t ending;
static bool has_key;

static bool is_detached(void) {
    int state = PTHREAD_CREATE_JOINABLE;
    pthread_attr_t attributes;
    if (!pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getdetachstate(&attributes, &state);
        pthread_attr_destroy(&attributes);
    }
    return state == PTHREAD_CREATE_DETACHED;
}

/* The end is noted before the question is asked, and pthread_detach does the two in the other order. So if both run at
 * once, at least one of them frees the number. */
static void end_thread(void *unused) {
    (void)unused;
    struct guard guard;
    guard_enter(&guard);
    on_thread_end(thread_number());
    thread_note_end();
    if (is_detached())
        thread_release(pthread_self());
    guard_leave(&guard);
}

static void make_key(void) {
    has_key = !pthread_key_create(&ending, end_thread);
}

static void take_on_number(int number) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    thread_set_number(number);
    pthread_once(&once, make_key);
    if (number != HELPER && has_key)
        pthread_setspecific(ending, &ending);
}

int adopt_thread(void) {
    int number = thread_take_number();
    take_on_number(number);
    return number;
}

static bool are_same_signals(const sigset_t *first, const sigset_t *second) {
    for (int signal = 1; signal < NSIG; signal++) {
        bool is_glibcs_own = SIGSYS < signal && signal < SIGRTMIN;
        if (!is_glibcs_own && sigismember(first, signal) != sigismember(second, signal))
            return false;
    }
    return true;
}

/* The thread inherits the signals that its creator's guard blocks, so no handler runs here before it has a number. */
static void *start_thread(void *data) {
    struct guard guard;
    guard_enter(&guard);
    struct launch launch = *(struct launch *)data;
    free(data);
    take_on_number(launch.number);
    on_thread_start(launch.number);
    /* They differ if the thread's attributes gave it a mask of its own. */
    if (are_same_signals(&guard.shield.signals, &launch.guard_signals))
        guard.shield.signals = launch.program_signals;
    guard_leave(&guard);
    return launch.start(launch.argument);
}

static int number_for(void *(*start)(void *)) {
    enum starter starter = thread_starter(start);
    if (starter == STARTED_AS_HELPER)
        return HELPER;
    int number = thread_take_number();
    if (number != HELPER)
        on_thread_creation(number, starter);
    return number;
}

EXPORTED int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*start)(void *),
                            void *argument) {
    /* An allocator is starting a background thread. */
    if (busy)
        return NEXT(pthread_create)(handle, attributes, start, argument);

    struct guard guard;
    guard_enter(&guard);
    int error = EAGAIN;
    struct launch *launch = malloc(sizeof *launch);
    if (launch) {
        int number = number_for(start);
        launch->start = start;
        launch->argument = argument;
        launch->number = number;
        launch->program_signals = guard.shield.signals;
        pthread_sigmask(SIG_BLOCK, NULL, &launch->guard_signals);
        error = NEXT(pthread_create)(handle, attributes, start_thread, launch);
        if (error)
            free(launch);
        if (error && number != HELPER)
            thread_return_number(number);
    }
    guard_leave(&guard);
    return error;
}

/* Passes on the result of a call that joined or detached the thread if it succeeded. */
static int released(pthread_t handle, int error) {
    if (error)
        return error;
    struct guard guard;
    guard_enter(&guard);
    thread_release(handle);
    guard_leave(&guard);
    return 0;
}

EXPORTED int pthread_join(pthread_t handle, void **result) {
    return released(handle, NEXT(pthread_join)(handle, result));
}

EXPORTED int pthread_tryjoin_np(pthread_t handle, void **result) {
    return released(handle, NEXT(pthread_tryjoin_np)(handle, result));
}

EXPORTED int pthread_timedjoin_np(pthread_t handle, void **result, const struct timespec *deadline) {
    return released(handle, NEXT(pthread_timedjoin_np)(handle, result, deadline));
}

#if __GLIBC_PREREQ(2, 31)
EXPORTED int pthread_clockjoin_np(pthread_t handle, void **result, clockid_t clock, const struct timespec *deadline) {
    return released(handle, NEXT(pthread_clockjoin_np)(handle, result, clock, deadline));
}
#endif

EXPORTED int pthread_detach(pthread_t handle) {
    return released(handle, NEXT(pthread_detach)(handle));
}

/* C11's threads reach the functions above by a way inside the C library, so they need wrappers of their own. These are
 * glibc's results, which its older versions have no <threads.h> for. */
enum { C11_SUCCESS = 0, C11_ERROR = 2, C11_NO_MEMORY = 3 };

static int c11_result(int error) {
    if (error == ENOMEM)
        return C11_NO_MEMORY;
    return error ? C11_ERROR : C11_SUCCESS;
}

EXPORTED int thrd_create(pthread_t *handle, int (*start)(void *), void *argument) {
    /* An int comes back in the same register as a pointer. The first cast tells the compiler that this is meant. */
    void *(*posix_start)(void *) = (void *(*)(void *))(void (*)(void))start;
    return c11_result(pthread_create(handle, NULL, posix_start, argument));
}

EXPORTED int thrd_join(pthread_t handle, int *result) {
    void *value;
    int error = pthread_join(handle, &value);
    if (!error && result)
        *result = (int)(intptr_t)value;
    return c11_result(error);
}

EXPORTED int thrd_detach(pthread_t handle) {
    return c11_result(pthread_detach(handle));
}
