/* A rank's folder. `totals` holds its state and counts that are exact however long the run. `messages` lists the first
 * messages. Both are journals, so they outlive a rank that is killed. */
#include "messages/recorder.h"

#include "base/journal.h"
#include "base/table.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { FORMAT_VERSION = 1, KIB = 1 << 10, MIB = 1 << 20 };

struct state {
    char magic[4]; /* Written last. */
    uint32_t version;
    uint32_t rank;
    uint32_t ranks;
    uint64_t finished;
    uint64_t elapsed_ns;
    uint64_t in_mpi_ns;
    uint64_t one_sided;
    uint64_t lost;
};

/* What one stream has sent to one peer. */
struct total {
    uint64_t bytes;
    int32_t peer;
    uint16_t site;
    uint8_t value_type;
    uint8_t size_class;
    uint64_t messages; /* Written last. */
};

struct listed_message {
    uint64_t time_ns;
    uint64_t in_mpi_ns;
    uint64_t bytes;
    int32_t peer;
    uint16_t value_type;
    uint16_t site; /* Written last. */
};

/* The file's record has no room for a link. */
struct known_total {
    uint64_t key;
    struct total *total;
    struct link link;
};

/* Past this many totals, new ones no longer tell peers apart. */
static const uint64_t MAX_TOTALS_WITH_PEER = 3 * MIB / sizeof(struct total);
/* The rest leaves ten streams for each of the most sites that there can be. */
static const uint64_t MAX_TOTALS = 4 * MIB / sizeof(struct total);

bool recording;
static pthread_mutex_t changes = PTHREAD_MUTEX_INITIALIZER;
static struct state *state;
static uint64_t origin_ns;
static uint64_t max_listed;
static struct table known_totals = TABLE(15);

static struct journal totals = {
    .name = "totals",
    .record_size = sizeof(struct total),
    .segment_bits = 10,
    .header_size = sizeof(struct state),
};
static struct journal listed_messages = {
    .name = "messages",
    .record_size = sizeof(struct listed_message),
    .segment_bits = 11,
    .write_only = true,
};

void rank_lock(void) {
    pthread_mutex_lock(&changes);
}

void rank_unlock(void) {
    pthread_mutex_unlock(&changes);
}

void rank_count_one_sided(void) {
    __atomic_fetch_add(&state->one_sided, 1, __ATOMIC_RELAXED);
}

void rank_count_lost(void) {
    __atomic_fetch_add(&state->lost, 1, __ATOMIC_RELAXED);
}

static uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

struct moment rank_now(void) {
    return (struct moment){.elapsed_ns = monotonic_ns() - origin_ns, .in_mpi_ns = LOAD(state->in_mpi_ns)};
}

void rank_left_mpi(struct moment entered) {
    uint64_t elapsed_ns = monotonic_ns() - origin_ns;
    STORE(state->elapsed_ns, elapsed_ns);
    __atomic_fetch_add(&state->in_mpi_ns, elapsed_ns - entered.elapsed_ns, __ATOMIC_RELAXED);
    core_wait_note_if_due(elapsed_ns);
}

/* A rank's share of the bytes that all ranks may write together. No file of a rank grows past 32 MiB. */
static size_t share_of(size_t together, int ranks, size_t least) {
    size_t share = together / ranks;
    if (share < least)
        return least;
    if (share > 32 * MIB)
        return 32 * MIB;
    return share;
}

/* The folder may be out of Python's sight, on a host that does not share it, so this one failure is said here. */
static bool make_folder(const char *root, int rank) {
    char name[32];
    snprintf(name, sizeof name, "rank-%d", rank);
    /* The samples are the user's data. */
    int error = folder_make(root, name, 0700);
    if (!error)
        return true;
    const char *cause = error == EEXIST ? "only the command's first MPI job is" : strerror(error);
    say("warning: hpcsift does not record this process in %s/%s: %s.", root, name, cause);
    return false;
}

/* A forked child is no rank, and shares its parent's files. */
static void stop_in_child(void) {
    recording = false;
}

void rank_open(void) {
    const char *root = setting("HPCSIFT_RECORDING");
    if (!*root || state)
        return;
    int rank;
    int ranks;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (!make_folder(root, rank) || !sites_open() || !samples_open(share_of(1024 * MIB, ranks, MIB)))
        return;
    state = folder_map(totals.name, 0, sizeof *state);
    if (!state)
        return;

    *state = (struct state){.version = FORMAT_VERSION, .rank = rank, .ranks = ranks};
    __atomic_thread_fence(__ATOMIC_RELEASE);
    memcpy(state->magic, "HSFR", sizeof state->magic);
    journal_begin(&totals, false);
    journal_begin(&listed_messages, false);
    max_listed = share_of(256 * MIB, ranks, 64 * KIB) / sizeof(struct listed_message);
    types_open();
    peers_open();
    pthread_atfork(NULL, NULL, stop_in_child);
    origin_ns = monotonic_ns();
    core_wait_open();
    STORE(recording, true);
}

/* This takes no lock, since programs call MPI_Finalize from signal handlers. */
void rank_close(void) {
    if (!LOAD(recording))
        return;
    STORE(recording, false);
    STORE(state->elapsed_ns, monotonic_ns() - origin_ns);
    STORE(state->finished, 1);
    core_wait_note(LOAD(state->elapsed_ns));
}

static struct total *add_total(const struct message *message, int peer, uint64_t key) {
    uint64_t limit = peer == UNKNOWN_PEER ? MAX_TOTALS : MAX_TOTALS_WITH_PEER;
    if (totals.length >= limit)
        return NULL;
    struct total *total = journal_append(&totals);
    if (!total)
        return NULL;
    struct known_total *known = malloc(sizeof *known);
    if (!known)
        return NULL;
    total->peer = peer;
    total->site = message->site;
    total->value_type = message->value_type;
    total->size_class = size_class(message->bytes);
    *known = (struct known_total){.key = key, .total = total};
    table_add(&known_totals, mixed(key), &known->link);
    return total;
}

static struct total *total_of(const struct message *message, int peer) {
    uint64_t key = (uint64_t)stream_of(message) << 32 | (uint32_t)peer;
    TABLE_CANDIDATES (struct known_total, known, &known_totals, mixed(key)) {
        if (known->key == key)
            return known->total;
    }
    return add_total(message, peer, key);
}

static void list_message(const struct message *message, struct moment sent) {
    if (listed_messages.length >= max_listed)
        return;
    struct listed_message *listed = journal_append(&listed_messages);
    if (!listed)
        return;
    listed->time_ns = sent.elapsed_ns;
    listed->in_mpi_ns = sent.in_mpi_ns;
    listed->bytes = message->bytes;
    listed->peer = message->peer;
    listed->value_type = message->value_type;
    STORE(listed->site, message->site);
}

void rank_count_message(const struct message *message, struct moment sent) {
    struct total *total = total_of(message, message->peer);
    if (!total)
        total = total_of(message, UNKNOWN_PEER);
    if (!total) {
        rank_count_lost();
        return;
    }
    total->bytes += message->bytes;
    STORE(total->messages, total->messages + 1);
    list_message(message, sent);
}
