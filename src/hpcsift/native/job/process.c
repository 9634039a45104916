/* The start and the end of a process's record. */
#include "job/recorder.h"

#include "base/folder.h"
#include "base/sites.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct process *process;
int64_t clock_offset_ns;
bool *is_unforked;

/* These are preloaded too, and only start the program or wait for it. */
static const char *const STARTERS[] = {
    "aprun",  "bash",    "busybox", "csh",   "dash",    "env",     "flux", "ibrun", "jsrun",   "ksh",     "nice",
    "nohup",  "nsenter", "numactl", "orted", "orterun", "palsd",   "prte", "prted", "prterun", "rsh",     "sbatch",
    "setsid", "sh",      "srun",    "ssh",   "stdbuf",  "taskset", "tcsh", "time",  "timeout", "unshare", "zsh",
};
static const char *const STARTER_PREFIXES[] = {"mpirun", "mpiexec", "hydra_", "slurm"};

/* A process that ends sooner, and is no rank, does not wait for its snapshot. A script may run thousands. */
enum { SHORT_LIFE_NS = SECOND };

/* MADV_WIPEONFORK, which older headers lack and kernels before 4.14 refuse. */
enum { WIPE_ON_FORK = 18 };

static bool has_ended;
static char program[sizeof process->program];

static bool is_starter(const char *name) {
    for (size_t index = 0; index < LENGTH(STARTERS); index++) {
        if (!strcmp(name, STARTERS[index]))
            return true;
    }
    for (size_t index = 0; index < LENGTH(STARTER_PREFIXES); index++) {
        if (!strncmp(name, STARTER_PREFIXES[index], strlen(STARTER_PREFIXES[index])))
            return true;
    }
    return false;
}

static void find_program(void) {
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0)
        snprintf(program, sizeof program, "%.255s", base_name(path));
}

static void make_records(void) {
    struct shield shield;
    shield_raise(&shield);
    process = host_join() ? folder_map("process", 0, sizeof *process) : NULL;
    if (process) {
        *is_unforked = true;
        has_ended = false;
        process->pid = getpid();
        process->parent_pid = getppid();
        process->rank = -1;
        process->size = -1;
        process->clock_offset_ns = clock_offset_ns;
        process->begin_ns = now_ns();
        memcpy(process->program, program, sizeof program);
        timers_take_signal();
    }
    shield_lower(&shield);
    if (process) {
        thread_begin(MAIN_THREAD);
        STORE(process->version, LAYOUT_VERSION);
    }
}

/* A forked child, such as a worker of Python's multiprocessing, is a process of its own. MPI's children are not.
 *
 * The child cannot look this up itself. It shares the record with its parent, whose state may have changed by then. */
static PER_THREAD bool is_programs_fork;

static void note_whose_fork(void) {
    is_programs_fork = own && is_computing(own->record->state);
}

static void begin_in_child(void) {
    struct shield shield;
    shield_raise(&shield);
    threads_forget_all();
    shield_lower(&shield);
    process = NULL;
    if (is_programs_fork)
        make_records();
}

static void begin_unless_starter(void) {
    find_program();
    is_unforked = is_starter(program) ? NULL : own_memory(sizeof *is_unforked);
    if (!is_unforked)
        return;
    madvise(is_unforked, sizeof *is_unforked, WIPE_ON_FORK);
    clock_offset_ns = read_clock(CLOCK_REALTIME) - read_clock(CLOCK_MONOTONIC);
    make_records();
    pthread_atfork(note_whose_fork, NULL, begin_in_child);
}

__attribute__((constructor)) void process_begin(void) {
    static bool has_begun;
    if (LOAD(has_begun) || !*setting("HPCSIFT_JOB"))
        return;
    int error = errno;
    bool is_main_thread = syscall(SYS_gettid) == getpid();
    if (is_main_thread) {
        STORE(has_begun, true);
        begin_unless_starter();
    }
    errno = error;
}

bool is_recorded_process(void) {
    return process && process->pid == getpid();
}

/* The handler of a crash often has a stack of its own, which may be too small for us. */
static bool is_on_signal_stack(void) {
    stack_t stack;
    return !sigaltstack(NULL, &stack) && stack.ss_flags & SS_ONSTACK;
}

__attribute__((destructor)) static void process_end(void) {
    if (!is_recorded_process() || is_on_signal_stack() || __atomic_exchange_n(&has_ended, true, __ATOMIC_ACQ_REL))
        return;
    struct shield shield;
    shield_raise(&shield);
    /* A thread that exits from within a call, as by MPI_Abort or a signal handler, is left in that call. */
    if (own && is_computing(own->record->state))
        thread_end();
    threads_sight_all();
    read_process_sums(process);
    copy_memory_map();
    STORE(process->end_ns, now_ns());
    shield_lower(&shield);
    if (process->init_ns || process->end_ns - process->begin_ns >= SHORT_LIFE_NS)
        host_await_saving();
}

/* Forked workers end in these ways, which run no destructor. */
HIDES(_exit)
EXPORTED void _exit(int status) {
    process_end();
    HIDDEN(_exit)(status);
    __builtin_unreachable();
}

EXPORTED void _Exit(int status) {
    _exit(status);
}

/* AddressSanitizer would end the program because it is not the first library. Our wrappers all pass on to its own. */
EXPORTED const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
