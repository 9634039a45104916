#include "compress/streams/memory.h"

#include "compress/calls/layer.h"
#include "compress/startup/settings.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

/* In 32nds of what the codecs leave of the limit. */
static const unsigned SHARES[POOL_COUNT] = {
    [POOL_OUTGOING] = 8, [POOL_INCOMING] = 13, [POOL_SENT_HISTORY] = 5, [POOL_RECEIVED_HISTORY] = 5, [POOL_PEERS] = 1,
};

static size_t used[POOL_COUNT];

size_t pool_limit(enum pool pool) {
    return (settings.memory_bytes - CODING_MEMORY_BYTES) / 32 * SHARES[pool];
}

size_t pool_left(enum pool pool) {
    if (used[pool] > pool_limit(pool))
        return 0;
    return pool_limit(pool) - used[pool];
}

size_t longest_message(void) {
    return MIN(settings.memory_bytes / 4, INT_MAX);
}

size_t longest_frame(void) {
    return pool_limit(POOL_INCOMING) - longest_message();
}

size_t longest_backlog(void) {
    return settings.memory_bytes / 16;
}

static void note_peak(void) {
    size_t total = 0;
    for (int pool = 0; pool < POOL_COUNT; pool++)
        total += used[pool];
    if (total > tally.peak_memory_bytes)
        tally.peak_memory_bytes = total;
}

void *pool_resize(enum pool pool, void *block, size_t old_size, size_t new_size) {
    if (new_size > old_size && new_size - old_size > pool_left(pool))
        return NULL;
    void *resized = realloc(block, new_size);
    if (!resized)
        return NULL;
    used[pool] += new_size - old_size;
    note_peak();
    return resized;
}

void *pool_take_zeroed(enum pool pool, size_t size) {
    void *block = pool_resize(pool, NULL, 0, size);
    if (block)
        memset(block, 0, size);
    return block;
}

void *pool_demand(enum pool pool, size_t size) {
    void *block = malloc(size);
    if (!block && size)
        end_job("there is no memory left to receive a message");
    used[pool] += size;
    note_peak();
    return block;
}

void pool_return(enum pool pool, void *block, size_t size) {
    free(block);
    used[pool] -= size;
}

void *new_record(size_t size) {
    void *record = calloc(1, size);
    if (!record)
        end_job("there is no memory left");
    return record;
}

void end_job(const char *cause) {
    say("error: hpcsift ends the job, since %s. Run it without `compress run`.", cause);
    /* On an abort, a launcher may drop the output that it has not passed on yet. MPICH's does. */
    struct timespec pause = {.tv_sec = 1};
    while (nanosleep(&pause, &pause) && errno == EINTR)
        continue;
    PMPI_Abort(MPI_COMM_WORLD, 1);
    /* MPICH 5 returns from that call. */
    _exit(1);
}
