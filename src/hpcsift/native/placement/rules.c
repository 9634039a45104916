/* What the rules mean. This is numa/sites.py and numa/rules.py again, with the same arithmetic. */
#include "shim.h"

static double coordinate(const struct rule *rule, const struct allocation *allocation, double byte) {
    if (rule->along == CYCLE)
        return (byte - (double)(uint64_t)(byte / rule->period) * rule->period) / rule->period;
    double offset = byte / allocation->size;
    uint64_t count = allocation->site->assumed;
    /* Allocations that are freed and made again go through the positions again. */
    return rule->along == OFFSET ? offset : (allocation->order % count + offset) / count;
}

int target_of(const struct allocation *allocation, uintptr_t address) {
    uintptr_t low = address - address % plan.page_size, high = low + plan.page_size;
    uintptr_t base = allocation->base, end = base + allocation->size;
    double byte = ((low > base ? low - base : 0) + (high < end ? high : end) - base) / 2.0;
    /* Where rules overlap, the last holds. */
    for (size_t number = allocation->site->rule_count; number--;) {
        const struct rule *rule = &allocation->site->rules[number];
        double place = coordinate(rule, allocation, byte);
        if (place < rule->start || (place >= rule->end && rule->end < 1))
            continue;
        if (rule->interleaved)
            return MAX_NODES + number;
        int block = (place - rule->start) / (rule->end - rule->start) * rule->node_count;
        return rule->nodes[block < rule->node_count ? block : rule->node_count - 1];
    }
    return NONE;
}
