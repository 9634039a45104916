/* Open addressing. The C library's hsearch takes only strings, and cannot grow. */
#include "recorder.h"

#include <stdlib.h>

struct entry {
    uint64_t first, second;
    uintptr_t value;
    bool taken;
};

static struct entry *place(const struct table *table, uint64_t first, uint64_t second) {
    const uint64_t golden = 0x9E3779B97F4A7C15u;
    uint64_t mixed = first * golden;
    for (size_t at = ((mixed ^ mixed >> 32 ^ second) * golden) >> 32;; at++) {
        struct entry *entry = &table->entries[at & (table->size - 1)];
        if (!entry->taken || (entry->first == first && entry->second == second)) return entry;
    }
}

static bool grow(struct table *table) {
    struct table larger = {NULL, table->size ? 2 * table->size : 64, table->used};
    if (!(larger.entries = calloc(larger.size, sizeof(struct entry)))) return false;
    for (size_t at = 0; at < table->size; at++) {
        struct entry *entry = &table->entries[at];
        if (entry->taken) *place(&larger, entry->first, entry->second) = *entry;
    }
    free(table->entries);
    *table = larger;
    return true;
}

uintptr_t *table_at(struct table *table, uint64_t first, uint64_t second, bool add) {
    struct entry *entry = table->size ? place(table, first, second) : NULL;
    if (entry && entry->taken) return &entry->value;
    if (!add || (4 * table->used >= 3 * table->size && !grow(table))) return NULL;
    entry = place(table, first, second);
    *entry = (struct entry){first, second, 0, true};
    table->used++;
    return &entry->value;
}
