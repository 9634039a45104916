/* The receiver's part: how long it waits for each marked message. */
#include "compress/links/links.h"

#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

#include <string.h>
#include <sys/param.h>

enum { MOST_OPEN_MARKS = 32 };

/* So much of a wait is the latency of a fast network, and our own polling. */
static const double LATENCY_S = 20e-6;

/* A program that polls again within this time is still waiting. */
static const double LONGEST_PAUSE_S = 50e-6;
/* The message of an older mark was received unseen, and polling for it would only cost time. */
static const double ABANDONED_AFTER_S = 30;
/* Two quartz clocks drift apart by less than this. */
static const double CLOCK_DRIFT = 2e-4;

struct mark {
    struct peer *peer;
    int tag;
    size_t bytes;
    double read_at_s;
    bool is_awaited;
    /* The other messages that have shared the link with it are included. */
    struct sample sample;
    /* So much of the sample's time is known to have been a wait for this very message. */
    double certain_s;
    /* By the clock, since the poll before the latest. */
    double unconfirmed_s;
};

/* The oldest comes first. */
static struct mark marks[MOST_OPEN_MARKS];
static int mark_count;
static double waiting_since_s;
static double waiting_since_wall_s;
/* The latest stretch of polling in which nothing arrived, and the poll that followed it. */
static double idle_from_s;
static double idle_until_s;
static double polled_at_s;
static bool any_peer_may_send_frames;

bool expects_frames_from(int rank) {
    if (!links_are_measured())
        return true;
    if (rank == MPI_ANY_SOURCE)
        return any_peer_may_send_frames;
    return known_peer(rank) && known_peer(rank)->link.may_send_frames;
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
    if (mark_count && now_s - marks[0].read_at_s > ABANDONED_AFTER_S)
        remove_mark(0);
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
    double waited_s = waited_for_mark_s(peer, sent_at_s);
    struct sample sample = {.seconds = waited_s, .wall_s = waited_s};
    marks[mark_count++] = (struct mark){
        .peer = peer, .tag = tag, .bytes = bytes, .read_at_s = wall_s(), .sample = sample, .certain_s = waited_s};
}

void link_sender_was_absent(struct peer *peer, double seconds) {
    for (int index = 0; index < mark_count; index++) {
        struct mark *mark = &marks[index];
        if (mark->peer == peer) {
            mark->sample.seconds = MAX(mark->sample.seconds - seconds, 0);
            mark->sample.wall_s = MAX(mark->sample.wall_s - seconds, 0);
            mark->unconfirmed_s = 0;
        }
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
    if (may_be_marked && !waiting_since_s) {
        waiting_since_s = processor_s();
        waiting_since_wall_s = wall_s();
    }
}

void links_tick(void) {
    if (!waiting_since_s)
        return;
    double waited_s = processor_s() - waiting_since_s;
    double waited_wall_s = wall_s() - waiting_since_wall_s;
    waiting_since_s = 0;
    for (int index = 0; index < mark_count; index++) {
        struct mark *mark = &marks[index];
        if (!mark->is_awaited)
            continue;
        mark->is_awaited = false;
        /* The program may have changed threads. */
        mark->sample.seconds += MIN(MAX(waited_s, 0), waited_wall_s);
        mark->sample.wall_s += mark->unconfirmed_s;
        mark->unconfirmed_s = waited_wall_s;
    }
}

static void answer(struct mark mark) {
    struct link_state *link = &mark.peer->link;
    struct sample sample = {
        .bytes = mark.sample.bytes + mark.bytes,
        .seconds = MAX(mark.sample.seconds - LATENCY_S, 0),
        .wall_s = MAX(mark.sample.wall_s - LATENCY_S, 0),
    };
    link->samples[link->sample_count++ % LINK_SAMPLES] = sample;
    link->incoming_s_per_byte = link_estimate(link);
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
    double longest_s = mark->certain_s + wall_s() - since_s;
    mark->sample.seconds = MIN(mark->sample.seconds, longest_s);
    mark->sample.wall_s = MIN(mark->sample.wall_s, longest_s);
    mark->certain_s = MAX(mark->sample.seconds, mark->sample.wall_s);
    mark->unconfirmed_s = 0;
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
