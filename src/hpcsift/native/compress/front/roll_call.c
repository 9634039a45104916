/* Finding out whether all ranks have the layer, without MPI, in which a rank that lacks it would never answer.
 *
 * Each launch has a folder. A rank that can turn the layer on makes an entry there, named by its number. Rank 0 makes
 * the verdict "on" when it sees them all. A rank that has a reason, or has waited too long, makes it "off". The verdict
 * is a symbolic link, which gets its content as it is made and can be made only once, also on NFS. So all ranks that
 * made an entry read the same verdict, and if one made none, the verdict cannot be "on".
 */
#include "compress/front/front.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* Ranks leave MPI_Init at nearly the same time. What takes longer is a file server that makes their entries in turn. */
static const double LEAST_PATIENCE_S = 3;
static const double PATIENCE_PER_RANK_S = 0.005;
/* A rank sleeps for a share of the time that it has waited, so a long wait does not flood the file server. */
static const double LEAST_PAUSE_S = 100e-6;
static const double PAUSE_SHARE = 0.125;

/* This is far longer than any roll call takes. */
enum { ABANDONED_AFTER_S = 24 * 3600 };

static const char PREFIX[] = "hpcsift-roll-";
static const char VERDICT[] = "verdict";
static const char ADVICE[] = "If every rank has the layer, set HPCSIFT_COMPRESS_ON_ALL_RANKS=1.";

enum reading { READ_NOTHING, READ_ON, READ_OFF, READ_LEFTOVER };

static char *folder;
static double patience_s;
/* The process that removes a verdict "off" at its exit, by which time all ranks have read it. */
static pid_t cleaner;
static time_t arrival_s;

static double now_s(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

/* It is valid until the next call. */
static const char *path_of(const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

static bool make_folder(struct reason *reason) {
    const char *given = setting("HPCSIFT_COMPRESS_ROLL");
    if (!*given)
        return refuse(reason, "HPCSIFT_COMPRESS_ROLL names no folder in which the ranks could meet. %s", ADVICE);
    uint64_t key;
    if (!find_launch_key(&key))
        return refuse(reason, "The launcher gives this launch no name by which its ranks could meet. %s", ADVICE);
    /* The folder is removed at the exit, when a relative path may no longer lead there. */
    char *root = realpath(given, NULL);
    if (root && asprintf(&folder, "%s/%s%016" PRIx64, root, PREFIX, key) < 0)
        folder = NULL;
    free(root);
    /* Touching the folder tells the time by the file server's clock. */
    struct stat status;
    if (!folder || (mkdir(folder, 0700) && errno != EEXIST) || utimes(folder, NULL) || stat(folder, &status))
        return refuse(reason, "The ranks cannot meet in %s: %s. %s", given, strerror(errno), ADVICE);
    arrival_s = status.st_mtime;
    return true;
}

static void remove_folder(const char *path) {
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(path);
}

void end_roll_call(void) {
    if (folder)
        remove_folder(folder);
}

/* A job that is killed after a verdict "off" leaves its folder behind. */
static void remove_abandoned_folders(void) {
    int root_length = strrchr(folder, '/') - folder;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s", root_length, folder);
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        bool is_ours = !strncmp(entry->d_name, PREFIX, strlen(PREFIX));
        snprintf(path, sizeof path, "%.*s/%s", root_length, folder, entry->d_name);
        struct stat status;
        if (is_ours && !lstat(path, &status) && S_ISDIR(status.st_mode) &&
            status.st_mtime < arrival_s - ABANDONED_AFTER_S)
            remove_folder(path);
    }
    closedir(listing);
}

__attribute__((destructor)) static void clean_up(void) {
    if (cleaner != getpid() || !folder)
        return;
    remove_folder(folder);
    remove_abandoned_folders();
}

/* Whether it is of an earlier launch with the same name. No rank of this one can have been waiting for so long. */
static bool is_leftover(const char *name) {
    struct stat status;
    return !lstat(path_of(name), &status) && status.st_mtime < arrival_s - 2 * patience_s;
}

static enum reading read_verdict(void) {
    /* NFS remembers that a name was absent until its folder is opened. */
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
    char word[8] = "";
    if (readlink(path_of(VERDICT), word, sizeof word - 1) < 0)
        return READ_NOTHING;
    if (is_leftover(VERDICT))
        return READ_LEFTOVER;
    return strcmp(word, "on") ? READ_OFF : READ_ON;
}

/* The lowest rank that has made no entry, or `ranks`. */
static int first_absent(int ranks) {
    bool *is_present = calloc(ranks, sizeof *is_present);
    DIR *listing = is_present ? opendir(folder) : NULL;
    int absent = 0;
    if (listing) {
        for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
            unsigned rank = atoi(entry->d_name);
            if (isdigit(*entry->d_name) && rank < (unsigned)ranks)
                is_present[rank] = !is_leftover(entry->d_name);
        }
        closedir(listing);
        while (absent < ranks && is_present[absent])
            absent++;
    }
    free(is_present);
    return absent;
}

static enum reading await_verdict(const struct layer *layer, bool is_counting) {
    double start_s = now_s();
    for (;;) {
        if (is_counting && first_absent(layer->ranks) == layer->ranks && !symlink("on", path_of(VERDICT)))
            return READ_ON;
        enum reading reading = read_verdict();
        double waited_s = now_s() - start_s;
        if (reading != READ_NOTHING || waited_s > patience_s)
            return reading;
        layer->progress();
        usleep(1e6 * (LEAST_PAUSE_S + PAUSE_SHARE * waited_s));
    }
}

static enum verdict report_and_clean(void) {
    cleaner = getpid();
    return VERDICT_OFF_TO_REPORT;
}

/* Where no verdict can say who reports, rank 0 does. */
static enum verdict off_without_verdict(const struct layer *layer) {
    bool is_first = layer ? layer->rank == 0 : is_first_task();
    return is_first ? report_and_clean() : VERDICT_OFF;
}

static enum verdict obey(enum reading reading, const struct layer *layer, struct reason *reason) {
    if (reading == READ_ON && !is_given(reason))
        return VERDICT_ON;
    if (reading == READ_OFF)
        return VERDICT_OFF;
    refuse(reason, "An earlier launch has left %s behind. This one removes it, so run the program again.", folder);
    return off_without_verdict(layer);
}

static enum verdict object(const struct layer *layer, struct reason *reason) {
    if (!symlink("off", path_of(VERDICT)))
        return report_and_clean();
    return obey(read_verdict(), layer, reason);
}

static bool make_entry(const char *name, struct reason *reason) {
    if (is_leftover(name))
        unlink(path_of(name));
    if (symlink("present", path_of(name)))
        return refuse(reason, "Rank %s cannot write in %s: %s. %s", name, folder, strerror(errno), ADVICE);
    return true;
}

static enum verdict answer(const struct layer *layer, struct reason *reason) {
    char name[16];
    snprintf(name, sizeof name, "%d", layer->rank);
    if (!make_entry(name, reason))
        return object(layer, reason);

    enum reading reading = await_verdict(layer, layer->rank == 0);
    if (reading != READ_NOTHING)
        return obey(reading, layer, reason);
    /* If all have answered, rank 0 is the one that does not go on. */
    int absent = first_absent(layer->ranks) % layer->ranks;
    bool has_decided = !symlink("off", path_of(VERDICT));
    if (!has_decided) {
        /* Another rank was quicker, or the disk has failed. Rank 0 may have counted us, so its verdict still binds. */
        unlink(path_of(name));
        reading = await_verdict(layer, false);
        if (reading != READ_NOTHING)
            return obey(reading, layer, reason);
    }
    refuse(reason, "Rank %d of %d did not answer within %.0f s. It lacks the layer, or cannot write in %s. %s", absent,
           layer->ranks, patience_s, setting("HPCSIFT_COMPRESS_ROLL"), ADVICE);
    return has_decided ? report_and_clean() : off_without_verdict(layer);
}

enum verdict call_roll(const struct layer *layer, struct reason *reason) {
    patience_s = LEAST_PATIENCE_S + PATIENCE_PER_RANK_S * (layer ? layer->ranks : 0);
    if (!make_folder(reason))
        return off_without_verdict(layer);
    return is_given(reason) ? object(layer, reason) : answer(layer, reason);
}
