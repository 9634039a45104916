/* Each place from which the program sends gets a number, and a line in the text file `sites`. Its fields, between tabs:
 *
 *     host    NAME                                                   the first line
 *     native  NUMBER  FUNCTION  BINARY  RETURN ADDRESS  SIZE DATE    the address is that in the binary's file
 *     python  NUMBER  FUNCTION  FILE    LINE
 */
#include "messages/recorder.h"

#include "base/folder.h"
#include "base/sites.h"
#include "base/table.h"
#include "mpi/callers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* This bounds the files. Any further sites share the next number, which has no line. */
enum { MAX_SITES = 4096, OTHER_SITES };

/* A line of Python, or else a site in a binary. */
struct place {
    bool is_python;
    uint64_t key;
    int line;
    char file[PATH_MAX];
    char address[24];
    char stamp[48];
};

struct numbered_site {
    uint64_t key;
    const char *function;
    uint16_t number;
    struct link link;
};

static struct numbered_site sites[MAX_SITES];
static int site_count;
static struct table site_by_key = TABLE(12);
static struct file file;
static off_t file_size;

/* A line that finds no room is overwritten by the next, and a reader skips a last one that lacks its end. */
static bool write_line(const char *const fields[], size_t field_count) {
    static char line[2 * PATH_MAX];
    size_t length = 0;
    for (size_t field = 0; field < field_count; field++) {
        for (const char *letter = fields[field]; *letter && length < sizeof line - field_count; letter++) {
            bool is_control = (unsigned char)*letter < ' ';
            line[length++] = is_control ? '?' : *letter;
        }
        line[length++] = '\t';
    }
    line[length - 1] = '\n';
    if (!folder_write(&file, line, length, file_size))
        return false;
    file_size += length;
    return true;
}

bool sites_open(void) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    const char *slurms_name = setting("SLURMD_NODENAME");
    const char *fields[] = {"host", *slurms_name ? slurms_name : host};
    return folder_open(&file, "sites") && write_line(fields, LENGTH(fields));
}

/* FNV-1a. */
static uint64_t hash_of_text(const char *text) {
    uint64_t hash = 0xCBF29CE484222325u;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001B3u;
    return hash;
}

static void describe_native(uintptr_t site, struct place *place) {
    struct binary binary;
    if (!binary_at(site, &binary))
        binary = (struct binary){.path = "unknown"};
    snprintf(place->file, sizeof place->file, "%s", binary.path);
    snprintf(place->address, sizeof place->address, "%" PRIuPTR, site + 1 - binary.bias);
    snprintf(place->stamp, sizeof place->stamp, "%" PRId64 " %" PRId64, binary.size, binary.modified_ns / 1000000000);
}

static void describe_python(struct place *place) {
    snprintf(place->address, sizeof place->address, "%d", place->line);
    place->stamp[0] = '\0';
}

/* 0 if the place is new. */
static uint16_t known_number(uint64_t key, const char *function) {
    TABLE_CANDIDATES (struct numbered_site, site, &site_by_key, mixed(key)) {
        if (site->key == key && site->function == function)
            return site->number;
    }
    return LOAD(site_count) < MAX_SITES ? 0 : OTHER_SITES;
}

static uint16_t new_number(const struct place *place, const char *function) {
    struct numbered_site *site = &sites[site_count];
    *site = (struct numbered_site){.key = place->key, .function = function, .number = site_count + 1};
    char number[12];
    snprintf(number, sizeof number, "%d", site->number);
    const char *language = place->is_python ? "python" : "native";
    const char *fields[] = {language, number, function, place->file, place->address, place->stamp};
    write_line(fields, LENGTH(fields));
    table_add(&site_by_key, mixed(place->key), &site->link);
    STORE(site_count, site->number);
    return site->number;
}

/* The place is found and described without our lock, for which a thread may be waiting with Python's or the loader's.
 */
uint16_t site_number(const char *function, uintptr_t caller) {
    uintptr_t site = site_behind_layers(caller);
    struct place place;
    place.is_python = caller_kind(site) == CALLER_MPI4PY && python_line(place.file, sizeof place.file, &place.line);
    place.key = place.is_python ? hash_of_text(place.file) + place.line : site;
    uint16_t number = known_number(place.key, function);
    if (number)
        return number;

    if (place.is_python)
        describe_python(&place);
    else
        describe_native(site, &place);
    rank_lock();
    number = known_number(place.key, function);
    if (!number)
        number = new_number(&place, function);
    rank_unlock();
    return number;
}
