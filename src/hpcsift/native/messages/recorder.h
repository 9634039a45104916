/* The message recorder. It is preloaded into each rank, notes what the program sends, and passes every call on.
 *
 * It sends nothing itself, so a rank that lacks it cannot make the others wait. A call goes this way:
 *
 *     wrappers.c -> call.c -> patterns.c -> call.c, once for each message -> rank.c and samples.c
 *
 * compress/record/ranks.py reads the files. Our own MPI calls use the PMPI_ names, which no other tool sees.
 */
#pragma once
#include "base/support.h"

#include <mpi.h>

/* A process outside MPI_COMM_WORLD, or any peer once there is no room to tell them apart. */
enum { UNKNOWN_PEER = -1 };

/* One message, as its sender describes it. */
struct message {
    const char *buffer;
    MPI_Count count;
    MPI_Datatype type;
    uint64_t bytes;
    int peer; /* In MPI_COMM_WORLD. */
    uint16_t site;
    uint8_t value_type;
};

/* The least power of two that holds a size. */
static inline uint8_t size_class(uint64_t bytes) {
    if (bytes < 2)
        return 0;
    return 64 - __builtin_clzll(bytes - 1);
}

/* A stream is the messages of one call site, value type and size class. */
static inline uint32_t stream_of(const struct message *message) {
    return (uint32_t)message->site << 16 | message->value_type << 8 | size_class(message->bytes);
}

/* The time since MPI_Init, and how much of it the rank has spent in MPI. */
struct moment {
    uint64_t elapsed_ns;
    uint64_t in_mpi_ns;
};

/* rank.c: the rank's folder, clock and counts. */
extern bool recording;
void rank_open(void);
void rank_close(void);
struct moment rank_now(void);
void rank_left_mpi(struct moment entered);
void rank_count_one_sided(void);
void rank_count_lost(void);
/* One lock guards all that the recorder keeps. The functions that need it say so. */
void rank_lock(void);
void rank_unlock(void);
/* Needs the lock. */
void rank_count_message(const struct message *message, struct moment sent);

/* core_wait.c. The times are since core_wait_open. */
void core_wait_open(void);
void core_wait_note(uint64_t elapsed_ns);
void core_wait_note_if_due(uint64_t elapsed_ns);

/* samples.c */
bool samples_open(size_t budget_bytes);
/* Needs the lock. */
void samples_offer(const struct message *message);

/* site_numbers.c */
bool sites_open(void);
/* The number, from 1, of the place in the program that is calling `function`. */
uint16_t site_number(const char *function, uintptr_t caller);

/* python.c: the innermost line of the user's that is running. Never call it with the lock. */
bool python_line(char *file, size_t room, int *line);

/* types.c */
void types_open(void);
bool is_predefined(MPI_Datatype type);
/* Needs the lock. */
uint8_t value_type_of(MPI_Datatype type);

/* peers.c: what is known of a communicator. */
struct peers {
    int count;       /* Of the ranks that can be sent to. */
    int self;        /* MPI_UNDEFINED in an intercommunicator. */
    int degree;      /* The number of neighbours in the topology. */
    int *neighbours; /* In the order of a send buffer. */
    int world[];     /* Each rank's number in MPI_COMM_WORLD. */
};
void peers_open(void);
/* NULL if there is no memory. */
const struct peers *peers_of(MPI_Comm comm);

/* An array of int, MPI_Count or MPI_Aint. */
struct numbers {
    const void *values;
    size_t width;
};

/* A buffer with a part for each rank. The parts have `count` items and lie one after the other, unless there are
 * `counts` and `offsets`. With `types` the offsets are in bytes, and else in items. */
struct parts {
    const void *buffer;
    MPI_Count count;
    MPI_Datatype type;
    struct numbers counts;
    struct numbers offsets;
    const MPI_Datatype *types;
};

enum action { WAITS, SENDS, STARTS_REQUESTS, FREES_REQUEST, ACCESSES_WINDOW };

/* call.c: a call in progress. Its wrapper fills in the first part from the arguments, and follows no pointer. */
struct call {
    const char *function;
    uintptr_t caller;
    bool by_pmpi_name;
    enum action action;
    void (*pattern)(struct call *call); /* From patterns.c, if the call sends. */
    MPI_Comm comm;
    int rank; /* The destination, or the root. */
    struct parts sent;
    struct parts received;
    bool replaces;   /* The call receives into its send buffer, though that is not MPI_IN_PLACE. */
    bool persistent; /* The call only makes a request, which sends each time that it is started. */
    bool unfilled;   /* The program fills the buffer after the start, so there is nothing to sample. */
    int request_count;
    const MPI_Request *requests;

    struct moment entered;
    bool returned; /* MPI has accepted the call. */
    const struct peers *peers;
    uint16_t site;
    struct planned *plan;
};
/* True while this thread is in a wrapper. */
extern PER_THREAD bool inside_wrapper;
/* Returns false for a call that is not the program's own. Such a call is only passed on, and needs no call_end. */
bool call_begin(struct call *call);
void call_end(struct call *call, int code);
/* For the patterns: the call sends these items to a rank of its communicator. */
void call_send(struct call *call, const void *buffer, MPI_Count count, MPI_Datatype type, int rank);

/* patterns.c: the messages that a call stands for. */
void send_to_one(struct call *call);
void broadcast(struct call *call);
void scatter(struct call *call);
void gather(struct call *call);
void all_gather(struct call *call);
void all_to_all(struct call *call);
void same_to_neighbours(struct call *call);
void parts_to_neighbours(struct call *call);
void all_reduce(struct call *call);
void scan(struct call *call);
void reduce_and_scatter(struct call *call);

/* persistent.c: a plan is the list of the messages that a persistent request sends. All of these need the lock. */
struct planned {
    struct planned *next;
    struct message message;
    bool unfilled;
    bool owns_type;
};
void plan_add(struct planned **plan, const struct message *message, bool unfilled);
void plan_keep(MPI_Request request, struct planned *plan);
const struct planned *plan_of(MPI_Request request);
void plan_forget(MPI_Request request);
