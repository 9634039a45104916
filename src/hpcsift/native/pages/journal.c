/* The folder of one process, and the files in it. */
#include "recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

struct header *header;
struct journal modules, stacks, allocations, blocks, accesses;

static char folder[PATH_MAX];
static int growing;
static bool full;

/* The launcher's own come first, as in core/native/children.py. */
static const char *const RANK_VARIABLES[] = {
    "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID",
};

static const char *setting(const char *name) { return getenv(name) ? getenv(name) : ""; }

void note_loss(enum loss loss) {
    if (header && !(header->losses & loss))
        __atomic_fetch_or(&header->losses, loss, __ATOMIC_RELAXED);
}

/* The room is claimed first: in a mapped file, a full disk is a SIGBUS. No descriptor stays open for the program to
 * close or to count. */
static void *map_part(const char *name, off_t offset, size_t size) {
    char path[PATH_MAX + 32];
    struct rlimit limit;
    void *start = MAP_FAILED;
    int cancelling;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file >= 0) {
        bool too_large = !getrlimit(RLIMIT_FSIZE, &limit) && offset + size > limit.rlim_cur;
        while ((errno = too_large ? EFBIG : posix_fallocate(file, offset, size)) == EINTR)
            continue;
        if (!errno)
            start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
    }
    if (start == MAP_FAILED)
        say("warning: hpcsift cannot write %s: %m. The recording stops here, and the program goes on.", path);
    close(file);
    pthread_setcancelstate(cancelling, NULL);
    return start == MAP_FAILED ? NULL : start;
}

void *record_at(const struct journal *journal, uint64_t index) {
    uint64_t segment = index >> journal->segment_bits;
    char *start = segment < MAX_SEGMENTS ? LOAD(journal->segments[segment]) : NULL;
    return start ? start + (index - (segment << journal->segment_bits)) * journal->record_size : NULL;
}

void *append(struct journal *journal) {
    if (full)
        return NULL;
    uint64_t index = __atomic_fetch_add(&journal->length, 1, __ATOMIC_RELAXED);
    void *record = record_at(journal, index);
    if (record)
        return record;
    uint64_t segment = index >> journal->segment_bits;
    size_t size = journal->record_size << journal->segment_bits;
    lock(&growing);
    if (!full && segment < MAX_SEGMENTS && !journal->segments[segment])
        STORE(journal->segments[segment], map_part(journal->name, segment * size, size));
    if (!(record = record_at(journal, index))) {
        full = true;
        note_loss(NO_ROOM);
        cancel_shortcuts(0, UINTPTR_MAX);
    }
    unlock(&growing);
    return record;
}

/* A segment is a multiple of 64 KiB, the largest size of page. After a fork, the parent's stay mapped, for the hash
 * tables lead into them. */
static void begin(struct journal *journal, const char *name, size_t record_size, unsigned segment_bits, bool inherit) {
    static struct journal parents;
    bool forked = journal->length > 0;
    if (forked) {
        parents = *journal;
        memset(journal, 0, sizeof *journal);
    }
    journal->name = name;
    journal->record_size = record_size;
    journal->segment_bits = segment_bits;
    for (uint64_t index = 0; forked && inherit && index < parents.length; index++) {
        void *source = record_at(&parents, index), *copy = source ? append(journal) : NULL;
        if (copy)
            memcpy(copy, source, record_size);
    }
}

/* rank3, or process where there is no launcher. Later processes add .2, .3 and so on. */
static bool make_folder(long rank) {
    const char *root = setting("HPCSIFT_RECORD");
    char name[32] = "process";
    if (rank >= 0)
        snprintf(name, sizeof name, "rank%ld", rank);
    snprintf(folder, sizeof folder, "%s/%s", root, name);
    for (int attempt = 2; mkdir(folder, 0777); attempt++) {
        if (errno != EEXIST) {
            say("warning: hpcsift cannot make %s: %m. This process is not recorded.", folder);
            return false;
        }
        snprintf(folder, sizeof folder, "%s/%s.%d", root, name, attempt);
    }
    return true;
}

bool open_part(void) {
    struct header facts = {.version = VERSION, .every = 1, .threads = 1, .rank = -1};
    for (size_t at = 0; at < LENGTH(RANK_VARIABLES) && facts.rank < 0; at++)
        if (*setting(RANK_VARIABLES[at]))
            facts.rank = atol(setting(RANK_VARIABLES[at]));
    const char *mode = setting("HPCSIFT_RECORD_MODE");
    facts.mode = !strcmp(mode, "full") ? FULL : !strcmp(mode, "sample") ? SAMPLE : COUNTS;
    if (facts.mode == SAMPLE && atoi(setting("HPCSIFT_RECORD_EVERY")) > 0)
        facts.every = atoi(setting("HPCSIFT_RECORD_EVERY"));
    snprintf(facts.token, sizeof facts.token, "%s", setting("HPCSIFT_RECORD_TOKEN"));
    growing = 0;
    struct header *mapped = make_folder(facts.rank) ? map_part("header", 0, sizeof facts) : NULL;
    if (!mapped)
        return false;
    *mapped = facts;
    /* Last, since another rank's `numa record` may be looking. */
    __atomic_thread_fence(__ATOMIC_RELEASE);
    strcpy(mapped->magic, "hpcsift.numa");
    header = mapped;
    begin(&modules, "modules", sizeof(struct module), 4, true);
    begin(&stacks, "stacks", sizeof(struct stack), 9, true);
    begin(&allocations, "allocations", sizeof(struct allocation), 13, true);
    begin(&blocks, "counts", sizeof(struct block), 11, false);
    begin(&accesses, "accesses", sizeof(struct access), 20, false);
    return true;
}

bool out_of_room(void) { return full; }
