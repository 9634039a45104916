/* What the rules mean. This has the arithmetic of features.py and rules.py in numa/placing, and a test compares them.
 */
#include "placement/plan.h"

/* The middle of the part that the allocation has of a page, in bytes from the allocation's start. */
static double middle_byte(const struct extent *extent, uintptr_t address) {
    uintptr_t low = address - address % plan.page_size;
    uintptr_t high = low + plan.page_size;
    if (low < extent->base)
        low = extent->base;
    if (high > extent->base + extent->size)
        high = extent->base + extent->size;
    return ((low - extent->base) + (high - extent->base)) / 2.0;
}

/* From 0 to 1. */
static double coordinate(const struct rule *rule, const struct extent *extent, double byte) {
    if (rule->along == CYCLE) {
        /* fmod would need libm. */
        double whole_periods = (uint64_t)(byte / rule->period);
        return (byte - whole_periods * rule->period) / rule->period;
    }
    double offset = byte / extent->size;
    if (rule->along == OFFSET)
        return offset;
    /* Allocations that are freed and made again go through the positions again. */
    uint64_t count = extent->site->assumed;
    return (extent->order % count + offset) / count;
}

static bool covers(const struct rule *rule, double place) {
    return place >= rule->start && (place < rule->end || rule->end >= 1);
}

static int node_at(const struct rule *rule, double place) {
    int block = (place - rule->start) / (rule->end - rule->start) * rule->node_count;
    if (block >= rule->node_count)
        block = rule->node_count - 1;
    return rule->nodes[block];
}

int target_of(const struct extent *extent, uintptr_t address) {
    double byte = middle_byte(extent, address);
    /* Where rules overlap, the last holds. */
    for (int number = extent->site->rule_count - 1; number >= 0; number--) {
        const struct rule *rule = &extent->site->rules[number];
        double place = coordinate(rule, extent, byte);
        if (covers(rule, place))
            return rule->interleaved ? INTERLEAVED + number : node_at(rule, place);
    }
    return NONE;
}

bool goes_by_position(const struct site *site) {
    for (size_t index = 0; index < site->rule_count; index++) {
        if (site->rules[index].along == POSITION)
            return true;
    }
    return false;
}
