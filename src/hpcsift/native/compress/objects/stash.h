/* Messages that a probe has taken from MPI, and that the program has yet to receive.
 *
 * A probe must tell a message's true length, which for a frame is in its header. So a message that has a frame's length
 * is opened: the layer receives it. To keep the order, the earlier messages of its source are matched too, but not
 * received, so that their sends stay incomplete. Every receive looks here first.
 */
#pragma once
#include "compress/objects/arrivals.h"

#include "compress/objects/communicators.h"

enum held_state { HELD_MATCHED, HELD_OPENING, HELD_OPEN };

struct held {
    struct communicator *communicator;
    enum held_state state;
    /* As the program is to see it, unless it is a frame that is not open yet. */
    MPI_Status status;
    /* MPI's handle while it is only matched. Once it is open and given to the program, that of an empty message. */
    MPI_Message message;
    MPI_Request opening;
    struct block content;
    bool is_frame;
    TAILQ_ENTRY(held) in_order;
};

/* The oldest that a receive would match, or NULL. */
struct held *stash_find(MPI_Comm comm, int source, int tag);
struct held *stash_find_in(struct communicator *communicator, int source, int tag);
/* Matches the source's next message with this tag, which may be a wildcard. NULL if there is none yet. */
struct held *stash_take(struct communicator *communicator, int source, int tag);
void stash_remove(struct held *held);

/* Removes it, and gives the handle by which the program will receive it. */
MPI_Message stash_hand_out(struct held *held);
/* Takes back the one with this handle, or gives NULL. */
struct held *stash_take_back(MPI_Message message);

/* Starts to receive it if need be, and returns whether it is open. With `waits` it always is. */
bool held_open(struct held *held, bool waits);
/* Writes the message into the buffer, which for one that is not open waits for it, and releases `held`. */
struct outcome held_deliver(struct held *held, struct buffer buffer);
void held_release(struct held *held);
