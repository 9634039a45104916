/* The accesses that the hooks could not count through a shortcut. */
#include "recorder.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LINE_BITS = 6, PAGE_LINES = 1 << (PAGE_BITS - LINE_BITS), BUCKETS = 1 << 20 };

/* Threads that have the same number, one after the other, share one. */
struct thread {
    struct view view;
    int number;
    uint64_t random;
};

static struct thread *threads[MAX_THREADS];
static int thread_count; /* one above the highest number that has accessed memory */
static PER_THREAD struct thread *self;
static struct block *known_blocks[BUCKETS];
static bool parallel;
static uint64_t touched_pages;

void cancel_shortcuts(uintptr_t first_page, uintptr_t pages) {
    for (int number = 0; number < LOAD(thread_count); number++) {
        struct thread *thread = LOAD(threads[number]);
        for (size_t at = 0; thread && at < pages && at < LENGTH(thread->view.shortcuts); at++) {
            bool all = pages >= LENGTH(thread->view.shortcuts);
            struct shortcut *one = all ? &thread->view.shortcuts[at] : shortcut_of(&thread->view, first_page + at);
            if (one->page && one->page - first_page < pages)
                one->page = 0;
        }
    }
}

/* In a forked child, whose counters are still its parent's. */
void restart_counting(void) {
    cancel_shortcuts(0, UINTPTR_MAX);
    uintptr_t page = sysconf(_SC_PAGESIZE), start = (uintptr_t)known_blocks, end = start + sizeof known_blocks;
    uintptr_t low = (start + page - 1) & -page, high = end & -page;
    memset(known_blocks, 0, low - start);
    memset((void *)high, 0, end - high);
    if (madvise((void *)low, high - low, MADV_DONTNEED))
        memset((void *)low, 0, high - low);
    parallel = false;
    self = NULL;
}

void on_thread_creation(int number, bool by_openmp) {
    (void)by_openmp;
    if (!recording())
        return;
    lock(&changes);
    if (header->threads <= (uint32_t)number)
        header->threads = number + 1;
    unlock(&changes);
}

void on_thread_end(int number) { (void)number; }

static struct thread *join_in(void) {
    int number = thread_number() == HELPER ? adopt_thread() : thread_number();
    if (number == HELPER) {
        note_loss(THREADS);
        return NULL;
    }
    on_thread_creation(number, false);
    lock(&changes);
    struct thread *thread = threads[number] ? threads[number] : own_memory(sizeof *thread);
    if (thread && !threads[number]) {
        thread->number = number;
        thread->random = mixed(number + 1);
        STORE(threads[number], thread);
    }
    if (thread_count <= number)
        STORE(thread_count, number + 1);
    if (number && !__atomic_exchange_n(&parallel, true, __ATOMIC_SEQ_CST))
        cancel_shortcuts(0, UINTPTR_MAX);
    unlock(&changes);
    return thread;
}

/* Adding a block needs the lock, and finding one does not. */
static uint64_t *cell_of(uint64_t column, uint64_t page, bool add) {
    uint64_t first_page = page - page % BLOCK_PAGES;
    struct block **bucket = &known_blocks[(mixed(column << 40 ^ page >> 18) + page / BLOCK_PAGES) % BUCKETS];
    struct block *block = LOAD(*bucket);
    while (block && (block->first_page != first_page || block->column != column))
        block = block->next;
    if (!block && add && (block = append(&blocks))) {
        block->next = *bucket;
        block->first_page = first_page;
        STORE(block->column, column);
        STORE(*bucket, block);
    }
    return block ? &block->cells[page % BLOCK_PAGES] : NULL;
}

static bool is_present(uintptr_t address) {
    unsigned char flags = 0;
    /* A larger page is present as soon as any 4 KiB of it is touched. */
    return sysconf(_SC_PAGESIZE) == 1 << PAGE_BITS && !mincore((void *)(address & -(1 << PAGE_BITS)), 1, &flags) &&
           flags & 1;
}

/* A hook runs before its access. So if the page is there already, it served an earlier allocation, or code without
 * hooks has touched it, as when a file is read. That is taken to be the work of the thread that allocated it. */
static uint64_t first_touch(uintptr_t address) {
    struct page *page = page_at(address >> PAGE_BITS, true);
    uint64_t order = ++touched_pages << ORDER_SHIFT;
    if (!page)
        return order | (self->number + 1);
    bool inferred = (page->owner || is_zeroed_global(address)) && is_present(address);
    if (!inferred)
        page->first = self->number + 1;
    else if (!page->first)
        page->first = (page->owner ? page->owner->thread : 0) + 1;
    return order | (uint64_t)inferred << INFERRED_SHIFT | page->first;
}

static uint64_t *new_counter(uint64_t column, uint64_t layered, uintptr_t address) {
    lock(&changes);
    uint64_t *touch = header->mode == SAMPLE ? NULL : cell_of(TOUCHES, layered >> PAGE_BITS, true);
    if (touch && !*touch)
        *touch = first_touch(address);
    if (touch && column != SERIAL && !(*touch >> NEXT_SHIFT & THREAD_MASK))
        *touch |= (uint64_t)(self->number + 1) << NEXT_SHIFT;
    uint64_t *counter = cell_of(column, layered >> PAGE_BITS, true);
    unlock(&changes);
    return counter;
}

/* So many accesses, from the address on, a line apart and in one page. */
static void count_in_page(uintptr_t address, uint64_t lines, bool write) {
    const struct page *page = page_at(address >> PAGE_BITS, false);
    uint64_t layered = address | (uint64_t)(page ? page->layer : 0) << ADDRESS_BITS;
    uint64_t column = LOAD(parallel) ? FIRST_THREAD + self->number : SERIAL;
    uint64_t *counter = cell_of(column, layered >> PAGE_BITS, false);
    if ((!counter || !*counter) && !(counter = new_counter(column, layered, address)))
        return;
    *counter += lines;
    if (header->mode == COUNTS) {
        struct shortcut *shortcut = shortcut_of(&self->view, address >> PAGE_BITS);
        /* A signal's handler may use the shortcut between any two of these steps. */
        STORE(shortcut->page, 0);
        STORE(shortcut->count, counter);
        STORE(shortcut->page, address >> PAGE_BITS);
        if (column == SERIAL) {
            __atomic_thread_fence(__ATOMIC_SEQ_CST);
            if (LOAD(parallel))
                shortcut->page = 0;
        }
    }
    /* One order for all threads: filtered by a cache for each, the misses that others' writes cause would be lost. */
    struct access *access;
    for (; header->mode == FULL && lines-- && (access = append(&accesses)); layered += 1 << LINE_BITS) {
        access->address = layered | (uint64_t)write << 63;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        access->ready = self->number + 1;
    }
}

/* Of random length, lest the samples fall in step with a loop. */
static uint64_t next_gap(void) {
    self->random = self->random * 6364136223846793005u + 1442695040888963407u;
    return (self->random >> 32) % (2 * (uint64_t)header->every - 1);
}

static void count_lines(uintptr_t address, uint64_t lines, bool write) {
    if (header->mode == SAMPLE) {
        uint64_t at = self->view.skip;
        for (; at < lines; at += 1 + next_gap())
            count_in_page(address + (at << LINE_BITS), 1, write);
        self->view.skip = at - lines;
        return;
    }
    while (lines) {
        uint64_t room = PAGE_LINES - (address >> LINE_BITS) % PAGE_LINES, taken = lines < room ? lines : room;
        count_in_page(address, taken, write);
        address += taken << LINE_BITS;
        lines -= taken;
    }
}

struct view *count(uintptr_t start, size_t size, bool write) {
    uintptr_t last = start + size - 1;
    if (!busy && last >= start && !(last >> ADDRESS_BITS)) {
        int error = errno;
        busy = true;
        if (recording() && (self || (self = join_in())))
            count_lines(start, (last >> LINE_BITS) - (start >> LINE_BITS) + 1, write);
        busy = false;
        errno = error;
    }
    return self ? &self->view : NULL;
}
