/* Telling the user what came of it. The front and the layer each link a copy of report.c, which needs no MPI. */
#pragma once
#include "base/support.h"

#include <limits.h>

/* Why nothing is compressed, in whole sentences. It is empty while nothing stands in the way. */
struct reason {
    char text[1024];
};

static inline bool is_given(const struct reason *reason) {
    return *reason->text;
}

/* Gives the reason, unless there is one already. Returns false. */
bool refuse(struct reason *reason, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The bytes that went raw for one cause. */
struct cause {
    const char *name;
    uint64_t bytes;
};

/* Its numbers are those of `struct tally`, over all ranks. */
struct outcome {
    bool is_active;
    /* NULL if anything was coded. */
    const char *reason;
    uint64_t messages;
    uint64_t bytes;
    uint64_t sent_bytes;
    uint64_t coded_messages;
    uint64_t coded_bytes;
    const struct cause *causes;
    int cause_count;
    uint64_t peak_memory_bytes;
    /* 0 if that is not known. */
    int ranks;
};

/* Notes where the stats belong, before the program changes its folder or its environment. */
void note_stats_path(void);
/* Removes those of an earlier launch, which would pass for ours if we were killed. */
void remove_stats(void);
/* Prints one line, and writes the stats. */
void report(const struct outcome *outcome);
