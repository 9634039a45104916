/* The speed of the link to each peer, measured on the program's own messages.
 *
 * Now and then a sender puts a mark, which is a note, just before a message. The receiver adds up how long it waited in
 * MPI while the mark was held up on the link, and then until the message was there. So a late sender does not lengthen
 * the time. What arrives while the receiver computes counts as instant, since a shorter message would have gained
 * nothing there. The receiver answers with its estimate, and only after a slow one does it have to expect frames.
 */
#pragma once
#include "compress/calls/layer.h"

enum { LINK_SAMPLES = 8 };

struct sample {
    double bytes;
    /* The wait in processor time, which leaves out the time without a core. */
    double seconds;
    /* By the clock, up to the last poll that did not find the message. */
    double wall_s;
};

struct link_state {
    /* Towards the peer. */
    bool is_measured;
    double s_per_byte;
    unsigned answers;
    unsigned unanswered;
    int until_mark;
    int marks_in_a_row;
    double marked_at_s;
    size_t bytes_since_mark;
    /* From the peer. A note that nothing holds up arrives this much later by our clock than it left by theirs. */
    double least_delay_s;
    double compared_at_s;
    struct sample samples[LINK_SAMPLES];
    unsigned sample_count;
    double incoming_s_per_byte;
    bool may_send_frames;
};

struct peer;

/* The processor time of this thread. */
double processor_s(void);
double wall_s(void);

/* False if the user has stated the speed, or a codec. */
bool links_are_measured(void);
/* Whether a codec could gain on a link that takes so long for a byte. */
bool is_slow(double s_per_byte);
/* The time of a byte to this peer, and whether a codec could gain. If not, it says why. The peer may be NULL where the
 * links are not measured. */
bool link_is_slow(const struct peer *peer, double *s_per_byte, enum raw_cause *cause);
/* The time of a byte from the peer, by the recent samples. Negative if there are too few. */
double link_estimate(const struct link_state *link);
/* Whether that rank could have sent a frame. With MPI_ANY_SOURCE, whether any could. */
bool expects_frames_from(int rank);

/* The sender's part. Call the first just before a message of the least size or more, or its frame, is sent. */
void link_sending(struct peer *peer, int tag, size_t bytes);
/* While this is set, every such message is marked. */
extern bool links_mark_all;
/* Call it on entering a call that lets MPI make progress. */
void links_sender_is_back(void);
void link_speed_reported(struct peer *peer, double s_per_byte);

/* The receiver's part. */
void link_compare_clocks(struct peer *peer, double note_sent_at_s);
void link_marked(struct peer *peer, int tag, size_t bytes, double sent_at_s);
void link_sender_was_absent(struct peer *peer, double seconds);
/* Call it before each poll for a message, and the second when one has arrived. */
void links_polling(bool is_new_call);
void links_wait_is_over(void);
bool links_are_timing(void);
/* This rank is now waiting for such a message. Rank and tag may be wildcards. The time until the next links_tick
 * counts for the marks that it may match. */
void links_waiting_for(int rank, int tag, size_t capacity);
void links_tick(void);
void link_probed(int rank, int tag, size_t bytes);
/* `bytes` is 0 if MPI does not tell. `posted_at_s` may be 0 for a receive that is older than every mark. */
void link_arrived(int rank, int tag, size_t bytes, double posted_at_s);
