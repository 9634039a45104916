/* How the front starts the layer. This header needs no mpi.h. */
#pragma once
#include "compress/startup/report.h"

enum { NO_OBJECTOR = -1 };

/* The steps are called in their order here, but that `progress` is for the wait before `agree`. */
struct layer {
    int rank;
    int ranks;
    bool is_spawned;
    /* Reads the settings, loads the codecs, and gives a reason if this rank cannot turn the layer on. */
    void (*prepare)(struct reason *reason);
    /* Lets MPI finish what other ranks may still need in order to leave MPI_Init. */
    void (*progress)(void);
    /* All ranks call this, each with its reason if it has one. Returns the lowest rank that has or finds one. */
    int (*agree)(struct reason *reason);
    /* All ranks call this if none has objected. `turn_off` is called when the layer takes no more calls. */
    void (*open)(void (*turn_off)(void));
};

/* MPI must be running. Returns NULL if `version` is not the layer's own. */
EXPORTED const struct layer *hpcsift_attach(const char *version);

/* The 64-bit FNV-1a hash, continued over some more bytes. */
#define HASH_START UINT64_C(0xcbf29ce484222325)
static inline uint64_t hashed(uint64_t hash, const void *bytes, size_t size) {
    for (size_t index = 0; index < size; index++)
        hash = (hash ^ ((const uint8_t *)bytes)[index]) * UINT64_C(0x100000001b3);
    return hash;
}
