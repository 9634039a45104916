/* LLVM's and Intel's OpenMP tell a tool what their threads do, through OMPT.
 *
 * The few declarations that we need are written out, since GCC has no omp-tools.h. The OpenMP standard fixes them.
 */
#include "teams/teams.h"

#include <dlfcn.h>

enum event {
    PARALLEL_BEGIN = 3,
    PARALLEL_END = 4,
    TASK_CREATE = 5,
    TASK_SCHEDULE = 6,
    IMPLICIT_TASK = 7,
    SYNC_REGION_WAIT = 16,
    MUTEX_ACQUIRE = 26,
    MUTEX_ACQUIRED = 27,
    NEST_LOCK = 28,
};
enum { SCOPE_BEGIN = 1 };
enum { TASK_INITIAL = 1, TASK_TASKWAIT = 16 };
enum { TASKWAIT_COMPLETE = 8 };
enum { SYNC_TASKWAIT = 5, SYNC_TASKGROUP = 6, SYNC_REDUCTION = 7 };
enum { MUTEX_TEST_LOCK = 2, MUTEX_TEST_NEST_LOCK = 4 };

/* The word that a tool has in each region and task. Ours is a region's number, or whether a task is waiting. */
typedef uint64_t tool_data;
typedef void *lookup_function(const char *name);

struct tool {
    int (*initialize)(lookup_function *lookup, int device, tool_data *data);
    void (*finalize)(tool_data *data);
    tool_data data;
};

extern void __tsan_init(void) __attribute__((weak));

static int (*get_task_info)(int ancestor, int *flags, tool_data **task, void *frame, void *region, int *thread);

static void on_parallel_begin(tool_data *task, const void *frame, tool_data *region) {
    (void)task;
    (void)frame;
    *region = region_open();
}

static void on_implicit_task(int scope, tool_data *region, tool_data *task, unsigned size, unsigned index, int flags) {
    (void)size;
    (void)index;
    if (flags & TASK_INITIAL)
        return;
    if (scope == SCOPE_BEGIN) {
        *task = false;
        member_begin(*region);
    } else {
        member_end();
    }
}

static tool_data *running_task(void) {
    tool_data *task = NULL;
    get_task_info(0, NULL, &task, NULL, NULL, NULL);
    return task;
}

static void on_wait(int kind, int scope, tool_data *region, tool_data *task) {
    /* At the end of a task group, LLVM hands over a copy of the task's word. */
    if (kind == SYNC_TASKGROUP)
        task = running_task();
    if (task)
        *task = scope == SCOPE_BEGIN;
    if (scope == SCOPE_BEGIN)
        wait_begin();
    else if (kind == SYNC_TASKWAIT || kind == SYNC_TASKGROUP || kind == SYNC_REDUCTION)
        wait_end();
    /* The barrier that closes a region ends with no region, and the thread then waits for the next. */
    else if (region)
        barrier_end();
}

/* A wait for a task's dependences is told as a task of its own, which is created and later completes. */
static void on_task_create(tool_data *creator, const void *frame, tool_data *task, int flags) {
    (void)frame;
    (void)task;
    if (!(flags & TASK_TASKWAIT))
        return;
    if (creator)
        *creator = true;
    wait_begin();
}

static void end_wait_for_dependences(void) {
    tool_data *task = running_task();
    if (task)
        *task = false;
    wait_end();
}

static void on_task_schedule(tool_data *prior, int status, tool_data *next) {
    (void)prior;
    if (status == TASKWAIT_COMPLETE)
        end_wait_for_dependences();
    if (!next)
        return;
    bool is_waiting = *next;
    if (is_waiting)
        wait_begin();
    else
        task_begin();
}

static void on_mutex_acquire(int kind) {
    if (kind != MUTEX_TEST_LOCK && kind != MUTEX_TEST_NEST_LOCK)
        lock_begin();
}

static int initialize(lookup_function *lookup, int device, tool_data *data) {
    (void)device;
    (void)data;
    int (*set_callback)(enum event, void *) = lookup("ompt_set_callback");
    get_task_info = lookup("ompt_get_task_info");
    if (!set_callback || !get_task_info)
        return false;
    /* The callbacks leave out the last parameters, which they do not need. */
    set_callback(PARALLEL_BEGIN, on_parallel_begin);
    set_callback(PARALLEL_END, region_close);
    set_callback(IMPLICIT_TASK, on_implicit_task);
    set_callback(SYNC_REGION_WAIT, on_wait);
    set_callback(TASK_CREATE, on_task_create);
    set_callback(TASK_SCHEDULE, on_task_schedule);
    set_callback(MUTEX_ACQUIRE, on_mutex_acquire);
    set_callback(MUTEX_ACQUIRED, lock_end);
    set_callback(NEST_LOCK, lock_end);
    return true;
}

static void finalize(tool_data *data) {
    (void)data;
}

/* A runtime takes only one tool, and the user's own comes first. Under ThreadSanitizer, LLVM then loads Archer. */
EXPORTED struct tool *ompt_start_tool(unsigned version, const char *runtime) {
    static struct tool ours = {initialize, finalize, 0};
    __typeof__(&ompt_start_tool) start_other = dlsym(RTLD_NEXT, "ompt_start_tool");
    dlerror();
    struct tool *other = start_other ? start_other(version, runtime) : NULL;
    bool wants_another = *setting("OMP_TOOL_LIBRARIES") || __tsan_init;
    if (other || wants_another || !*setting("HPCSIFT_JOB"))
        return other;
    process_begin();
    return &ours;
}
