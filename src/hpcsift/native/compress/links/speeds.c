/* From the samples to a speed, and whether that is slow. */
#include "compress/links/links.h"

#include "compress/startup/settings.h"
#include "compress/streams/peers.h"

#include <sys/param.h>

/* Above 3 Gb/s not even lz4 wins back what it takes at both ends. */
static const double FASTEST_SLOW_BIT_PER_S = 3e9;
/* A peer this much faster than the table's idle link is reached some other way, as through shared memory. */
static const double OTHER_LINK_FACTOR = 2;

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

/* Without the longest wait, which may be an accident. */
static double mean_s_per_byte(const struct sample samples[], unsigned count) {
    unsigned longest = 0;
    for (unsigned index = 0; index < count; index++) {
        if (samples[index].seconds > samples[longest].seconds)
            longest = index;
    }
    struct sample total = {0};
    for (unsigned index = 0; index < count; index++) {
        if (index != longest) {
            total.bytes += samples[index].bytes;
            total.seconds += samples[index].seconds;
        }
    }
    return total.seconds / total.bytes;
}

/* The most that more than half of the samples reach. */
static double median_wall_s_per_byte(const struct sample samples[], unsigned count) {
    double median = 0;
    for (unsigned index = 0; index < count; index++) {
        double s_per_byte = samples[index].wall_s / samples[index].bytes;
        unsigned as_slow = 0;
        for (unsigned other = 0; other < count; other++)
            as_slow += samples[other].wall_s / samples[other].bytes >= s_per_byte;
        if (2 * as_slow > count)
            median = MAX(median, s_per_byte);
    }
    return median;
}

/* A rank that shares its core uses little of it while it waits, and by the clock any one wait may be for the core. So
 * the clock counts only where most samples agree. */
double link_estimate(const struct link_state *link) {
    unsigned count = MIN(link->sample_count, LINK_SAMPLES);
    if (count < 2)
        return -1;
    return MAX(mean_s_per_byte(link->samples, count), median_wall_s_per_byte(link->samples, count));
}
