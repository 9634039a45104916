/* A rank's folder. Its counts are written through shared mappings, so they outlive a rank that is killed, and cost no
 * system call. `totals` is exact however long the run, and `messages` lists the first ones. */
#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define VERSION 1
#define GROWTH_BYTES (64 * 1024)
#define MIB ((size_t)1 << 20)
#define TOTALS_BYTES (4 * MIB)
/* Of the totals, this much is left for those that no longer tell peers apart. */
#define RESERVED_BYTES MIB

struct state {
    char magic[4];
    uint32_t version, rank, ranks;
    uint64_t finished, elapsed_ns, in_mpi_ns, one_sided, lost;
};

struct total {
    uint64_t bytes;
    int32_t peer;
    uint16_t site;
    uint8_t value_type, size_class;
    uint64_t messages; /* written last: a record in which it is 0 does not count */
};

struct logged {
    uint64_t time_ns, in_mpi_ns, bytes;
    int32_t peer;
    uint16_t value_type;
    uint16_t site; /* written last */
};

struct mapped {
    int descriptor;
    char *base;
    size_t used, allocated, limit;
};

bool recording;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mapped totals, messages;
static struct table total_by_key;
static struct state *state;
static int sites;
static uint64_t origin_ns;

void journal_lock(void) { pthread_mutex_lock(&lock); }
void journal_unlock(void) { pthread_mutex_unlock(&lock); }
void journal_one_sided(void) { __atomic_fetch_add(&state->one_sided, 1, __ATOMIC_RELAXED); }
void journal_lost(void) { __atomic_fetch_add(&state->lost, 1, __ATOMIC_RELAXED); }

uint64_t journal_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000u + now.tv_nsec - origin_ns;
}

void journal_leave(uint64_t entered_ns) {
    uint64_t now = journal_clock();
    __atomic_store_n(&state->elapsed_ns, now, __ATOMIC_RELAXED);
    __atomic_fetch_add(&state->in_mpi_ns, now - entered_ns, __ATOMIC_RELAXED);
}

static int create(int folder, const char *name) {
    return openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static bool map(struct mapped *file, int folder, const char *name, size_t limit) {
    *file = (struct mapped){.descriptor = create(folder, name), .limit = limit};
    if (file->descriptor < 0) return false;
    file->base = mmap(NULL, limit, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
    return file->base != MAP_FAILED;
}

/* Room for a record. The disk's blocks are claimed first, since a store into a full disk would end the program. */
static void *append(struct mapped *file, size_t bytes) {
    if (file->used + bytes > file->limit) return NULL;
    if (file->used + bytes > file->allocated) {
        if ((errno = posix_fallocate(file->descriptor, file->allocated, GROWTH_BYTES))) {
            file->limit = file->used;
            return NULL;
        }
        file->allocated += GROWTH_BYTES;
    }
    file->used += bytes;
    return file->base + file->used - bytes;
}

/* A rank's share of what all ranks may write together. */
static size_t share(size_t together, int ranks, size_t least, size_t most) {
    size_t each = together / ranks / GROWTH_BYTES * GROWTH_BYTES;
    return each < least ? least : each > most ? most : each;
}

static bool open_files(const char *path, int ranks) {
    int folder = open(path, O_DIRECTORY | O_CLOEXEC), samples;
    bool opened = folder >= 0 && (sites = create(folder, "sites")) >= 0 && (samples = create(folder, "samples")) >= 0 &&
                  map(&messages, folder, "messages", share(256 * MIB, ranks, GROWTH_BYTES, 32 * MIB)) &&
                  map(&totals, folder, "totals", TOTALS_BYTES) && (state = append(&totals, sizeof *state));
    if (opened) samples_open(samples, share(1024 * MIB, ranks, MIB, 32 * MIB));
    if (folder >= 0) close(folder);
    return opened;
}

void journal_open(void) {
    const char *root = getenv("HPCSIFT_RECORDING"), *node = getenv("SLURMD_NODENAME");
    char path[PATH_MAX], host[256] = "";
    int rank, ranks;
    if (!root || state) return;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    snprintf(path, sizeof path, "%s/rank-%d", root, rank);
    if (mkdir(path, 0700) || !open_files(path, ranks)) {
        const char *cause = errno == EEXIST ? "only the command's first MPI job is" : strerror(errno);
        fprintf(stderr, "warning: hpcsift does not record this process in %s: %s.\n", path, cause);
        return;
    }
    gethostname(host, sizeof host - 1);
    journal_line((const char *[]){"host", node && *node ? node : host}, 2);
    *state = (struct state){.magic = {'H', 'S', 'F', 'R'}, .version = VERSION, .rank = rank, .ranks = ranks};
    types_open();
    peers_open();
    origin_ns = journal_clock();
    recording = true;
}

void journal_close(void) {
    if (!recording) return;
    state->elapsed_ns = journal_clock();
    state->finished = 1;
    recording = false;
    /* If this fails, a tail of zeros stays, as it does after a kill. */
    if (ftruncate(totals.descriptor, totals.used) || ftruncate(messages.descriptor, messages.used)) return;
}

/* Fields between tabs. */
void journal_line(const char *const fields[], int count) {
    static char line[2 * PATH_MAX];
    size_t length = 0;
    for (int field = 0; field < count; field++) {
        for (const char *at = fields[field]; *at && length < sizeof line - count; at++)
            line[length++] = (unsigned char)*at < ' ' ? '?' : *at;
        line[length++] = field + 1 < count ? '\t' : '\n';
    }
    if (write(sites, line, length) != (ssize_t)length) journal_lost();
}

static struct total *total_of(const struct message *message, int peer) {
    uint8_t class = size_class(message->bytes);
    uint64_t stream = (uint64_t)message->site << 16 | message->value_type << 8 | class;
    bool room = totals.used + (peer == UNKNOWN_PEER ? sizeof(struct total) : RESERVED_BYTES) <= totals.limit;
    uintptr_t *known = table_at(&total_by_key, stream, peer, room);
    if (known && !*known) {
        struct total *total = append(&totals, sizeof *total);
        if (total) *total = (struct total){0, peer, message->site, message->value_type, class, 0};
        *known = (uintptr_t)total;
    }
    if (known && *known) return (struct total *)*known;
    return peer == UNKNOWN_PEER ? NULL : total_of(message, UNKNOWN_PEER);
}

void journal_message(const struct message *message, uint64_t time_ns) {
    struct total *total = total_of(message, message->peer);
    if (!total) {
        journal_lost();
        return;
    }
    total->bytes += message->bytes;
    __atomic_store_n(&total->messages, total->messages + 1, __ATOMIC_RELEASE);
    struct logged *logged = append(&messages, sizeof *logged);
    if (!logged) return;
    uint64_t in_mpi_ns = __atomic_load_n(&state->in_mpi_ns, __ATOMIC_RELAXED);
    *logged = (struct logged){time_ns, in_mpi_ns, message->bytes, message->peer, message->value_type, 0};
    __atomic_store_n(&logged->site, message->site, __ATOMIC_RELEASE);
    /* Pages that are full stay in the file, and leave the program's memory. */
    if (messages.used % MIB == 0) madvise(messages.base + messages.used - MIB, MIB, MADV_DONTNEED);
}
