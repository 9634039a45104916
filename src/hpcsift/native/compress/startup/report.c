#include "compress/startup/report.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A lower ratio would be printed as 1.00. */
static const double LEAST_RATIO = 1.005;
/* That is the longest reason with every character escaped, and as much again for the rest. */
enum { MOST_STATS_BYTES = 4 * sizeof(struct reason) };

static char *stats_path;

bool refuse(struct reason *reason, const char *format, ...) {
    if (is_given(reason))
        return false;
    va_list values;
    va_start(values, format);
    vsnprintf(reason->text, sizeof reason->text, format, values);
    va_end(values);
    return false;
}

void note_stats_path(void) {
    const char *given = setting("HPCSIFT_COMPRESS_STATS");
    if (!*given)
        return;
    /* A link stays a link: what lies behind it is replaced. */
    stats_path = realpath(given, NULL);
    if (stats_path)
        return;
    char *here = *given == '/' ? NULL : get_current_dir_name();
    if (!here || asprintf(&stats_path, "%s/%s", here, given) < 0)
        stats_path = strdup(given);
    free(here);
}

static bool is_folder_or_device(const char *path) {
    struct stat status;
    return !stat(path, &status) && !S_ISREG(status.st_mode);
}

void remove_stats(void) {
    if (stats_path && !is_folder_or_device(stats_path))
        unlink(stats_path);
}

static double ratio_of(const struct outcome *outcome) {
    return outcome->sent_bytes ? (double)outcome->bytes / outcome->sent_bytes : 1;
}

struct size_text {
    char text[16];
};

/* With three digits, as in 48.1 MB. */
static struct size_text size_text(double bytes) {
    static const char *const UNITS[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes >= 999.5; unit++)
        bytes /= 1000;
    struct size_text size;
    snprintf(size.text, sizeof size.text, "%.3g %s", bytes, UNITS[unit]);
    return size;
}

static void print_line(const struct outcome *outcome) {
    struct size_text sent = size_text(outcome->sent_bytes);
    struct size_text raw = size_text(outcome->bytes);
    double ratio = ratio_of(outcome);
    if (outcome->reason)
        say("hpcsift: nothing was compressed. %s", outcome->reason);
    else if (ratio < LEAST_RATIO)
        say("hpcsift: sent %s in place of %s, which saved next to nothing.", sent.text, raw.text);
    else
        say("hpcsift: sent %s in place of %s, %.2f times fewer bytes.", sent.text, raw.text, ratio);
}

/* A path in the text need not be UTF-8, which JSON must be. */
static void write_string(FILE *file, const char *text) {
    fputc('"', file);
    for (const unsigned char *letter = (const unsigned char *)text; *letter; letter++) {
        if (*letter == '"' || *letter == '\\')
            fputc('\\', file);
        fputc(*letter >= ' ' && *letter <= '~' ? *letter : '?', file);
    }
    fputc('"', file);
}

static void write_json(FILE *file, const struct outcome *outcome) {
    fprintf(file, "{\n  \"format\": \"hpcsift.compress.stats\",\n  \"format_version\": 1,\n");
    fprintf(file, "  \"active\": %s,\n  \"reason\": ", outcome->is_active ? "true" : "false");
    if (outcome->reason)
        write_string(file, outcome->reason);
    else
        fprintf(file, "null");
    fprintf(file, ",\n  \"messages\": %" PRIu64 ",\n", outcome->messages);
    fprintf(file, "  \"bytes\": %" PRIu64 ",\n", outcome->bytes);
    fprintf(file, "  \"sent_bytes\": %" PRIu64 ",\n", outcome->sent_bytes);
    fprintf(file, "  \"ratio\": %.9f,\n", ratio_of(outcome));
    fprintf(file, "  \"coded_messages\": %" PRIu64 ",\n", outcome->coded_messages);
    fprintf(file, "  \"coded_bytes\": %" PRIu64 ",\n", outcome->coded_bytes);
    fprintf(file, "  \"raw_bytes\": {");
    for (int index = 0; index < outcome->cause_count; index++) {
        const struct cause *cause = &outcome->causes[index];
        fprintf(file, "%s\n    \"%s\": %" PRIu64, index ? "," : "", cause->name, cause->bytes);
    }
    fprintf(file, "\n  },\n  \"peak_memory_bytes\": %" PRIu64 ",\n", outcome->peak_memory_bytes);
    if (outcome->ranks)
        fprintf(file, "  \"ranks\": %d\n}\n", outcome->ranks);
    else
        fprintf(file, "  \"ranks\": null\n}\n");
}

static bool write_draft(const char *path, const struct outcome *outcome) {
    /* Writing past this limit would end the program by a signal. */
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < MOST_STATS_BYTES) {
        errno = EFBIG;
        return false;
    }
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    write_json(file, outcome);
    return !fclose(file);
}

static void write_stats(const struct outcome *outcome) {
    if (is_folder_or_device(stats_path)) {
        say("hpcsift: warning: cannot write %s: it is a folder or a device.", stats_path);
        return;
    }
    /* Launches on several hosts may write at once. */
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    char *draft;
    if (asprintf(&draft, "%s.%s-%d.partial", stats_path, host, getpid()) < 0)
        return;
    if (!write_draft(draft, outcome) || rename(draft, stats_path)) {
        say("hpcsift: warning: cannot write %s: %s.", stats_path, strerror(errno));
        unlink(draft);
    }
    free(draft);
}

void report(const struct outcome *outcome) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t programs = uselocale(plain);
    print_line(outcome);
    if (stats_path)
        write_stats(outcome);
    uselocale(programs);
    freelocale(plain);
}
