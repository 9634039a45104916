/* The accesses that the hooks could not count through a shortcut.
 *
 * A program may be here for most of its time, so a signal handler often interrupts this code. The handler may make
 * accesses of its own, and may jump away and never return. Therefore each step leaves the data whole, and nothing is
 * locked or marked as busy outside a guard. A guard costs system calls, and is entered only to add a block.
 */
#include "pages/recorder.h"

enum { LINE_BITS = 6, LINE_BYTES = 1 << LINE_BITS, PAGE_LINES = PAGE_BYTES / LINE_BYTES };

static struct table known_blocks = TABLE(20);

void forget_blocks(void) {
    table_clear(&known_blocks);
}

/* The blocks of one gigabyte get neighbouring chains, so that a sweep through an array misses the cache less. */
static uint64_t hash_of(enum column column, uint64_t page) {
    uint64_t gigabyte = page >> LEAF_BITS;
    return mixed((uint64_t)column << 40 ^ gigabyte) + page / BLOCK_PAGES;
}

static inline struct block *find_block(enum column column, uint64_t page) {
    uint64_t first_page = page - page % BLOCK_PAGES;
    TABLE_CANDIDATES (struct block, block, &known_blocks, hash_of(column, page)) {
        if (block->first_page == first_page && block->column == column)
            return block;
    }
    return NULL;
}

/* Returns NULL if there is no room. */
__attribute__((cold)) static struct block *add_block(enum column column, uint64_t page) {
    struct guard guard;
    lock_changes(&guard);
    /* Since the caller looked, another thread may have added it, and a signal handler may have forked. */
    struct block *block = find_block(column, page);
    if (!block && state == RECORDING) {
        block = new_record(&blocks);
        if (block) {
            block->first_page = page - page % BLOCK_PAGES;
            STORE(block->column, column);
            table_add(&known_blocks, hash_of(column, page), &block->link);
        }
    }
    unlock_changes(&guard);
    return block;
}

/* `page` includes its layer. Returns NULL if there is no room. */
static inline uint64_t *cell_of(enum column column, uint64_t page) {
    struct block *block = find_block(column, page);
    if (!block)
        block = add_block(column, page);
    if (!block)
        return NULL;
    return &block->cells[page % BLOCK_PAGES];
}

/* Both halves go in one store, so that a signal handler never finds one page with another's counter. */
static void make_shortcut(struct view *view, uintptr_t page, uint64_t *counter, enum column column) {
    typedef uintptr_t both_halves __attribute__((vector_size(sizeof(struct shortcut)), may_alias));
    struct shortcut *shortcut = shortcut_of(view, page);
    *(volatile both_halves *)shortcut = (both_halves){page, (uintptr_t)counter};
    if (column != SERIAL)
        return;
    /* The thread that began the parallel phase may have cancelled all shortcuts just before this one was made. */
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (LOAD(parallel))
        STORE(shortcut->page, 0);
}

/* All threads write to one file, in one order. If a cache for each thread filtered its accesses here, the misses that
 * other threads' writes cause would be lost. */
static void log_accesses(int thread, uint64_t layered_address, uint64_t lines, bool write) {
    uint64_t address = layered_address | (uint64_t)write << WRITE_SHIFT;
    for (; lines > 0; lines--) {
        struct access *access = new_record(&accesses);
        if (!access)
            return;
        access->address = address;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        access->ready = thread + 1;
        address += LINE_BYTES;
    }
}

/* Counts so many accesses, a cache line apart from the address on, which all lie in one page. */
static void count_in_page(struct thread *thread, uintptr_t address, uint64_t lines, bool write) {
    const struct page *page = find_page(address >> PAGE_BITS);
    uint64_t layer = page ? page->layer : 0;
    uint64_t layered_address = layer << ADDRESS_BITS | address;
    uint64_t layered_page = layered_address >> PAGE_BITS;
    enum column column = LOAD(parallel) ? FIRST_THREAD + thread->number : SERIAL;
    uint64_t *counter = cell_of(column, layered_page);
    if (!counter)
        return;
    if (!*counter && header->mode != SAMPLE) {
        uint64_t *touch = cell_of(TOUCHES, layered_page);
        if (!touch)
            return;
        note_touch(touch, address, thread->number, column);
    }
    *counter += lines;
    if (header->mode == COUNTS)
        make_shortcut(&thread->view, address >> PAGE_BITS, counter, column);
    else if (header->mode == FULL)
        log_accesses(thread->number, layered_address, lines, write);
}

static void count_all(struct thread *thread, uintptr_t address, uint64_t lines, bool write) {
    while (lines > 0) {
        uint64_t left_in_page = PAGE_LINES - (address >> LINE_BITS) % PAGE_LINES;
        uint64_t taken = lines < left_in_page ? lines : left_in_page;
        count_in_page(thread, address, taken, write);
        address += taken * LINE_BYTES;
        lines -= taken;
    }
}

/* The accesses to skip before the next sample. The length is random, so that samples do not fall in step with a loop.
 * The generator is Knuth's linear congruential one for 64 bits. */
static uint64_t next_gap(struct thread *thread) {
    thread->random = thread->random * 6364136223846793005u + 1442695040888963407u;
    return (thread->random >> 32) % (2 * (uint64_t)header->every - 1);
}

static void count_samples(struct thread *thread, uintptr_t address, uint64_t lines, bool write) {
    uint64_t line = thread->view.skip;
    while (line < lines) {
        count_in_page(thread, address + line * LINE_BYTES, 1, write);
        line += 1 + next_gap(thread);
    }
    thread->view.skip = line - lines;
}

struct view *count(uintptr_t start, size_t size, bool write) {
    /* Inside a guard, hooks run only if the program has replaced a function of the C library. */
    if (guarded || !is_recording())
        return NULL;
    struct thread *thread = own_thread;
    if (!thread)
        thread = join_recording();
    if (!thread)
        return NULL;
    uintptr_t last = start + size - 1;
    if (last < start || last >> ADDRESS_BITS)
        return &thread->view;
    uint64_t lines = (last >> LINE_BITS) - (start >> LINE_BITS) + 1;
    if (header->mode == SAMPLE)
        count_samples(thread, start, lines, write);
    else
        count_all(thread, start, lines, write);
    return &thread->view;
}
