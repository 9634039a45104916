/* The recorder's files, which layout.py describes too, and what its parts ask of each other.
 *
 * Everything is written into mapped files as it happens, so a crash or a kill loses nothing.
 */
#pragma once
#include "memory/preload.h"
#include "hooks/hooks.h"

#include <limits.h>

enum { VERSION = 1, BLOCK_PAGES = 64, MAX_FRAMES = 29, MAX_MODULES = 1024 };
enum mode { COUNTS, SAMPLE, FULL };
/* What a recording lacks, as bits. */
enum loss { NO_ROOM = 1, SMALL_ALLOCATIONS = 2, REUSED_ALLOCATIONS = 4, THREADS = 8 };

/* Addresses are used again after free. So each allocation of a page or more lies in a layer of its own, where no other
 * overlaps it, and the layer stands in the bits above the address. Everything else is in layer 0. */
enum { ADDRESS_BITS = 48, LAST_LAYER = 0x7FFF };

struct header {
    char magic[16];
    uint32_t version, mode, every, threads, losses, exited;
    int64_t rank;
    char token[32]; /* of the `numa record` that started the process */
};

/* Of these records, the last field to be written is `ready` or `column`. `next` leads through a hash table's chain. */
struct module {
    uint64_t ready, bias, low, high, zeroed; /* from `zeroed` to `high` are the globals with no initial value */
    int64_t size, modified_ns;
    char path[PATH_MAX - 7 * 8];
};

struct stack {
    uint64_t ready;
    struct stack *next;
    uint64_t number;
    uint64_t frames[MAX_FRAMES]; /* the module's number from 1, above an address in its file; the innermost first */
};

struct allocation {
    uint64_t ready;
    struct allocation *next;
    uint64_t base, size;
    uint32_t stack;
    uint16_t layer, thread;
};

/* A column is TOUCHES, SERIAL (the main thread before any other ran) or FIRST_THREAD plus a thread's number. */
enum { TOUCHES = 1, SERIAL, FIRST_THREAD };
/* A cell of TOUCHES: the first thread plus 1, the same once threads ran, whether the first is inferred, and when. */
enum { NEXT_SHIFT = 13, INFERRED_SHIFT = 26, ORDER_SHIFT = 27, THREAD_MASK = 0x1FFF };

struct block {
    uint64_t column;
    struct block *next;
    uint64_t first_page, padding[5];
    uint64_t cells[BLOCK_PAGES];
};

struct __attribute__((packed)) access {
    uint64_t address; /* with its layer, and the top bit for a write */
    uint32_t ready;   /* the thread plus 1 */
};

/* journal.c: a file of equal records that grows in segments, each mapped once and for good. */
enum { MAX_SEGMENTS = 1 << 14 };
struct journal {
    const char *name;
    size_t record_size;
    unsigned segment_bits;
    uint64_t length;
    char *segments[MAX_SEGMENTS];
};
extern struct header *header;
extern struct journal modules, stacks, allocations, blocks, accesses;
/* Makes this process's folder and header. A forked child starts with its parent's modules and allocations. */
bool open_part(void);
/* A zeroed record, or NULL once there is no room. */
void *append(struct journal *journal);
void *record_at(const struct journal *journal, uint64_t index);
bool out_of_room(void);
void note_loss(enum loss loss);

/* recorder.c */
/* Guards every change but those to a thread's own counters and to `accesses`. */
extern int changes;
bool recording(void);
bool is_zeroed_global(uintptr_t address);
/* An address in code as a frame, or 0 if its module has no hooks. */
uint64_t frame_of(uintptr_t code);

/* allocations.c */
struct page {
    const struct allocation *owner; /* what covers the middle of the page */
    uint16_t layer, highest_layer;
    uint16_t first; /* the thread, plus 1, that made the kernel provide it */
};
struct page *page_at(uintptr_t page, bool make);

/* counting.c */
struct view *count(uintptr_t start, size_t size, bool write);
void cancel_shortcuts(uintptr_t first_page, uintptr_t pages);
void restart_counting(void);
