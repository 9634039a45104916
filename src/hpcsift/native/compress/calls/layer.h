/* The layer, as its start and end see it.
 *
 * For each call that front/ hands over, the layer exports hpcsift_Name with the parameters of MPI_Name. They may be
 * called from layer_open until layer_close, by one thread at a time, and also from a callback inside another of them.
 */
#pragma once
#include "base/support.h"

#include <mpi.h>

/* MPI's own function. The layer must call every wrapped function this way, or it would call itself. */
#define REAL(Name) NEXT(PMPI_##Name)

enum { MAGIC_BYTES = 16 };

/* All ranks call both. `world` has the ranks of MPI_COMM_WORLD and returns errors, and nothing else sends on it in
 * between. `magic` is random, and the same on all ranks. */
void layer_open(MPI_Comm world, const uint8_t magic[MAGIC_BYTES]);
void layer_close(void);

/* Must follow each call that is not handed over, and from which the program could learn that a message has arrived. It
 * expands what has arrived for requests that the program has freed. */
EXPORTED void hpcsift_synchronised(void);

/* From now on this rank sends raw. What it receives is still expanded. */
EXPORTED void hpcsift_session_started(void);

/* The program is about to make a request that may advance only while it is tested. */
EXPORTED void hpcsift_polled_request_started(void);

/* Why a message of the least size or more went raw. */
enum raw_cause {
    RAW_FAST_LINK,    /* The link is too fast for any codec. */
    RAW_UNKNOWN_LINK, /* Its speed had not been measured yet. */
    RAW_NO_GAIN,      /* The data does not shrink enough for this link, or the table or the user says so. */
    RAW_TYPE,         /* A derived type with gaps or mixed parts, MPI_PACKED, long double or bool. */
    RAW_DEVICE,       /* The buffer is not in the host's memory. */
    RAW_SYNCHRONOUS,  /* A synchronous send. */
    RAW_MEMORY,       /* The message, or all those under way, would take too much memory. */
    RAW_FOREIGN,      /* The peer is of another job, or the program has started an MPI session. */
    RAW_CAUSE_COUNT,
};

/* What this rank has sent to others, point to point and in the collectives that the layer knows. */
struct tally {
    uint64_t messages;
    uint64_t bytes;
    /* Those bytes as they were sent, with the layer's own notes. */
    uint64_t sent_bytes;
    uint64_t coded_messages;
    /* The size of those before coding. */
    uint64_t coded_bytes;
    uint64_t raw_bytes[RAW_CAUSE_COUNT];
    uint64_t peak_memory_bytes;
};
extern struct tally tally;
