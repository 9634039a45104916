/* The shim's parts. It needs no Python: it reads the file that placement.py writes, and these variables.
 *
 *   HPCSIFT_PLACE          the file
 *   HPCSIFT_PLACE_CHECK    1, to report at exit where the planned sites' pages were
 *   HPCSIFT_PLACE_POLICY   first-touch or interleave, in place of the rules, with the threads pinned alike
 *   HPCSIFT_PLACE_STATUS   a file that is made if the plan is applied
 */
#pragma once
#include "memory/preload.h"

enum { MAX_NODES = 1024, NONE = -1 };
enum along { OFFSET, POSITION, CYCLE };

struct rule {
    int along, interleaved, node_count, *nodes;
    double start, end, period;
};

/* In pages, but for `small_bytes`. */
struct findings {
    uint64_t in_place, elsewhere, untouched, unruled, small_bytes;
};

struct site {
    char *name;
    struct rule *rules;
    size_t rule_count;
    uint64_t planned, assumed; /* the allocations that a position runs through: as recorded, and as now believed */
    uint64_t made, live;
    struct findings found;
};

/* Addresses in a module's file. Code of the user's that no rule names has the site NONE. */
struct range {
    uintptr_t low, high;
    int site;
};

struct module {
    char *name, *build_id;
    struct range *code, *globals; /* in order of address */
    size_t code_count, global_count;
    uintptr_t bias, low, high;
    bool loaded, warned;
};

extern struct placement {
    int nodes, threads, spread;
    size_t page_size;
    struct site *sites;
    struct module *modules;
    size_t site_count, module_count;
} plan;

struct allocation {
    struct allocation *next;
    uintptr_t base;
    size_t size;
    struct site *site;
    uint64_t order; /* among its site's */
    long mappings;  /* that binding it has added */
};

/* placement.c */
bool read_placement(const char *path);

/* rules.c */
/* A node of the plan, MAX_NODES plus the number of a rule that interleaves, or NONE. */
int target_of(const struct allocation *allocation, uintptr_t address);

/* sites.c */
/* Looks for the plan's modules among those loaded since the last call, and hands over each new one. */
void find_modules(void (*found)(struct module *));
/* The planned site of the pending call, or NULL. Unless `thorough`, only the direct caller is looked at. */
struct site *calling_site(uintptr_t caller, bool thorough);

/* machine.c */
enum { MAX_CPUS = 8192, WORD_BITS = 8 * sizeof(long) };
struct set {
    unsigned long words[MAX_CPUS / WORD_BITS];
};
extern struct node {
    struct set cpus;
    int memory; /* Linux's id of the nearest node that has some */
} nodes[MAX_NODES];
/* The processors that the process was given, before anybody pinned a thread. */
const struct set *allowed_cpus(void);
/* Fills in `nodes`, or says why the plan does not fit. */
bool fit_machine(void);

static inline bool has(const struct set *set, int member) {
    return set->words[member / WORD_BITS] >> member % WORD_BITS & 1;
}

static inline void add(struct set *set, int member) { set->words[member / WORD_BITS] |= 1UL << member % WORD_BITS; }

/* pinning.c */
bool start_pinning(void);
void count_thread(int number, bool by_openmp);
void pin_thread(int number);
void forget_thread(int number);
void unpin_child(void);
void report_threads(void);

/* binding.c */
/* Says why not, if the system refuses. */
bool can_bind(void);
void interleave_everything(void);
/* Before the program gets the memory. `fresh` says that it is a new mapping. */
void bind_pages(struct allocation *allocation, bool fresh);
/* Later, when their targets have changed. They are in the order in which they were made. */
void rebind_pages(struct allocation **allocations, size_t count);
void unbind_pages(struct allocation *allocation);
/* The pages that an allocation fills at least half of. */
void pages_of(const struct allocation *allocation, uintptr_t *start, uintptr_t *end);

/* checking.c */
void check_pages(const struct allocation *allocation);
void report_pages(void);
