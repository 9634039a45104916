/* The table of `compress simulate`. It chooses as Heuristics does in compress/criteria/heuristics.py. */
#include "compress/startup/reading.h"

#include "compress/startup/start.h"

#include <errno.h>
#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char HEADER[] = "hpcsift-compress-table 1\n";
/* The table has no say on shorter messages (SMALLEST_BYTES in compress/criteria/thresholds.py). */
enum { SMALLEST_BYTES = 4096 };

/* The numbers on one line of the file. */
struct row {
    double *values;
    size_t count;
};

static struct {
    struct row speeds; /* By rising load. */
    struct row sizes;
    struct row shares;
    /* A row for each load, kind and size, with a codec for each share. */
    struct row *codecs;
    uint64_t hash;
} table = {.hash = HASH_START};

struct reader {
    FILE *file;
    char *line;
    size_t capacity;
    size_t line_number;
};

static bool read_line(struct reader *reader) {
    reader->line_number++;
    ssize_t length = getline(&reader->line, &reader->capacity, reader->file);
    if (length <= 0)
        return false;
    table.hash = hashed(table.hash, reader->line, length);
    return true;
}

/* Returns whether the next line holds only numbers from `least` to `most`, and any at all. */
static bool read_row(struct reader *reader, struct row *row, double least, double most) {
    if (!read_line(reader))
        return false;
    /* A number and the blank or newline after it take two characters. */
    *row = (struct row){.values = calloc(strlen(reader->line) / 2 + 1, sizeof *row->values)};
    for (char *next = reader->line; row->values && *next != '\n';) {
        const char *start = next;
        double value = strtod(start, &next);
        bool is_delimited = next != start && (*next == ' ' || *next == '\n');
        if (!is_delimited || !(least <= value && value <= most))
            return false;
        row->values[row->count++] = value;
    }
    return row->count;
}

static bool is_rising(const struct row *row) {
    for (size_t index = 1; index < row->count; index++) {
        if (row->values[index] < row->values[index - 1])
            return false;
    }
    return true;
}

static bool read_axes(struct reader *reader) {
    struct row idle;
    if (!read_row(reader, &idle, DBL_TRUE_MIN, DBL_MAX) || idle.count != 1)
        return false;
    settings.table_bit_per_s = idle.values[0];
    free(idle.values);
    if (!read_row(reader, &table.speeds, DBL_TRUE_MIN, DBL_MAX))
        return false;
    if (!read_row(reader, &table.sizes, 1, DBL_MAX) || !is_rising(&table.sizes))
        return false;
    return read_row(reader, &table.shares, 0, 1) && is_rising(&table.shares);
}

static bool read_codecs(struct reader *reader) {
    size_t count = table.speeds.count * KIND_COUNT * table.sizes.count;
    table.codecs = calloc(count, sizeof *table.codecs);
    if (!table.codecs)
        return false;
    for (struct row *row = table.codecs; row < table.codecs + count; row++) {
        if (!read_row(reader, row, 0, CODEC_COUNT - 1) || row->count != table.shares.count)
            return false;
    }
    return !read_line(reader);
}

bool read_table(const char *path, struct reason *reason) {
    struct reader reader = {.file = fopen(path, "re")};
    if (!reader.file)
        return refuse(reason, "The table %s cannot be read: %s.", path, strerror(errno));
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    locale_t programs = uselocale(plain);
    bool is_read = read_line(&reader) && !strcmp(reader.line, HEADER) && read_axes(&reader) && read_codecs(&reader);
    uselocale(programs);
    freelocale(plain);
    free(reader.line);
    fclose(reader.file);
    if (!is_read)
        refuse(reason, "%s, line %zu, is not part of a table as --heuristics makes it.", path, reader.line_number);
    return is_read;
}

uint64_t table_hash(void) {
    return table.hash;
}

/* The values are sorted. Of two that are equally near, the lower is taken. */
static size_t nearest(const double values[], size_t count, double wanted) {
    size_t above = 0;
    while (above < count - 1 && values[above] < wanted)
        above++;
    if (above > 0 && wanted - values[above - 1] <= values[above] - wanted)
        return above - 1;
    return above;
}

/* The load under which a transfer gets the nearest speed. Of two that are equally near, the lower is taken. */
static size_t load_at(double bit_per_s) {
    /* A speed of zero or infinity would have no logarithm. */
    double speed = fmin(fmax(bit_per_s, 1e-9), 1e30);
    size_t best = 0;
    double best_distance = INFINITY;
    for (size_t load = 0; load < table.speeds.count; load++) {
        double distance = fabs(log(table.speeds.values[load] / speed));
        if (distance < best_distance) {
            best = load;
            best_distance = distance;
        }
    }
    return best;
}

enum codec table_codec(enum value_kind kind, size_t bytes, double zero_share, double bit_per_s) {
    if (bytes < SMALLEST_BYTES)
        return CODEC_RAW;
    /* Only a message of nothing but zeros takes the short cut that the entries for 100% were timed with. */
    size_t share_count = table.shares.count;
    if (zero_share < 1 && share_count > 1 && table.shares.values[share_count - 1] == 1)
        share_count--;
    size_t share = nearest(table.shares.values, share_count, zero_share);
    size_t size = nearest(table.sizes.values, table.sizes.count, bytes);
    size_t row = (load_at(bit_per_s) * KIND_COUNT + kind) * table.sizes.count + size;
    return (enum codec)table.codecs[row].values[share];
}
