/* Work of a known length, under names that a profile can tell apart. */
#pragma once
#include <stdlib.h>
#include <string.h>

/* About a millisecond. Each step of the generator needs the last, so a second hardware thread hardly slows it. */
enum { UNIT = 600000 };

static volatile unsigned long sink;

#define DEFINE_WORK(name, increment)                                                                                   \
    __attribute__((noinline)) void name(double units) {                                                                \
        unsigned long state = sink;                                                                                    \
        for (long turn = 0, turns = units * UNIT; turn < turns; turn++)                                                \
            state = (state ^ state >> 7) * 6364136223846793005u + increment;                                           \
        sink = state;                                                                                                  \
    }

DEFINE_WORK(shared_work, 1)
DEFINE_WORK(surplus_work, 3)

/* In thin slices by turns, since samples at fixed intervals could keep missing the surplus of a regular step. */
static inline void mixed_work(double shared_units, double surplus_units) {
    enum { SLICES = 50 };
    for (int slice = 0; slice < SLICES; slice++) {
        shared_work(shared_units / SLICES);
        if (surplus_units)
            surplus_work(surplus_units / SLICES);
    }
}

struct shape {
    const char *name;
    void (*step)(long number);
};

/* The shape that the first argument names. */
static const struct shape *chosen(const struct shape *shapes, int argc, char **argv) {
    for (; shapes->name && argc == 3; shapes++)
        if (!strcmp(shapes->name, argv[1]))
            return shapes;
    exit(2);
}
