/* The layer's memory. Each use has a fixed share of the limit, so that none can starve another. */
#pragma once
#include "base/support.h"

enum pool {
    POOL_OUTGOING,         /* Frames that are being sent. */
    POOL_INCOMING,         /* A frame that is being expanded, and its message. */
    POOL_SENT_HISTORY,     /* The earlier messages to each peer. */
    POOL_RECEIVED_HISTORY, /* The earlier messages from each peer. */
    POOL_PEERS,            /* What else is known of each peer. */
    POOL_COUNT,
};

size_t pool_limit(enum pool pool);
size_t pool_left(enum pool pool);

/* No longer message is coded, and no longer frame is made, so that the receiver's pool holds both. */
size_t longest_message(void);
size_t longest_frame(void);
/* So many bytes of frames from one peer may wait in MPI's own queue. */
size_t longest_backlog(void);

/* As realloc. If the pool or the system has too little, it returns NULL and leaves the block as it is. */
void *pool_resize(enum pool pool, void *block, size_t old_size, size_t new_size);
/* A zeroed block, or NULL. */
void *pool_take_zeroed(enum pool pool, size_t size);
/* For what a message that has arrived needs. It ignores the limit, and ends the job if the system has too little. */
void *pool_demand(enum pool pool, size_t size);
void pool_return(enum pool pool, void *block, size_t size);

/* A zeroed record for one of the program's own requests or communicators, to be given back with free. */
void *new_record(size_t size);

/* For where going on would hand the program wrong data. */
__attribute__((noreturn)) void end_job(const char *cause);
