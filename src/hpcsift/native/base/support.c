#include "base/support.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel ends a program that faults while the signal is blocked, without running its handler. */
static const int FAULTS[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};

void lock(int *taken) {
    while (__atomic_exchange_n(taken, 1, __ATOMIC_ACQUIRE))
        sched_yield();
}

void unlock(int *taken) {
    STORE(*taken, 0);
}

/* pthread_sigmask would leave out the signal by which glibc cancels a thread. If that is already on its way, some
 * versions act on it although cancellation has been disabled since. */
enum { CANCEL_SIGNAL = 32 };

static void change_signals(int how, const sigset_t *signals, sigset_t *before) {
    syscall(SYS_rt_sigprocmask, (long)how, signals, before, (size_t)(_NSIG / 8));
}

void shield_raise(struct shield *shield) {
    shield->error = errno;
    sigset_t blocked;
    sigfillset(&blocked);
    for (size_t index = 0; index < LENGTH(FAULTS); index++)
        sigdelset(&blocked, FAULTS[index]);
    /* sigaddset refuses this one. */
    blocked.__val[0] |= 1UL << (CANCEL_SIGNAL - 1);
    change_signals(SIG_BLOCK, &blocked, &shield->signals);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shield->cancel_state);
}

void shield_lower(const struct shield *shield) {
    pthread_setcancelstate(shield->cancel_state, NULL);
    errno = shield->error;
    change_signals(SIG_SETMASK, &shield->signals, NULL);
}

void *own_mapping(size_t size, int flags, int file, int64_t offset) {
    long start = syscall(SYS_mmap, NULL, size, (long)(PROT_READ | PROT_WRITE), (long)flags, (long)file, offset);
    if (start == -1)
        return NULL;
    return (void *)start;
}

void *own_memory(size_t size) {
    return own_mapping(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

void say(const char *format, ...) {
    int error = errno;
    char line[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line - 1, format, values);
    va_end(values);
    size_t length = strlen(line);
    line[length] = '\n';
    /* Unlike write(), the bare system call is no cancellation point. */
    syscall(SYS_write, STDERR_FILENO, line, length + 1);
    errno = error;
}

const char *setting(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

void *next_definition(void **cache, const char *name) {
    void *found = LOAD(*cache);
    if (!found) {
        found = dlsym(RTLD_NEXT, name);
        STORE(*cache, found);
    }
    return found;
}
