/* A frame is a coded message as it travels: a header, the code, and zeros up to one of the lengths of lengths.h. */
#pragma once
#include "compress/calls/layer.h"

#include "compress/startup/settings.h"
#include "compress/streams/history.h"

enum { SHORTEST_FRAME = 208 };

struct header {
    uint8_t magic[MAGIC_BYTES];
    uint64_t number;
    /* The sender's rank in the world, or EVERYONE in a broadcast. */
    int32_t source;
    uint32_t frame_bytes;
    uint32_t code_bytes;
    uint32_t message_bytes;
    struct placing placing;
    /* Of all the above and the receiver. A copy of a frame that a program sends on in unused memory fails this. */
    uint32_t check;
};

enum { EVERYONE = -1 };

/* It has no bytes if the message goes raw. */
struct frame {
    char *bytes;
    size_t size;
};

/* Codes a message if that pays on a link that takes so long for a byte, and else says why not. The peer is NULL for a
 * broadcast. The frame is shorter than the message. */
struct frame frame_make(struct peer *peer, struct values message, enum value_kind kind, double link_s_per_byte,
                        enum raw_cause *cause);
void frame_release(struct frame *frame);

/* Whether these are the first bytes of a frame for this rank. */
bool is_header(const struct header *header);
/* Writes the header's message_bytes. Call it once for each frame. It ends the job if the frame is damaged. */
void frame_expand(const void *frame, void *message);
