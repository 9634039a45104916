#include "compress/collectives/collectives.h"

#include "compress/streams/memory.h"
#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

#include <sys/param.h>

enum {
    /* Two marks give a link's speed. The further calls let their answers arrive, and try the codecs. */
    FIRST_TRIALS = 6,
    /* So many calls after each vote run as the layer's own in any case, to time the links. */
    TRIALS = 2,
    /* The calls from one vote to the next. A link that has become slow is acted on within three periods. */
    PERIOD = 31,
    /* While all parts are short, the period doubles up to this. */
    LONGEST_PERIOD = 1024,
};

/* Each is the largest of all ranks'. */
enum { CANNOT_TAKE_PART, NEXT_TAG, SENT_A_LONG_PART, CODED, WAS_REFUSED, SLOWEST_S_PER_BYTE, IS_UNSURE, BALLOT_SIZE };

/* Communicators get tags of their own, so that a program that relies on collectives not to wait cannot mix them up. */
static double next_tag;

static void describe_links(struct communicator *communicator, double ballot[]) {
    ballot[IS_UNSURE] = true;
    for (int rank = 0; rank < communicator->size; rank++) {
        const struct peer *peer = known_peer(world_rank_of(communicator, rank));
        if (!peer)
            continue;
        double s_per_byte = MAX(peer->link.s_per_byte, peer->link.incoming_s_per_byte);
        ballot[SLOWEST_S_PER_BYTE] = MAX(ballot[SLOWEST_S_PER_BYTE], s_per_byte);
        if (peer->link.is_measured || peer->link.sample_count >= TRIALS)
            ballot[IS_UNSURE] = false;
    }
    if (settings.bit_per_s)
        ballot[SLOWEST_S_PER_BYTE] = 8 / settings.bit_per_s;
}

static void plan_period(struct schedule *schedule, const double result[]) {
    schedule->slowest_s_per_byte = result[SLOWEST_S_PER_BYTE];
    bool codes_nothing = result[WAS_REFUSED] && !result[CODED];
    schedule->is_coding = is_slow(schedule->slowest_s_per_byte);
    if (links_are_measured())
        schedule->is_coding &= !codes_nothing && (result[SENT_A_LONG_PART] || !schedule->votes);

    if (result[SENT_A_LONG_PART] || !schedule->votes)
        schedule->period = PERIOD;
    else
        schedule->period = MIN(2 * schedule->period, LONGEST_PERIOD);
    schedule->calls_left = schedule->period;
    schedule->trials_left = links_are_measured() ? TRIALS : 0;
    if (links_are_measured() && !schedule->votes && result[IS_UNSURE]) {
        schedule->calls_left = FIRST_TRIALS;
        schedule->trials_left = FIRST_TRIALS;
    }
    if (!links_are_measured() || result[CANNOT_TAKE_PART])
        schedule->calls_left = UINT64_MAX;
    if (result[CANNOT_TAKE_PART]) {
        schedule->is_coding = false;
        schedule->trials_left = 0;
    }
}

static void vote(struct communicator *communicator) {
    struct schedule *schedule = &communicator->schedule;
    double ballot[BALLOT_SIZE] = {
        [CANNOT_TAKE_PART] = has_started_a_session,      [NEXT_TAG] = next_tag,
        [SENT_A_LONG_PART] = schedule->sent_a_long_part, [CODED] = schedule->coded,
        [WAS_REFUSED] = schedule->was_refused,
    };
    notes_glance();
    describe_links(communicator, ballot);
    double result[BALLOT_SIZE] = {[CANNOT_TAKE_PART] = true};
    REAL(Allreduce)(ballot, result, BALLOT_SIZE, MPI_DOUBLE, MPI_MAX, communicator->handle);
    if (!schedule->votes) {
        schedule->tag = (uint64_t)result[NEXT_TAG] % COLLECTIVE_TAGS;
        next_tag = result[NEXT_TAG] + 1;
    }
    plan_period(schedule, result);
    schedule->votes++;
    schedule->sent_a_long_part = false;
    schedule->coded = false;
    schedule->was_refused = false;
}

/* A rank of another job has no layer that would vote. Every rank sees whether there is one. */
static bool is_within_job(struct communicator *communicator) {
    if (communicator->is_inter || communicator->size == 1)
        return false;
    if (communicator->schedule.votes || communicator->has_world_order)
        return true;
    for (int rank = 0; rank < communicator->size; rank++) {
        if (world_rank_of(communicator, rank) == MPI_UNDEFINED)
            return false;
    }
    return true;
}

static enum raw_cause cause_of_going_raw(const struct schedule *schedule) {
    if (!schedule->votes)
        return RAW_FOREIGN;
    return is_slow(schedule->slowest_s_per_byte) ? RAW_NO_GAIN : RAW_FAST_LINK;
}

static bool runs_as_ours(struct collective *call) {
    struct schedule *schedule = &call->communicator->schedule;
    if (!is_within_job(call->communicator))
        return false;
    if (!schedule->calls_left)
        vote(call->communicator);
    schedule->calls_left--;
    call->is_trial = schedule->trials_left > 0;
    if (call->is_trial)
        schedule->trials_left--;
    return call->is_trial || schedule->is_coding;
}

bool collective_begin(struct collective *call, size_t part_bytes, size_t sent_parts, size_t sent_bytes) {
    struct schedule *schedule = &call->communicator->schedule;
    bool is_too_long = part_bytes != UNKNOWN_LENGTH && part_bytes > longest_message();
    bool is_ours = part_bytes >= settings.least_bytes && !is_too_long && runs_as_ours(call);
    bool is_long = sent_parts && sent_bytes / sent_parts >= settings.least_bytes;
    schedule->sent_a_long_part |= is_long;
    if (is_ours) {
        call->before = tally;
        call->mpi_has_raised = false;
        links_mark_all = call->is_trial;
        return true;
    }
    tally.messages += sent_parts;
    tally.bytes += sent_bytes;
    tally.sent_bytes += sent_bytes;
    if (is_long)
        tally.raw_bytes[is_too_long ? RAW_MEMORY : cause_of_going_raw(schedule)] += sent_bytes;
    return false;
}

static uint64_t refused_bytes(const struct tally *counts) {
    const uint64_t *raw = counts->raw_bytes;
    return raw[RAW_NO_GAIN] + raw[RAW_TYPE] + raw[RAW_DEVICE] + raw[RAW_MEMORY] + raw[RAW_FOREIGN];
}

int collective_end(struct collective *call, int code) {
    struct schedule *schedule = &call->communicator->schedule;
    links_mark_all = false;
    schedule->coded |= tally.coded_messages > call->before.coded_messages;
    schedule->was_refused |= refused_bytes(&tally) > refused_bytes(&call->before);
    requests_settle_freed();
    if (call->mpi_has_raised)
        return code;
    return raise_error(call->communicator, code);
}
