/* A few chunks of each stream, drawn evenly from the whole run by reservoir sampling.
 *
 * The file is a row of slots, each a header and room for a chunk of its size class. A plain buffer goes to it by a
 * system call, which fails where reading the buffer would crash, as on a GPU.
 */
#include "messages/recorder.h"

#include "base/folder.h"
#include "base/table.h"

#include <stdlib.h>

/* A message is compressed in chunks of this size, so a sample is one such chunk. */
enum { CHUNK_BYTES = 128 * 1024 };
/* The samples of one stream on one rank. */
enum { SLOTS = 8 };
/* MPI packs only whole items of a derived type, so one that is larger than this is not sampled. */
enum { MAX_PACKED_BYTES = 32 << 20 };
/* Linux maps nothing below this address, so data there comes from a null pointer. */
enum { LOWEST_ADDRESS = 4096 };

struct slot {
    uint64_t message_bytes;
    uint32_t length;
    uint16_t site;
    uint8_t value_type;
    uint8_t size_class;
};

struct reservoir {
    uint32_t stream;
    uint64_t offered;
    unsigned filled;
    off_t offsets[SLOTS];
    struct link link;
};

static struct table reservoirs = TABLE(12);
static struct file file;
static size_t used_bytes;
static size_t max_bytes;

bool samples_open(size_t budget_bytes) {
    max_bytes = budget_bytes;
    return folder_open(&file, "samples");
}

/* Our own generator (splitmix64), since rand() would change the program's numbers. */
static uint64_t random_below(uint64_t bound) {
    static uint64_t seed;
    seed += 0x9E3779B97F4A7C15u;
    uint64_t bits = seed;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return (bits ^ bits >> 31) % bound;
}

/* Packs items of a type into new memory, or returns NULL.
 *
 * They are packed as one item of a type of our own, which reaches from a local variable to their address. For MPICH
 * refuses to pack from MPI_BOTTOM, and the program's type may not be committed. */
static char *packed_items(MPI_Aint address, int items, MPI_Datatype type) {
    MPI_Aint lower_bound;
    MPI_Aint extent;
    PMPI_Type_get_true_extent(type, &lower_bound, &extent);
    if ((uintptr_t)(address + lower_bound) < LOWEST_ADDRESS)
        return NULL;

    char anchor = 0;
    MPI_Aint distance = address - (MPI_Aint)&anchor;
    MPI_Datatype from_anchor;
    PMPI_Type_create_hindexed(1, &items, &distance, type, &from_anchor);
    PMPI_Type_commit(&from_anchor);
    int room;
    int position = 0;
    PMPI_Pack_size(1, from_anchor, MPI_COMM_SELF, &room);
    char *packed = malloc(room);
    if (packed && PMPI_Pack(&anchor, 1, from_anchor, packed, room, &position, MPI_COMM_SELF) != MPI_SUCCESS) {
        free(packed);
        packed = NULL;
    }
    PMPI_Type_free(&from_anchor);
    return packed;
}

/* Writes the bytes of the message from `start`, as they would travel. */
static bool write_payload(const struct message *message, uint64_t start, uint32_t length, off_t offset) {
    uint64_t item_bytes = message->bytes / message->count;
    MPI_Aint lower_bound;
    MPI_Aint extent;
    PMPI_Type_get_extent(message->type, &lower_bound, &extent);
    if (is_predefined(message->type) && (uint64_t)extent == item_bytes)
        return folder_write(&file, message->buffer + start, length, offset);
    if (item_bytes > MAX_PACKED_BYTES)
        return false;

    MPI_Aint first_item = start / item_bytes;
    MPI_Aint last_item = (start + length - 1) / item_bytes;
    MPI_Aint address = (MPI_Aint)message->buffer + first_item * extent;
    char *packed = packed_items(address, last_item - first_item + 1, message->type);
    bool written = packed && folder_write(&file, packed + start % item_bytes, length, offset);
    free(packed);
    return written;
}

static bool write_slot(const struct message *message, uint64_t chunk, off_t offset) {
    uint64_t start = chunk * CHUNK_BYTES;
    uint64_t rest = message->bytes - start;
    struct slot slot = {
        .message_bytes = message->bytes,
        .length = rest < CHUNK_BYTES ? rest : CHUNK_BYTES,
        .site = message->site,
        .value_type = message->value_type,
        .size_class = size_class(message->bytes),
    };
    if (!write_payload(message, start, slot.length, offset + sizeof slot))
        return false;
    return folder_write(&file, &slot, sizeof slot, offset);
}

static size_t slot_bytes(const struct message *message) {
    if (message->bytes >= CHUNK_BYTES)
        return sizeof(struct slot) + CHUNK_BYTES;
    return sizeof(struct slot) + ((size_t)1 << size_class(message->bytes));
}

static void offer_chunk(struct reservoir *reservoir, const struct message *message, uint64_t chunk) {
    /* Half of the file is kept for the first sample of streams that start late. */
    size_t allowed_bytes = reservoir->filled ? max_bytes / 2 : max_bytes;
    bool can_grow = reservoir->filled < SLOTS && used_bytes + slot_bytes(message) <= allowed_bytes;
    reservoir->offered++;
    uint64_t drawn = random_below(reservoir->offered);
    if (can_grow && drawn < SLOTS && write_slot(message, chunk, used_bytes)) {
        reservoir->offsets[reservoir->filled++] = used_bytes;
        used_bytes += slot_bytes(message);
    } else if (!can_grow && drawn < reservoir->filled) {
        write_slot(message, chunk, reservoir->offsets[drawn]);
    }
}

static struct reservoir *reservoir_of(uint32_t stream) {
    TABLE_CANDIDATES (struct reservoir, reservoir, &reservoirs, mixed(stream)) {
        if (reservoir->stream == stream)
            return reservoir;
    }
    if (used_bytes + sizeof(struct slot) >= max_bytes)
        return NULL;
    struct reservoir *reservoir = calloc(1, sizeof *reservoir);
    if (reservoir) {
        reservoir->stream = stream;
        table_add(&reservoirs, mixed(stream), &reservoir->link);
    }
    return reservoir;
}

void samples_offer(const struct message *message) {
    if (!message->bytes || file.failed)
        return;
    struct reservoir *reservoir = reservoir_of(stream_of(message));
    if (!reservoir)
        return;
    /* A long message offers one chunk from each of several equal stretches. */
    uint64_t chunks = (message->bytes - 1) / CHUNK_BYTES + 1;
    uint64_t stretches = chunks < SLOTS ? chunks : SLOTS;
    for (uint64_t stretch = 0; stretch < stretches; stretch++) {
        uint64_t first = chunks * stretch / stretches;
        uint64_t end = chunks * (stretch + 1) / stretches;
        offer_chunk(reservoir, message, first + random_below(end - first));
    }
}
