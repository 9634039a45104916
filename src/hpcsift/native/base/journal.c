#include "base/journal.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t segment_size(const struct journal *journal) {
    return journal->record_size << journal->segment_bits;
}

void *journal_record(const struct journal *journal, uint64_t index) {
    uint64_t segment = index >> journal->segment_bits;
    if (segment >= MAX_SEGMENTS || !journal->segments)
        return NULL;
    char *start = LOAD(journal->segments[segment]);
    if (!start)
        return NULL;
    uint64_t within = index - (segment << journal->segment_bits);
    return start + within * journal->record_size;
}

/* The pages stay in the file, and a thread that is still writing one simply gets it back. */
static void release_pages(const struct journal *journal, uint64_t segment) {
    char *start = journal->segments[segment];
    size_t into_page = (uintptr_t)start % getpagesize();
    if (start)
        madvise(start - into_page, into_page + segment_size(journal), MADV_DONTNEED);
}

static bool map_segment(struct journal *journal, uint64_t segment) {
    if (segment >= MAX_SEGMENTS) {
        folder_note_error(journal->name, EFBIG);
        return false;
    }
    if (journal->segments[segment])
        return true;
    size_t size = segment_size(journal);
    char *start = folder_map(journal->name, journal->header_size + segment * size, size);
    STORE(journal->segments[segment], start);
    if (journal->write_only && segment > 0)
        release_pages(journal, segment - 1);
    return start != NULL;
}

static void grow(struct journal *journal, uint64_t segment) {
    struct shield shield;
    shield_raise(&shield);
    lock(&journal->growing);
    if (!journal->full && !map_segment(journal, segment))
        STORE(journal->full, true);
    unlock(&journal->growing);
    shield_lower(&shield);
}

void *journal_append(struct journal *journal) {
    if (LOAD(journal->full))
        return NULL;
    uint64_t index = __atomic_fetch_add(&journal->length, 1, __ATOMIC_RELAXED);
    void *record = journal_record(journal, index);
    if (record)
        return record;
    grow(journal, index >> journal->segment_bits);
    return journal_record(journal, index);
}

static void copy_records(struct journal *journal, const struct journal *parents) {
    for (uint64_t index = 0; index < parents->length; index++) {
        const void *source = journal_record(parents, index);
        if (!source)
            return;
        void *copy = journal_append(journal);
        if (!copy)
            return;
        memcpy(copy, source, journal->record_size);
    }
}

void journal_begin(struct journal *journal, bool inherit) {
    int error = errno;
    struct journal parents = *journal;
    journal->length = 0;
    /* After a fork, the lock may be held by a thread that is no longer there. */
    journal->growing = 0;
    journal->segments = own_memory(MAX_SEGMENTS * sizeof(char *));
    journal->full = !journal->segments;
    if (journal->full)
        folder_note_error(journal->name, ENOMEM);
    if (inherit)
        copy_records(journal, &parents);
    errno = error;
}
