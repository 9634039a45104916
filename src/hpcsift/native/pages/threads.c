/* The threads that have accessed memory, and their shortcuts. */
#include "pages/recorder.h"

PER_THREAD struct thread *own_thread;
bool parallel;

static struct thread *threads[MAX_THREADS];
/* One above the highest number that has joined. */
static int thread_count;

static void cancel_if_within(struct shortcut *shortcut, uintptr_t first_page, uintptr_t pages) {
    uintptr_t page = LOAD(shortcut->page);
    if (page && page - first_page < pages)
        STORE(shortcut->page, 0);
}

/* It goes through the pages or through the shortcuts, whichever are fewer. */
static void cancel_in_view(struct view *view, uintptr_t first_page, uintptr_t pages) {
    if (pages < LENGTH(view->shortcuts)) {
        for (uintptr_t page = first_page; page < first_page + pages; page++)
            cancel_if_within(shortcut_of(view, page), first_page, pages);
    } else {
        for (size_t index = 0; index < LENGTH(view->shortcuts); index++)
            cancel_if_within(&view->shortcuts[index], first_page, pages);
    }
}

void cancel_shortcuts(uintptr_t first_page, uintptr_t pages) {
    for (int number = 0; number < LOAD(thread_count); number++) {
        struct thread *thread = LOAD(threads[number]);
        if (thread)
            cancel_in_view(&thread->view, first_page, pages);
    }
}

void cancel_all_shortcuts(void) {
    cancel_shortcuts(0, UINTPTR_MAX);
}

void forget_threads(void) {
    cancel_all_shortcuts();
    parallel = false;
    own_thread = NULL;
}

/* Under the lock. */
static void count_in_header(int number) {
    if (header->threads <= (uint32_t)number)
        header->threads = number + 1;
}

/* A thread that makes no access is counted too, since the placer will count it. */
void on_thread_creation(int number, enum starter starter) {
    (void)starter;
    if (!is_recording())
        return;
    struct guard guard;
    lock_changes(&guard);
    count_in_header(number);
    unlock_changes(&guard);
}

void on_thread_end(int number) {
    (void)number;
}

/* Under the lock. Returns NULL if there is no memory. */
static struct thread *thread_with(int number) {
    if (threads[number])
        return threads[number];
    struct thread *thread = own_memory(sizeof *thread);
    if (!thread)
        return NULL;
    thread->number = number;
    thread->random = mixed(number + 1);
    STORE(threads[number], thread);
    if (thread_count <= number)
        STORE(thread_count, number + 1);
    return thread;
}

/* The main thread's shortcuts lead to the column SERIAL, which ends here. */
static void begin_parallel_phase(void) {
    bool had_begun = __atomic_exchange_n(&parallel, true, __ATOMIC_SEQ_CST);
    if (!had_begun)
        cancel_all_shortcuts();
}

struct thread *join_recording(void) {
    struct guard guard;
    lock_changes(&guard);
    int number = thread_number();
    if (number == HELPER)
        number = adopt_thread();
    if (number != HELPER) {
        count_in_header(number);
        own_thread = thread_with(number);
    }
    if (!own_thread)
        note_loss(THREADS);
    if (number > 0)
        begin_parallel_phase();
    unlock_changes(&guard);
    return own_thread;
}
