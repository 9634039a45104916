/* A library that is preloaded into each rank, notes what the program sends, and passes every call on unchanged.
 *
 * It sends nothing itself, so a rank that lacks it cannot make the others wait. ranks.py mirrors the files' records.
 */
#ifndef RECORDER_H
#define RECORDER_H

#define _GNU_SOURCE
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* A message is compressed in chunks of this size, so a sample is one such chunk. */
#define CHUNK_BYTES (128 * 1024)
/* A process outside MPI_COMM_WORLD, or any peer once there is no room to tell them apart. */
#define UNKNOWN_PEER (-1)

/* table.c: a hash table from two words to one. Entries are never removed. */
struct table {
    struct entry *entries;
    size_t size, used;
};
/* Where the key's value is kept, which is 0 at first. NULL if it is new and `add` is false, or without memory. */
uintptr_t *table_at(struct table *table, uint64_t first, uint64_t second, bool add);

/* One message, as its sender describes it. */
struct message {
    const char *buffer;
    MPI_Count count;
    MPI_Datatype type;
    uint64_t bytes;
    int peer; /* in MPI_COMM_WORLD */
    uint16_t site;
    uint8_t value_type;
    bool unfilled; /* the program writes the buffer after the call, so there is nothing to sample */
};

/* The power of two that holds a size. */
static inline uint8_t size_class(uint64_t bytes) { return bytes < 2 ? 0 : 64 - __builtin_clzll(bytes - 1); }

/* journal.c: the rank's folder. Callers hold the lock, except for the clock and the counters. */
extern bool recording;
void journal_open(void);
void journal_close(void);
void journal_lock(void);
void journal_unlock(void);
void journal_message(const struct message *message, uint64_t time_ns);
void journal_line(const char *const fields[], int count);
void journal_one_sided(void);
void journal_lost(void);
uint64_t journal_clock(void);
void journal_leave(uint64_t entered_ns);

/* samples.c */
void samples_open(int descriptor, size_t budget);
void samples_offer(const struct message *message);

/* sites.c: the number of a call site, from 1. Takes the lock itself. */
uint16_t site_of(const char *function, void *caller);
/* python.c: the innermost line of the user's that is running. */
bool python_line(char *file, size_t room, int *line);

/* types.c */
void types_open(void);
uint8_t value_type_of(MPI_Datatype type);
bool is_predefined(MPI_Datatype type);

/* peers.c: what is known of a communicator. */
struct peers {
    int count; /* of the ranks that can be sent to */
    int self;  /* MPI_UNDEFINED in an intercommunicator */
    int degree;
    int *neighbours; /* in the topology, in the order of a send buffer */
    int world[];
};
void peers_open(void);
const struct peers *peers_of(MPI_Comm comm);

/* guard.c */
void refuse_a_second_mpi(void);

/* calls.c: a call in progress. A persistent one collects its messages, and each start of its request logs them. */
struct call {
    const char *function;
    void *caller;
    uint64_t entered_ns;
    const struct peers *peers;
    uint16_t site;
    bool persistent, unfilled;
    struct plan *plan;
};
void call_begin(struct call *call, const char *function, void *caller, MPI_Comm comm, bool persistent);
void call_send(struct call *call, const void *buffer, MPI_Count count, MPI_Datatype type, int rank);
void call_end(struct call *call, int code, const MPI_Request *request);
void requests_start(int count, const MPI_Request requests[], uint64_t time_ns);
void request_forget(MPI_Request request);

/* collectives.c: a collective as the messages that would carry its data straight to where they end up. */
struct numbers {
    const void *values; /* int, MPI_Count or MPI_Aint */
    size_t width;
};
/* A buffer with a part for each rank: of `count` items one after the other, unless there are `counts`. With `types`
 * the offsets are in bytes, and else in items. */
struct parts {
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
    struct numbers counts, offsets;
    const MPI_Datatype *types;
};
void broadcast(struct call *call, struct parts data, int root);
void scatter(struct call *call, struct parts data, int root);
void gather(struct call *call, struct parts data, int root);
void all_gather(struct call *call, struct parts data, struct parts received);
void all_to_all(struct call *call, struct parts data, struct parts received);
void to_neighbours(struct call *call, struct parts data, bool same_for_all);
void reduce_in_ring(struct call *call, struct parts data, const void *received, bool closed);
void reduce_and_scatter(struct call *call, struct parts data, const void *received);

#pragma GCC visibility pop
#endif
