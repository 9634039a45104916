/* Usage: random FIRST_SEED SEED_COUNT, on 2 to 4 ranks. Prints a digest for each seed, or aborts at the first fault. */
#include "random.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    ROUNDS_PER_SEED = 8,
    /* A round takes well under a second. */
    HANG_SECONDS = 40,
    /* More than the buffered sends of any round need. */
    ATTACHED_BYTES = 64 << 20,
};

static const struct {
    const char *name;
    void (*run)(void);
} ROUNDS[] = {
    {"exchange", exchange},
    {"exchange", exchange},
    {"long exchange", long_exchange},
    {"truncating exchange", truncating_exchange},
    {"race", race},
    {"shift", shift},
    {"freed receives", free_receives},
    {"collectives", collectives},
    {"collectives", collectives},
};

int world_rank;
int world_size;
uint64_t digest;

static int seed;
static const char *round_name;

void fail(const char *file, int line, const char *condition) {
    fprintf(stderr, "seed %d, %s, rank %d: %s:%d: not true: %s\n", seed, round_name, world_rank, file, line, condition);
    abort();
}

static void report_hang(int signal) {
    (void)signal;
    fail(__FILE__, __LINE__, "the round ends");
}

static void run_seed(void) {
    common.state = mix(seed, 0);
    own.state = mix(seed, 1 + world_rank);
    digest = 0;
    choose_fields();
    for (int round = 0; round < ROUNDS_PER_SEED; round++) {
        int kind = below(&common, LENGTH(ROUNDS));
        round_name = ROUNDS[kind].name;
        whim.state = mix(own.state, round);
        alarm(HANG_SECONDS);
        ROUNDS[kind].run();
    }
    uint64_t total;
    MPI_Allreduce(&digest, &total, 1, MPI_UINT64_T, MPI_BXOR, MPI_COMM_WORLD);
    if (world_rank == 0) {
        printf("seed %d: %016" PRIx64 "\n", seed, total);
        fflush(stdout);
    }
}

int main(int argument_count, char **arguments) {
    MPI_Init(&argument_count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    round_name = "start";
    REQUIRE(argument_count == 3 && world_size >= 2 && world_size <= MOST_RANKS);
    signal(SIGALRM, report_hang);
    int attached_bytes = ATTACHED_BYTES;
    void *attached = malloc(attached_bytes);
    MPI_Buffer_attach(attached, attached_bytes);

    int first = atoi(arguments[1]);
    for (seed = first; seed < first + atoi(arguments[2]); seed++)
        run_seed();

    MPI_Buffer_detach(&attached, &attached_bytes);
    free(attached);
    MPI_Finalize();
    return 0;
}
