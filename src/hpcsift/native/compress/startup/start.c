/* The layer's start, once the front has found that MPI is the one that it was built for. */
#include "compress/startup/start.h"

#include "compress/calls/layer.h"
#include "compress/startup/ending.h"
#include "compress/startup/reading.h"

#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* What rank 0 tells the others. Its layout must never change, as ranks of other versions read it. */
struct terms {
    uint64_t byte_order;
    uint64_t version;
    uint64_t settings;
    uint8_t magic[MAGIC_BYTES];
};

static struct layer layer;
static struct terms own_terms;
static MPI_Comm world;

static bool is_same_standard(struct reason *reason) {
    int version;
    int subversion;
    PMPI_Get_version(&version, &subversion);
    if (version == MPI_VERSION && subversion == MPI_SUBVERSION)
        return true;
    return refuse(reason,
                  "The program's library has MPI %d.%d, but the layer was built for %d.%d. Name the program's own "
                  "mpicc with --mpicc.",
                  version, subversion, MPI_VERSION, MPI_SUBVERSION);
}

static bool is_called_by_one_thread(struct reason *reason) {
    int level;
    PMPI_Query_thread(&level);
    if (level != MPI_THREAD_MULTIPLE)
        return true;
    return refuse(reason, "The program runs with MPI_THREAD_MULTIPLE, and the layer serves one thread at a time. If it "
                          "uses mpi4py and needs no more, set MPI4PY_RC_THREAD_LEVEL=serialized.");
}

static bool load_codecs(struct reason *reason) {
    const char *missing = coding_open(setting("HPCSIFT_COMPRESS_LZ4"), setting("HPCSIFT_COMPRESS_ZSTD"));
    return !missing || refuse(reason, "Rank %d cannot load %s.", layer.rank, missing);
}

static bool draw_magic(struct reason *reason) {
    /* The C library has had a function for this only since 2017. */
    if (syscall(SYS_getrandom, own_terms.magic, (size_t)MAGIC_BYTES, 0L) == MAGIC_BYTES)
        return true;
    return refuse(reason, "The kernel gives no random bytes with which to mark messages: %s.", strerror(errno));
}

static void prepare(struct reason *reason) {
    bool is_able =
        is_same_standard(reason) && is_called_by_one_thread(reason) && read_settings(reason) && load_codecs(reason);
    if (is_able && layer.rank == 0)
        draw_magic(reason);
}

static void progress(void) {
    int has_message;
    REAL(Iprobe)(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
}

static void compare_terms(const struct terms *first, struct reason *reason) {
    if (first->byte_order != own_terms.byte_order)
        refuse(reason, "Ranks 0 and %d store numbers in different byte orders.", layer.rank);
    else if (first->version != own_terms.version)
        refuse(reason, "Ranks 0 and %d have the layers of different versions of hpcsift.", layer.rank);
    else if (first->settings != own_terms.settings)
        refuse(reason, "Ranks 0 and %d have different settings. Give every rank the same HPCSIFT_COMPRESS_ variables.",
               layer.rank);
}

static int agree(struct reason *reason) {
    /* No other rank can report, or end the job, before rank 0 has taken part below. */
    if (layer.rank == 0) {
        note_stats_path();
        remove_stats();
    }
    own_terms.byte_order = 1;
    own_terms.version = hashed(HASH_START, LAYER_VERSION, strlen(LAYER_VERSION));
    own_terms.settings = settings_hash();
    struct terms first = own_terms;
    /* Until the last line, an error of MPI's ends the job. */
    REAL(Comm_dup)(MPI_COMM_WORLD, &world);
    REAL(Bcast)(&first, sizeof first, MPI_BYTE, 0, world);
    compare_terms(&first, reason);
    memcpy(own_terms.magic, first.magic, MAGIC_BYTES);

    int objector = is_given(reason) ? layer.rank : layer.ranks;
    REAL(Allreduce)(MPI_IN_PLACE, &objector, 1, MPI_INT, MPI_MIN, world);
    if (objector < layer.ranks) {
        REAL(Comm_free)(&world);
        return objector;
    }
    PMPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    return NO_OBJECTOR;
}

static void open_layer(void (*turn_off)(void)) {
    layer_open(world, own_terms.magic);
    arrange_ending(world, turn_off);
}

const struct layer *hpcsift_attach(const char *version) {
    if (strcmp(version, LAYER_VERSION))
        return NULL;
    MPI_Comm parent;
    PMPI_Comm_get_parent(&parent);
    layer = (struct layer){
        .is_spawned = parent != MPI_COMM_NULL,
        .prepare = prepare,
        .progress = progress,
        .agree = agree,
        .open = open_layer,
    };
    PMPI_Comm_rank(MPI_COMM_WORLD, &layer.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &layer.ranks);
    return &layer;
}
