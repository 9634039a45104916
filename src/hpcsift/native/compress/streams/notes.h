/* The short messages that the layers of two ranks send each other, apart from the program's.
 *
 * No rank ever waits for a note. One that is late or never sent costs speed, and cannot change any data.
 */
#pragma once
#include "base/support.h"

enum note_kind {
    NOTE_NONE,
    NOTE_MARK,    /* A message with `tag` and `bytes` follows at once. */
    NOTE_ABSENCE, /* After a marked message, its sender was outside MPI for `seconds`. */
    NOTE_SPEED,   /* The answer to a mark: a byte takes `seconds`, which is negative if that is not known yet. */
    NOTE_RECEIPT, /* The slots that have arrived are in `word`, `bytes` of history are kept, and `taken_bytes` of frames
                     were expanded. */
    NOTE_RESERVATION, /* No frame from number `word` on is `bytes` long. With 0 bytes, there are no more frames. */
};

struct note {
    int32_t kind;
    int32_t tag;
    uint64_t bytes;
    uint64_t word;
    uint64_t taken_bytes;
    double seconds;
    /* By the sender's clock. note_send sets it. */
    double sent_at_s;
};

struct peer;

void notes_open(void);
/* All ranks call this. */
void notes_close(void);

/* Returns false if too many notes are still under way. */
bool note_send(struct peer *peer, struct note note);

/* Acts on the notes that have arrived. This lets MPI make progress, which may take a system call. */
void notes_read(void);
/* The same, for those that MPI has delivered during other calls. It costs next to nothing if there is none. */
void notes_glance(void);
