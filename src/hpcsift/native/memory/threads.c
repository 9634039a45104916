/* Numbering threads, in the same way when a program is recorded and when it is placed.
 *
 * A number is free again once its thread is joined, so workers that are started anew for each step keep theirs.
 */
#include "preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* These start threads that do none of the program's work, and how many depends on the machine. */
static const char *const HELPER_LIBRARIES[] = {
    "libmpi",  "libopen-pal", "libopen-rte", "mca_",    "libpmi",  "libevent",    "libucs",     "libuct",
    "libucp",  "libfabric",   "libpsm",      "libcuda", "libhsa-", "libopenblas", "libblis",    "libscipy_openblas",
};
static const char *const OPENMP_LIBRARIES[] = {"libgomp", "libomp", "libiomp"};

static struct {
    bool taken, ended;
    pthread_t handle;
} numbers[MAX_THREADS];
static int numbers_lock;
static PER_THREAD int number_plus_two; /* 0 until it is known */
static pthread_key_t ending;
static pthread_once_t once = PTHREAD_ONCE_INIT;

struct launch {
    void *(*start)(void *);
    void *argument;
    int number;
};

static bool is_one_of(void *code, const char *const *libraries, size_t count) {
    Dl_info place;
    const char *name = dladdr(code, &place) && place.dli_fname ? base_name(place.dli_fname) : "";
    for (size_t at = 0; at < count; at++)
        if (!strncmp(name, libraries[at], strlen(libraries[at])))
            return true;
    return false;
}

static int take_number(void) {
    int number = 1;
    lock(&numbers_lock);
    while (number < MAX_THREADS && numbers[number].taken)
        number++;
    if (number < MAX_THREADS) {
        numbers[number].taken = true;
        numbers[number].ended = false;
    }
    unlock(&numbers_lock);
    return number < MAX_THREADS ? number : HELPER;
}

static void free_number_of(pthread_t handle) {
    lock(&numbers_lock);
    for (int number = 1; number < MAX_THREADS; number++)
        if (numbers[number].taken && numbers[number].ended && pthread_equal(numbers[number].handle, handle)) {
            numbers[number].taken = false;
            break;
        }
    unlock(&numbers_lock);
}

static void end_thread(void *unused) {
    (void)unused;
    int number = thread_number(), state = PTHREAD_CREATE_JOINABLE;
    pthread_attr_t attributes;
    busy = true;
    on_thread_end(number);
    numbers[number].handle = pthread_self();
    STORE(numbers[number].ended, true);
    if (!pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getdetachstate(&attributes, &state);
        pthread_attr_destroy(&attributes);
    }
    if (state == PTHREAD_CREATE_DETACHED)
        free_number_of(pthread_self());
    busy = false;
}

static void forget_other_threads(void) {
    memset(numbers + 1, 0, sizeof numbers - sizeof *numbers);
    numbers_lock = 0;
    number_plus_two = 2;
}

static void make_key(void) { pthread_key_create(&ending, end_thread); }

__attribute__((constructor)) static void follow_forks(void) { pthread_atfork(NULL, NULL, forget_other_threads); }

int thread_number(void) {
    if (!number_plus_two)
        number_plus_two = 2 + (syscall(SYS_gettid) == getpid() ? 0 : HELPER);
    return number_plus_two - 2;
}

int adopt_thread(void) {
    number_plus_two = take_number() + 2;
    return thread_number();
}

static void *start_thread(void *data) {
    struct launch launch = *(struct launch *)data;
    busy = true;
    free(data);
    number_plus_two = launch.number + 2;
    if (launch.number != HELPER)
        pthread_setspecific(ending, numbers);
    on_thread_start(launch.number);
    busy = false;
    errno = 0;
    return launch.start(launch.argument);
}

EXPORTED int pthread_create(pthread_t *handle, const pthread_attr_t *attributes, void *(*start)(void *),
                            void *argument) {
    /* An allocator's background thread. */
    if (busy)
        return NEXT(pthread_create)(handle, attributes, start, argument);
    busy = true;
    int before = errno, error = EAGAIN;
    pthread_once(&once, make_key);
    struct launch *launch = malloc(sizeof *launch);
    if (launch) {
        int number = is_one_of(start, HELPER_LIBRARIES, LENGTH(HELPER_LIBRARIES)) ? HELPER : take_number();
        *launch = (struct launch){start, argument, number};
        if (number != HELPER)
            on_thread_creation(number, is_one_of(start, OPENMP_LIBRARIES, LENGTH(OPENMP_LIBRARIES)));
        errno = before;
        if ((error = NEXT(pthread_create)(handle, attributes, start_thread, launch))) {
            free(launch);
            if (number != HELPER)
                STORE(numbers[number].taken, false);
        }
    }
    busy = false;
    return error;
}

EXPORTED int pthread_join(pthread_t handle, void **result) {
    int error = NEXT(pthread_join)(handle, result);
    if (!error && !busy) {
        busy = true;
        free_number_of(handle);
        busy = false;
    }
    return error;
}

/* C11's threads reach the two above by a way inside libc. Its results are 0 for success and 2 for an error. */
EXPORTED int thrd_create(pthread_t *handle, int (*start)(void *), void *argument) {
    return pthread_create(handle, NULL, (void *(*)(void *))(void (*)(void))start, argument) ? 2 : 0;
}

EXPORTED int thrd_join(pthread_t handle, int *result) {
    void *value;
    if (pthread_join(handle, &value))
        return 2;
    if (result)
        *result = (int)(intptr_t)value;
    return 0;
}
