/* A few chunks of each stream (call site, type and size class), drawn evenly from the whole run by reservoir sampling.
 *
 * The file is a row of slots, each a header and room for a chunk of its size class. Payloads go to it by pwrite, which
 * fails where reading them would crash, as with a buffer on a GPU.
 */
#include "recorder.h"

#include <stdlib.h>
#include <unistd.h>

#define SLOTS 8
/* MPI packs only whole items of a derived type, so one that is larger than this is not sampled. */
#define MOST_PACKED_BYTES (32 << 20)

struct slot {
    uint64_t message_bytes;
    uint32_t length;
    uint16_t site;
    uint8_t value_type, size_class;
};

struct reservoir {
    uint64_t offered;
    int filled;
    off_t offsets[SLOTS];
};

static struct table reservoirs;
static int file;
static size_t used, limit;

void samples_open(int descriptor, size_t budget) {
    file = descriptor;
    limit = budget;
}

/* Our own generator (splitmix64), since rand() would change the program's numbers. */
static uint64_t random_below(uint64_t bound) {
    static uint64_t seed;
    uint64_t mixed = seed += 0x9E3779B97F4A7C15u;
    mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9u;
    mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBu;
    return (mixed ^ mixed >> 31) % bound;
}

/* The bytes of the message from `start`, as they would travel. */
static bool write_payload(const struct message *message, uint64_t start, uint32_t length, off_t offset) {
    MPI_Aint lower, extent;
    uint64_t item = message->bytes / message->count;
    PMPI_Type_get_extent(message->type, &lower, &extent);
    if (is_predefined(message->type) && (uint64_t)extent == item)
        return pwrite(file, message->buffer + start, length, offset) == (ssize_t)length;
    if (item > MOST_PACKED_BYTES) return false;
    uint64_t first = start / item;
    int items = (start + length - 1) / item - first + 1, room, position = 0;
    PMPI_Pack_size(items, message->type, MPI_COMM_SELF, &room);
    char *packed = malloc(room);
    const char *from = message->buffer + (MPI_Aint)first * extent;
    bool written = packed && PMPI_Pack(from, items, message->type, packed, room, &position, MPI_COMM_SELF) == 0 &&
                   pwrite(file, packed + start % item, length, offset) == (ssize_t)length;
    free(packed);
    return written;
}

static bool write_slot(const struct message *message, uint64_t chunk, off_t offset) {
    uint64_t start = chunk * CHUNK_BYTES, rest = message->bytes - start;
    struct slot slot = {message->bytes, rest < CHUNK_BYTES ? rest : CHUNK_BYTES, message->site, message->value_type,
                        size_class(message->bytes)};
    return write_payload(message, start, slot.length, offset + sizeof slot) &&
           pwrite(file, &slot, sizeof slot, offset) == (ssize_t)sizeof slot;
}

static void offer_chunk(struct reservoir *reservoir, const struct message *message, uint64_t chunk) {
    size_t longest = message->bytes < CHUNK_BYTES ? 1u << size_class(message->bytes) : CHUNK_BYTES;
    size_t bytes = sizeof(struct slot) + longest;
    /* Half of the file is kept for the first sample of streams that start late. */
    bool room = reservoir->filled < SLOTS && used + bytes <= (reservoir->filled ? limit / 2 : limit);
    uint64_t drawn = random_below(++reservoir->offered);
    if (!room) {
        if (drawn < (uint64_t)reservoir->filled) write_slot(message, chunk, reservoir->offsets[drawn]);
    } else if (drawn < SLOTS && write_slot(message, chunk, used)) {
        reservoir->offsets[reservoir->filled++] = used;
        used += bytes;
    }
}

void samples_offer(const struct message *message) {
    if (!message->bytes || message->unfilled) return;
    uint64_t kind = message->value_type << 8 | size_class(message->bytes);
    uintptr_t *known = table_at(&reservoirs, message->site, kind, used + sizeof(struct slot) < limit);
    if (!known || (!*known && !(*known = (uintptr_t)calloc(1, sizeof(struct reservoir))))) return;
    /* A long message offers one chunk from each of several equal stretches. */
    uint64_t chunks = (message->bytes - 1) / CHUNK_BYTES + 1, stretches = chunks < SLOTS ? chunks : SLOTS;
    for (uint64_t stretch = 0; stretch < stretches; stretch++) {
        uint64_t low = chunks * stretch / stretches, high = chunks * (stretch + 1) / stretches;
        offer_chunk((struct reservoir *)*known, message, low + random_below(high - low));
    }
}
