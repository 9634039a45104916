/* The lengths that a frame can have.
 *
 * A probe tells only a message's length. If that could be a frame's, the layer must receive the message to learn its
 * true length, and that would complete a synchronous send too early. So those go raw, and the sender reserves their
 * lengths for raw messages. Frames to a peer are numbered, so that the peer can tell when a reservation holds.
 */
#pragma once
#include "base/support.h"

enum { USED_LENGTH_BITS = 1024 };

struct length_state {
    /* Of the frames to the peer. A bit stands for many lengths. */
    uint64_t frames_sent;
    uint64_t used[USED_LENGTH_BITS / 64];
    bool sends_no_frames;
    /* Of the frames from the peer. All with a number below `complete_below` have been expanded. */
    uint64_t frames_expanded;
    uint64_t numbers_end;
    uint64_t complete_below;
};

struct peer;

bool is_frame_length(size_t bytes);
/* The shortest frame for this peer that holds so many bytes. The peer is NULL for a broadcast. */
size_t frame_length_for(const struct peer *peer, size_t bytes);

/* Returns the frame's number. */
uint64_t length_used(struct peer *peer, size_t bytes);
void length_reserve(struct peer *peer, size_t bytes);

void length_reserved_by(struct peer *peer, size_t bytes, uint64_t from_number);
void length_frame_expanded(struct peer *peer, uint64_t number);
/* Whether a message of this length that the peer has sent, and that is not yet received, is certainly raw. */
bool length_is_raw(const struct peer *peer, size_t bytes);
