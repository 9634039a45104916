#include "compress/streams/links.h"

#include "compress/startup/settings.h"
#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

enum {
    /* One message in so many is marked. A prime does not fall in step with a program that sends its fields in turn. */
    MARK_EVERY_IF_SLOW = 7,
    MARK_EVERY_IF_FAST = 29,
    /* Every message is marked until so many marks are answered, but no more are left unanswered. */
    FIRST_MARKS = 6,
    MOST_OPEN_MARKS = 32,
};

/* Above 3 Gb/s not even lz4 wins back what it takes at both ends. */
static const double FASTEST_SLOW_BIT_PER_S = 3e9;
/* A peer this much faster than the table's idle link is reached some other way, as through shared memory. */
static const double OTHER_LINK_FACTOR = 2;
/* So much of a wait is the latency of a fast network, and our own polling. */
static const double LATENCY_S = 20e-6;
/* A shorter absence is the sender's way from one call to the next. */
static const double SHORTEST_ABSENCE_S = 100e-6;

/* A program that polls again within this time is still waiting. */
static const double LONGEST_PAUSE_S = 50e-6;
/* Two quartz clocks drift apart by less than this. */
static const double CLOCK_DRIFT = 2e-4;

struct mark {
    struct peer *peer;
    int tag;
    size_t bytes;
    bool is_awaited;
    /* The other messages that have shared the link with it are included. */
    struct sample sample;
    /* So much of the sample's time is known to have been a wait for this very message. */
    double certain_s;
};

/* The oldest comes first. */
static struct mark marks[MOST_OPEN_MARKS];
static int mark_count;
static double waiting_since_s;
/* The latest stretch of polling in which nothing arrived, and the poll that followed it. */
static double idle_from_s;
static double idle_until_s;
static double polled_at_s;
static bool any_peer_may_send_frames;

/* The peers that got a mark since this rank last let MPI make progress. */
static struct peer *left_waiting[MOST_OPEN_MARKS];
static int left_waiting_count;

bool links_mark_all;

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

double processor_s(void) {
    return seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

double wall_s(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

bool links_are_measured(void) {
    return settings.policy != POLICY_CODEC && !settings.bit_per_s;
}

bool is_slow(double s_per_byte) {
    if (settings.policy == POLICY_CODEC)
        return true;
    double ceiling_bit_per_s = FASTEST_SLOW_BIT_PER_S;
    if (settings.policy == POLICY_TABLE)
        ceiling_bit_per_s = OTHER_LINK_FACTOR * settings.table_bit_per_s;
    return s_per_byte * ceiling_bit_per_s >= 8;
}

bool link_is_slow(const struct peer *peer, double *s_per_byte, enum raw_cause *cause) {
    *s_per_byte = settings.bit_per_s ? 8 / settings.bit_per_s : 0;
    if (links_are_measured()) {
        *cause = RAW_UNKNOWN_LINK;
        if (!peer->link.is_measured)
            return false;
        *s_per_byte = peer->link.s_per_byte;
    }
    *cause = RAW_FAST_LINK;
    return is_slow(*s_per_byte);
}

bool expects_frames_from(int rank) {
    if (!links_are_measured())
        return true;
    if (rank == MPI_ANY_SOURCE)
        return any_peer_may_send_frames;
    return known_peer(rank) && known_peer(rank)->link.may_send_frames;
}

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
    if (left_waiting_count < MOST_OPEN_MARKS)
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

static void remove_mark(int index) {
    mark_count--;
    memmove(&marks[index], &marks[index + 1], (mark_count - index) * sizeof *marks);
}

/* The least delay is let grow as fast as the clocks could drift, so a mark never seems later than it was. */
void link_compare_clocks(struct peer *peer, double note_sent_at_s) {
    struct link_state *link = &peer->link;
    double now_s = wall_s();
    double delay_s = now_s - note_sent_at_s;
    if (link->compared_at_s)
        delay_s = MIN(delay_s, link->least_delay_s + CLOCK_DRIFT * (now_s - link->compared_at_s));
    link->least_delay_s = delay_s;
    link->compared_at_s = now_s;
}

void links_polling(bool is_new_call) {
    double now_s = wall_s();
    if (!polled_at_s || (is_new_call && now_s - polled_at_s > LONGEST_PAUSE_S)) {
        idle_from_s = now_s;
        polled_at_s = now_s;
    }
    idle_until_s = polled_at_s;
    polled_at_s = now_s;
}

void links_wait_is_over(void) {
    idle_until_s = idle_from_s;
    polled_at_s = 0;
}

/* A mark may queue behind other traffic, and arrive in one packet with its message. This counts only up to a poll that
 * did not find it, so it is never the receiver that was late. */
static double waited_for_mark_s(const struct peer *peer, double sent_at_s) {
    double due_at_s = sent_at_s + peer->link.least_delay_s;
    return MAX(idle_until_s - MAX(due_at_s, idle_from_s), 0);
}

void link_marked(struct peer *peer, int tag, size_t bytes, double sent_at_s) {
    if (mark_count == MOST_OPEN_MARKS)
        remove_mark(0);
    struct sample sample = {.seconds = waited_for_mark_s(peer, sent_at_s)};
    marks[mark_count++] =
        (struct mark){.peer = peer, .tag = tag, .bytes = bytes, .sample = sample, .certain_s = sample.seconds};
}

void link_sender_was_absent(struct peer *peer, double seconds) {
    for (int index = 0; index < mark_count; index++) {
        if (marks[index].peer == peer)
            marks[index].sample.seconds = MAX(marks[index].sample.seconds - seconds, 0);
    }
}

bool links_are_timing(void) {
    return mark_count > 0;
}

void links_waiting_for(int rank, int tag, size_t capacity) {
    bool may_be_marked = false;
    for (int index = 0; index < mark_count; index++) {
        struct mark *mark = &marks[index];
        bool rank_matches = rank == MPI_ANY_SOURCE || rank == mark->peer->rank;
        bool tag_matches = tag == MPI_ANY_TAG || tag == mark->tag;
        if (rank_matches && tag_matches && capacity >= mark->bytes) {
            mark->is_awaited = true;
            may_be_marked = true;
        }
    }
    if (may_be_marked && !waiting_since_s)
        waiting_since_s = processor_s();
}

void links_tick(void) {
    if (!waiting_since_s)
        return;
    double waited_s = processor_s() - waiting_since_s;
    waiting_since_s = 0;
    for (int index = 0; index < mark_count; index++) {
        if (marks[index].is_awaited)
            marks[index].sample.seconds += MAX(waited_s, 0);
        marks[index].is_awaited = false;
    }
}

/* The mean of the recent samples without the longest, which may be an accident. Negative if there are too few. */
static double estimate(const struct link_state *link) {
    unsigned count = MIN(link->sample_count, LINK_SAMPLES);
    if (count < 2)
        return -1;
    unsigned longest = 0;
    for (unsigned index = 0; index < count; index++) {
        if (link->samples[index].seconds > link->samples[longest].seconds)
            longest = index;
    }
    struct sample total = {0};
    for (unsigned index = 0; index < count; index++) {
        if (index != longest) {
            total.bytes += link->samples[index].bytes;
            total.seconds += link->samples[index].seconds;
        }
    }
    return total.seconds / total.bytes;
}

static void answer(struct mark mark) {
    struct link_state *link = &mark.peer->link;
    struct sample sample = {mark.sample.bytes + mark.bytes, MAX(mark.sample.seconds - LATENCY_S, 0)};
    link->samples[link->sample_count++ % LINK_SAMPLES] = sample;
    link->incoming_s_per_byte = estimate(link);
    if (is_slow(link->incoming_s_per_byte)) {
        link->may_send_frames = true;
        any_peer_may_send_frames = true;
    }
    note_send(mark.peer, (struct note){.kind = NOTE_SPEED, .seconds = link->incoming_s_per_byte});
}

static int mark_of(const struct peer *peer, int tag, size_t bytes) {
    for (int index = 0; index < mark_count; index++) {
        if (marks[index].peer == peer && marks[index].tag == tag && (marks[index].bytes == bytes || !bytes))
            return index;
    }
    return -1;
}

/* A mark names no communicator, so a wildcard on another one may have run up time for a message that was there. */
static void keep_wait_since(struct mark *mark, double since_s) {
    links_tick();
    mark->sample.seconds = MIN(mark->sample.seconds, mark->certain_s + wall_s() - since_s);
    mark->certain_s = mark->sample.seconds;
}

void link_probed(int rank, int tag, size_t bytes) {
    int index = mark_of(known_peer(rank), tag, bytes);
    if (index >= 0)
        keep_wait_since(&marks[index], idle_from_s);
}

void link_arrived(int rank, int tag, size_t bytes, double posted_at_s) {
    struct peer *peer = known_peer(rank);
    if (!mark_count || !peer)
        return;
    int own = mark_of(peer, tag, bytes);
    if (own >= 0) {
        keep_wait_since(&marks[own], posted_at_s);
        struct mark mark = marks[own];
        remove_mark(own);
        answer(mark);
    }
    /* What came through shared memory took nothing from the link of another peer. */
    for (int index = 0; index < mark_count; index++) {
        bool shared_the_link = marks[index].peer == peer || is_slow(peer->link.incoming_s_per_byte);
        if (shared_the_link && marks[index].sample.seconds > 0)
            marks[index].sample.bytes += bytes;
    }
}
