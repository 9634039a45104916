/* A plan, mapped to the addresses of one build. numa/apply/placement.py writes the file, and describes it. */
#pragma once
#include "base/support.h"

enum { MAX_NODES = 1024 };
/* No site, or no target. */
enum { NONE = -1 };

/* The coordinate along which a rule goes, in the order of ALONG in numa/plan.py. */
enum along { OFFSET, POSITION, CYCLE };

/* From `start` to `end` along the coordinate, pages go to `nodes`: in equal blocks, or in turn if interleaved. */
struct rule {
    int along;
    double start;
    double end;
    double period; /* In bytes, for CYCLE. */
    int interleaved;
    int *nodes;
    int node_count;
};

/* What --check found, in pages but for `small_bytes`. */
struct findings {
    uint64_t in_place;
    uint64_t elsewhere;
    uint64_t untouched;
    uint64_t unruled;
    uint64_t small_bytes; /* In allocations under a page. */
};

struct site {
    char *name;
    struct rule *rules;
    size_t rule_count;
    uint64_t planned; /* The allocations that a position runs through, as recorded. */

    /* The rest changes as the program runs. */
    uint64_t assumed; /* The same number, as now believed. */
    uint64_t made;
    uint64_t live;
    struct allocation *oldest; /* The live allocations, in the order made. */
    struct allocation *newest;
    struct findings found;
};

/* A walk up the stack is at stage 0 until it meets a line of the user's. If that line is a wrapper whose callers the
 * plan names, the walk goes on at a stage that stands for the lines so far. */
enum { FIRST_STAGE = 0 };

/* What a walk learns from a call that lies in this code. Addresses are those of the module's file. */
struct code {
    int stage; /* The entry is for walks at this stage. */
    uintptr_t low;
    uintptr_t high;
    int site;       /* The site that matches so far, or NONE. */
    int next_stage; /* FIRST_STAGE if the walk ends here. */
};

struct global {
    uintptr_t low;
    uintptr_t high;
    int site;
    struct findings before_dlclose;
};

/* A program or library that holds lines or globals of the plan. */
struct module {
    char *name;
    char *build_id;
    struct code *code; /* In order of stage, and then of address. */
    size_t code_count;
    struct global *globals;
    size_t global_count;

    /* The rest changes as the program runs. `high` is 0 while the module is not loaded. */
    uintptr_t bias;
    uintptr_t low;
    uintptr_t high;
    bool permanent; /* The program started with it, so it is never unloaded. */
    bool warned;
};

struct plan {
    int nodes;
    int threads;
    int spread; /* Threads take the nodes in turn, and not in blocks. */
    size_t page_size;
    struct site *sites;
    size_t site_count;
    struct module *modules;
    size_t module_count;
};

/* reading.c */

extern struct plan plan;
/* Fills in `plan`, or says why it cannot. */
bool read_plan(const char *path);

/* rules.c */

/* A target is a node of the plan, or INTERLEAVED plus the number of one of the site's rules, or NONE. */
enum { INTERLEAVED = MAX_NODES };

/* An allocation of a site. */
struct extent {
    struct site *site;
    uintptr_t base;
    size_t size;
    uint64_t order; /* Among the site's, from 0. */
};

/* The target of the page that holds this address. */
int target_of(const struct extent *extent, uintptr_t address);
bool goes_by_position(const struct site *site);
