/* A random but correct MPI program, which checks all that it receives. main.c says how to run it. */
#pragma once
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof(array)[0]))
#define HAS_ISENDRECV (MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5)
#define HAS_STATUS_LISTS (MPI_VERSION * 10 + MPI_SUBVERSION >= 41)

/* A case that an MPI gets wrong by itself is left out for it. */
#ifdef MPICH
enum { MPICH_RELEASE = MPICH_NUMVERSION / 10000000, OPEN_MPI_RELEASE = 0 };
#else
enum { MPICH_RELEASE = 0, OPEN_MPI_RELEASE = OMPI_MAJOR_VERSION };
#endif
#define IS_MPICH (MPICH_RELEASE > 0)
#define IS_OPEN_MPI (OPEN_MPI_RELEASE > 0)
/* Over libfabric's TCP, MPICH 5 hangs or crashes after matched probes, in truncations, and on a partly filled struct.
 */
#ifndef ON_LIBFABRIC
#define ON_LIBFABRIC false
#endif

/* Calls MPI_Name, or else its form for large counts. */
#if MPI_VERSION >= 4
#define EITHER(Name, ...) (one_in(&whim, 3) ? MPI_##Name##_c(__VA_ARGS__) : MPI_##Name(__VA_ARGS__))
#else
#define EITHER(Name, ...) MPI_##Name(__VA_ARGS__)
#endif

/* main.c */

enum { MOST_RANKS = 4 };
extern int world_rank;
extern int world_size;
/* A sum over all that was received, so the order of arrival does not matter. */
extern uint64_t digest;

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
void fail(const char *file, int line, const char *condition);

/* dice.c */

struct dice {
    uint64_t state;
};
/* All ranks throw `common` alike, and so agree on who sends what. Each throws `own` at fixed points of its run. How
 * often `whim` is thrown depends on timing, so nothing that enters the digest may depend on it. */
extern struct dice common, own, whim;

uint64_t mix(uint64_t first, uint64_t second);
int below(struct dice *dice, int limit);
bool one_in(struct dice *dice, int cases);

/* contents.c */

enum number { INTEGER, REAL, TRUTH };

/* A predefined type. A pair, as for MPI_MAXLOC, may have padding after its bytes. */
struct element {
    MPI_Datatype type;
    int bytes;
    int extent;
    enum number number;
    int number_bytes;
    bool is_pair;
};

enum pattern { DRIFTING, RAMP, CONSTANT, REPEATED, SPARSE, NOISE, PATTERN_COUNT };

/* The values of a message, which any rank can compute: those of a field at a step in time. */
struct content {
    struct element element;
    int count;
    enum pattern pattern;
    int field;
    int step;
};

/* A seed sends a few fields again and again, so that earlier messages predict later ones. */
void choose_fields(void);
struct content next_content(void);
struct content next_short_content(void);
void write_element(const struct content *content, int index, unsigned char *place);

/* buffers.c */

enum layout { PLAIN, PACKED, DUPLICATE, CONTIGUOUS, SHIFTED, ABSOLUTE, SWAPPED, STRIDED, WITH_TAIL, LAYOUT_COUNT };

/* Room for `capacity` elements between guard bytes, and an image of what all of that should hold. */
struct buffer {
    void *address;
    int count;
    MPI_Datatype type;

    struct element element;
    enum layout layout;
    int capacity;
    /* The elements in one item of `type`, and the bytes from one item to the next. */
    int unit;
    size_t item_extent;
    size_t guard_bytes;
    size_t bytes;
    unsigned char *memory;
    unsigned char *image;
};
#define ARGUMENTS(buffer) (buffer)->address, (buffer)->count, (buffer)->type

/* Chooses a layout up to `last`. `divisor` divides `capacity`, and will be a whole number of items. If it
 * is 1, an item is one element. */
void open_buffer(struct buffer *buffer, struct element element, int capacity, int divisor, enum layout last);
void close_buffer(struct buffer *buffer);
void free_type(struct buffer *buffer);
int items_for(const struct buffer *buffer, int elements);
void put(struct buffer *buffer, int first, const struct content *content);
void expect(struct buffer *buffer, int first, const struct content *content);
void expect_anything(struct buffer *buffer);
void check(const struct buffer *buffer);
void add_to_digest(const struct buffer *buffer);
void overwrite(struct buffer *buffer);

/* communicators.c */

/* The world in one or more groups. The arrays are indexed by world rank. */
struct communicator {
    MPI_Comm comm;
    bool is_inter;
    int group[MOST_RANKS];
    int rank[MOST_RANKS];
};

void open_communicator(struct communicator *communicator);
void close_communicator(struct communicator *communicator);
bool are_peers(const struct communicator *communicator, int first, int second);
int choose_peer(const struct communicator *communicator, int rank);

/* operations.c */

enum outcome { SENT, RECEIVED, TRUNCATED, CANCELLED };

/* One side of a message, and how it must end. */
struct operation {
    struct buffer buffer;
    MPI_Request request;
    enum outcome outcome;
    int source;
    int tag;
    int count;
    bool has_no_status;
    bool is_persistent;
    bool is_active;
    bool was_checked;
    /* From this time of an exchange on, waiting for it cannot block for good. */
    int safe_from;
};

/* Whether errors go to handle_error. */
extern bool has_own_handler;

void open_send(struct operation *send, const struct content *content);
void open_receive(struct operation *receive, const struct content *content, int capacity);
void close_operation(struct operation *operation);
void begin_send(struct operation *send, const struct content *content);
void begin_receive(struct operation *receive, const struct content *content, int source, int tag);
int class_of(int code);
void handle_error(MPI_Comm *comm, int *code, ...);
int handled(int code);
void check_envelope(const struct operation *receive, const MPI_Status *status);
void check_result(struct operation *operation, const MPI_Status *status);
void finish(struct operation *operation, const MPI_Status *status, int code);

/* completing.c */

/* Completes `awaited` by some form of Wait or Test, in a list with some of `all`, which may complete too. */
void complete(struct operation *awaited, struct operation *all, int count, int now);
void complete_all(struct operation *all, int count);

/* sending.c and receiving.c */

struct envelope {
    int peer;
    int tag;
    MPI_Comm comm;
};

/* MPICH takes a persistent request for MPI_PROC_NULL to be inactive even when it has been started. */
static inline bool can_persist(struct envelope envelope) {
    return !IS_MPICH || envelope.peer != MPI_PROC_NULL;
}

/* What the schedule lets a call do. */
struct freedom {
    bool may_block;
    bool may_be_ready;
    bool may_be_freed;
};

void send_somehow(struct operation *send, struct envelope to, struct freedom freedom);
void receive_somehow(struct operation *receive, struct envelope from, bool may_block);
void probe_somehow(struct envelope from, MPI_Status *status);
MPI_Message match_somehow(struct envelope from, MPI_Status *status);
void receive_matched(struct operation *receive, MPI_Message message);

/* The rounds, in each of which all ranks take part. */

void exchange(void);
void long_exchange(void);
void truncating_exchange(void);
void race(void);
void shift(void);
void free_receives(void);
void collectives(void);
