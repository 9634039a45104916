/* A file of equal records in the process's folder, written through shared mappings.
 *
 * A record costs no system call, and outlives a crash or a kill. The file grows by segments, each mapped once and for
 * good, so a record never moves and may be linked into a table. The file ends in records of zeros. Each kind of record
 * therefore has a field that is written last, by STORE, and readers skip a record in which it is 0.
 *
 *     static struct journal blocks = {.name = "counts", .record_size = sizeof(struct block), .segment_bits = 11};
 *
 * Any number of threads may append at once. No function here changes errno.
 */
#pragma once
#include "base/folder.h"

/* Linux allows a process 65,530 mappings by default, and most must be left to the program. */
enum { MAX_SEGMENTS = 1 << 14 };

struct journal {
    const char *name;
    size_t record_size;
    unsigned segment_bits; /* A segment holds 2 to this power records. */
    size_t header_size;    /* The bytes before the first record, which the owner maps with folder_map. */
    bool write_only;       /* No record is used again, so full segments leave the program's resident memory. */

    /* The rest is the journal's own. */
    uint64_t length; /* The records asked for so far, including those that found no room. */
    bool full;
    int growing;
    char **segments;
};

/* Starts the journal in the folder that was just made, while no other thread uses it. The file appears with its first
 * record. In a forked child, `inherit` copies the parent's records into the new file. Either way the parent's stay
 * mapped, since tables may lead into them. */
void journal_begin(struct journal *journal, bool inherit);

/* Returns a zeroed record. Once there is no room it returns NULL for good, and the folder has a note of the cause. */
void *journal_append(struct journal *journal);

/* Returns the record with this index, or NULL if its segment is not mapped. */
void *journal_record(const struct journal *journal, uint64_t index);
