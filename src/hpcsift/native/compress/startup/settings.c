#include "compress/startup/reading.h"

#include "compress/startup/start.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A variable that holds a whole number. */
struct number {
    const char *variable;
    unsigned long long unless_set;
    unsigned long long least;
    unsigned long long most;
};

static const struct number LINK = {"HPCSIFT_COMPRESS_LINK", 0, 1, ULLONG_MAX};
static const struct number MEMORY = {"HPCSIFT_COMPRESS_MEMORY", 256 << 20, 16 << 20, 8ULL << 30};
static const struct number MIN_SIZE = {"HPCSIFT_COMPRESS_MIN_SIZE", 4096, 256, SIZE_MAX};

static const char *const CODEC_NAMES[CODEC_COUNT] = {
    [CODEC_RAW] = "raw",
    [CODEC_LZ4] = "lz4",
    [CODEC_ZSTD] = "zstd",
    [CODEC_SHUFFLE_LZ4] = "shuffle-lz4",
    [CODEC_SHUFFLE_ZSTD] = "shuffle-zstd",
};

struct settings settings;

static unsigned long long read_number(const struct number *number, struct reason *reason) {
    const char *text = setting(number->variable);
    if (!*text)
        return number->unless_set;
    errno = 0;
    unsigned long long value = strtoull(text, NULL, 10);
    bool is_whole = !errno && strspn(text, "0123456789") == strlen(text);
    if (!is_whole || value < number->least)
        refuse(reason, "%s is '%s', and must be a whole number of at least %llu.", number->variable, text,
               number->least);
    else if (value > number->most)
        refuse(reason, "%s is '%s', and must be at most %llu.", number->variable, text, number->most);
    return value;
}

static bool read_codec(const char *name, struct reason *reason) {
    for (enum codec codec = 0; codec < CODEC_COUNT; codec++) {
        if (!strcmp(name, CODEC_NAMES[codec])) {
            settings.codec = codec;
            return true;
        }
    }
    return refuse(reason, "HPCSIFT_COMPRESS_CODEC is '%s', and must be lz4, zstd, shuffle-lz4, shuffle-zstd or raw.",
                  name);
}

bool read_settings(struct reason *reason) {
    settings.bit_per_s = read_number(&LINK, reason);
    settings.memory_bytes = read_number(&MEMORY, reason);
    settings.least_bytes = read_number(&MIN_SIZE, reason);

    const char *codec = setting("HPCSIFT_COMPRESS_CODEC");
    const char *table = setting("HPCSIFT_COMPRESS_TABLE");
    if (*codec && *table) {
        refuse(reason, "HPCSIFT_COMPRESS_CODEC and HPCSIFT_COMPRESS_TABLE both say how to choose. Set one of them.");
    } else if (*codec) {
        settings.policy = POLICY_CODEC;
        read_codec(codec, reason);
    } else if (*table) {
        settings.policy = POLICY_TABLE;
        read_table(table, reason);
    }
    return !is_given(reason);
}

uint64_t settings_hash(void) {
    /* The struct is static, so its padding is zero. */
    return hashed(table_hash(), &settings, sizeof settings);
}
