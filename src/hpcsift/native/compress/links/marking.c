/* The sender's part: which messages get a mark. */
#include "compress/links/links.h"

#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

#include <sys/param.h>

enum {
    /* One message in so many is marked. A prime does not fall in step with a program that sends its fields in turn. */
    MARK_EVERY_IF_SLOW = 7,
    MARK_EVERY_IF_FAST = 29,
    /* Every message is marked until so many marks are answered, but no more are left unanswered. */
    FIRST_MARKS = 6,
    MOST_LEFT_WAITING = 32,
};

/* A shorter absence is the sender's way from one call to the next. */
static const double SHORTEST_ABSENCE_S = 100e-6;

/* The peers that got a mark since this rank last let MPI make progress. */
static struct peer *left_waiting[MOST_LEFT_WAITING];
static int left_waiting_count;

bool links_mark_all;

/* A program that sends so much, which is the one that marks would slow, shows the link to be fast anyway. */
static bool traffic_shows_it_fast(const struct link_state *link) {
    if (!link->is_measured || is_slow(link->s_per_byte))
        return false;
    return !is_slow((wall_s() - link->marked_at_s) / link->bytes_since_mark);
}

static bool is_mark_due(struct link_state *link) {
    bool is_learning = link->answers < FIRST_MARKS || link->marks_in_a_row > 0;
    if (links_mark_all || (is_learning && link->unanswered < FIRST_MARKS))
        return true;
    if (--link->until_mark > 0)
        return false;
    if (!traffic_shows_it_fast(link))
        return true;
    /* Only the latest traffic counts, so that a link that becomes slow is noticed. */
    link->until_mark = MARK_EVERY_IF_FAST;
    link->marked_at_s = wall_s();
    link->bytes_since_mark = 0;
    return false;
}

void link_sending(struct peer *peer, int tag, size_t bytes) {
    struct link_state *link = &peer->link;
    link->bytes_since_mark += bytes;
    if (!links_are_measured() || !is_mark_due(link))
        return;
    if (!note_send(peer, (struct note){.kind = NOTE_MARK, .tag = tag, .bytes = bytes}))
        return;
    link->unanswered++;
    link->marks_in_a_row = MAX(link->marks_in_a_row - 1, 0);
    link->until_mark = is_slow(link->s_per_byte) ? MARK_EVERY_IF_SLOW : MARK_EVERY_IF_FAST;
    link->marked_at_s = wall_s();
    link->bytes_since_mark = 0;
    if (left_waiting_count < MOST_LEFT_WAITING)
        left_waiting[left_waiting_count++] = peer;
}

/* Many transports move a long message only while its sender is in MPI, and the receiver must not blame the link. */
void links_sender_is_back(void) {
    while (left_waiting_count) {
        struct peer *peer = left_waiting[--left_waiting_count];
        double absent_s = wall_s() - peer->link.marked_at_s;
        if (absent_s > SHORTEST_ABSENCE_S)
            note_send(peer, (struct note){.kind = NOTE_ABSENCE, .seconds = absent_s});
    }
}

void link_speed_reported(struct peer *peer, double s_per_byte) {
    struct link_state *link = &peer->link;
    link->answers++;
    link->unanswered = 0;
    if (s_per_byte < 0)
        return;
    /* Frames may be so short that nobody waits for them. Then the next raw messages must show the link again. */
    if (is_slow(link->s_per_byte) && s_per_byte < link->s_per_byte / 2)
        link->marks_in_a_row = LINK_SAMPLES;
    link->is_measured = true;
    link->s_per_byte = s_per_byte;
}
