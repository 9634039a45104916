/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF, the newest first. Ours is the oldest, so the layer
 * is still on while the program's own callbacks communicate.
 */
#include "compress/startup/ending.h"

#include "compress/startup/report.h"
#include "compress/startup/settings.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Each has its name in the stats, and a reason for the user. */
static const struct {
    const char *name;
    const char *reason;
} CAUSES[RAW_CAUSE_COUNT] = {
    [RAW_FAST_LINK] = {"fast_link",
                       "The link is too fast for any codec to pay. To compress all the same, name one with --codec."},
    [RAW_UNKNOWN_LINK] = {"unknown_link", "The run ended before the link's speed was measured. State it with --link."},
    [RAW_NO_GAIN] =
        {"no_gain",
         "The messages do not shrink enough to pay on this link. To compress all the same, name a codec with --codec."},
    [RAW_TYPE] = {"type", "The large messages mostly have types that go raw: derived ones with gaps or mixed parts, "
                          "MPI_PACKED, long double or bool."},
    [RAW_DEVICE] = {"device", "The large messages mostly lie in a GPU's memory."},
    [RAW_SYNCHRONOUS] = {"synchronous",
                         "The large messages are mostly sent synchronously, as by MPI_Ssend, and those go raw."},
    [RAW_MEMORY] = {"memory", "The messages need more memory than the layer may take. Raise --memory."},
    [RAW_FOREIGN] = {"foreign",
                     "The large messages mostly go to other jobs, or the program has started an MPI session."},
};

static struct {
    MPI_Comm world;
    int rank;
    int ranks;
    void (*turn_off)(void);
    pid_t rank_process;
} ending;

static const char *reason_for_no_gain(void) {
    if (settings.policy == POLICY_TABLE)
        return "The table of --heuristics chose no codec for these messages on this link, or they did not shrink.";
    if (settings.policy == POLICY_LEARN)
        return CAUSES[RAW_NO_GAIN].reason;
    if (settings.codec == CODEC_RAW)
        return "--codec raw sends every message as it is.";
    return "The messages do not shrink with the codec that --codec names.";
}

static void explain(const struct tally *sums, struct reason *reason) {
    enum raw_cause largest = 0;
    for (enum raw_cause cause = 0; cause < RAW_CAUSE_COUNT; cause++) {
        if (sums->raw_bytes[cause] > sums->raw_bytes[largest])
            largest = cause;
    }
    if (!sums->messages)
        refuse(reason, "No rank sent another a message by a call that the layer compresses.");
    else if (!sums->raw_bytes[largest])
        refuse(reason, "Every message was shorter than %zu bytes, the limit that --min-size sets.",
               settings.least_bytes);
    else
        refuse(reason, "%s", largest == RAW_NO_GAIN ? reason_for_no_gain() : CAUSES[largest].reason);
}

static void report_sums(const struct tally *sums) {
    struct reason reason = {""};
    if (!sums->coded_messages)
        explain(sums, &reason);
    struct cause causes[RAW_CAUSE_COUNT];
    for (enum raw_cause cause = 0; cause < RAW_CAUSE_COUNT; cause++)
        causes[cause] = (struct cause){CAUSES[cause].name, sums->raw_bytes[cause]};
    report(&(struct outcome){
        .is_active = true,
        .reason = is_given(&reason) ? reason.text : NULL,
        .messages = sums->messages,
        .bytes = sums->bytes,
        .sent_bytes = sums->sent_bytes,
        .coded_messages = sums->coded_messages,
        .coded_bytes = sums->coded_bytes,
        .causes = causes,
        .cause_count = RAW_CAUSE_COUNT,
        .peak_memory_bytes = sums->peak_memory_bytes,
        .ranks = ending.ranks,
    });
}

static void sum_and_report(void) {
    struct tally sums;
    int error = REAL(Reduce)(&tally, &sums, sizeof tally / sizeof(uint64_t), MPI_UINT64_T, MPI_SUM, 0, ending.world);
    error |= REAL(Reduce)(&tally.peak_memory_bytes, &sums.peak_memory_bytes, 1, MPI_UINT64_T, MPI_MAX, 0, ending.world);
    if (ending.rank == 0 && !error)
        report_sums(&sums);
}

/* Before 4.2, MPICH on UCX can hang in MPI_Finalize if one rank starts to disconnect while another is still in a
 * collective, and ours come last. So each gives the others time to leave it. */
static void part_from_the_others(void) {
#if defined(MPICH) && MPICH_NUMVERSION < 40200000
    enum { PARTING_MICROSECONDS = 50000 };
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    PMPI_Get_library_version(version, &length);
    if (strstr(version, "ch4:ucx") && ending.ranks > 1) {
        REAL(Barrier)(ending.world);
        usleep(PARTING_MICROSECONDS);
    }
#endif
}

static int end_layer(MPI_Comm self, int key, void *value, void *extra) {
    (void)self;
    (void)key;
    (void)value;
    (void)extra;
    ending.turn_off();
    /* A forked child may get here by an exit handler that it has inherited. */
    if (getpid() != ending.rank_process)
        return MPI_SUCCESS;
    int error = errno;
    layer_close();
    sum_and_report();
    part_from_the_others();
    REAL(Comm_free)(&ending.world);
    errno = error;
    return MPI_SUCCESS;
}

void arrange_ending(MPI_Comm world, void (*turn_off)(void)) {
    ending.world = world;
    ending.turn_off = turn_off;
    ending.rank_process = getpid();
    PMPI_Comm_rank(world, &ending.rank);
    PMPI_Comm_size(world, &ending.ranks);
    int key;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, end_layer, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_free_keyval(&key);
}
