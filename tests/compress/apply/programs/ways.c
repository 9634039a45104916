/* Rank 0 sends a batch of messages again and again, and rank 1 receives them in one way after another. Rank 1 prints
 * each way that it has found right. The tag of a message is its place in the batch. */
#include "field.h"

#include <string.h>

enum { SENDER, RECEIVER };
enum { BATCH = 3, STEPS = 6, CAPACITY = 20000, OTHER_TAG = 50 };
/* Below and above the eager limits of shared memory and of TCP. */
static const int COUNTS[BATCH] = {400, 2500, 17000};
static const double UNTOUCHED = -1;

static int step;
static double buffers[BATCH][2 * CAPACITY];
static MPI_Request requests[BATCH];
static MPI_Status statuses[BATCH];

static void check_values(int tag, int stride) {
    for (int index = 0; index < 2 * CAPACITY; index++) {
        bool is_written = index % stride == 0 && index / stride < COUNTS[tag];
        REQUIRE(buffers[tag][index] == (is_written ? value_of(tag, step, index / stride) : UNTOUCHED));
    }
}

static void check_status(int tag, const MPI_Status *status) {
    REQUIRE(status->MPI_SOURCE == SENDER && status->MPI_TAG == tag && count_of(status) == COUNTS[tag]);
}

static void check_all(int stride) {
    for (int tag = 0; tag < BATCH; tag++) {
        check_status(tag, &statuses[tag]);
        check_values(tag, stride);
    }
}

static void post_wildcards(void) {
    for (int tag = 0; tag < BATCH; tag++)
        MPI_Irecv(buffers[tag], CAPACITY, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[tag]);
}

static void start_persistent(void) {
    for (int tag = 0; tag < BATCH; tag++)
        MPI_Recv_init(buffers[tag], CAPACITY, MPI_DOUBLE, SENDER, tag, WORLD, &requests[tag]);
    MPI_Startall(BATCH, requests);
}

static void free_requests(void) {
    for (int tag = 0; tag < BATCH; tag++)
        MPI_Request_free(&requests[tag]);
}

static void probe_last(void) {
    MPI_Status status;
    MPI_Probe(SENDER, BATCH - 1, WORLD, &status);
    check_status(BATCH - 1, &status);
}

static void wait_for_any(void) {
    for (int left = BATCH; left > 0; left--) {
        int tag;
        MPI_Status status;
        MPI_Waitany(BATCH, requests, &tag, &status);
        REQUIRE(tag != MPI_UNDEFINED);
        check_status(tag, &status);
        check_values(tag, 1);
    }
}

static void blocking(void) {
    for (int tag = 0; tag < BATCH; tag++)
        MPI_Recv(buffers[tag], CAPACITY, MPI_DOUBLE, SENDER, MPI_ANY_TAG, WORLD, &statuses[tag]);
    check_all(1);
}

static void wait_backwards(void) {
    post_wildcards();
    for (int tag = BATCH - 1; tag >= 0; tag--)
        MPI_Wait(&requests[tag], &statuses[tag]);
    check_all(1);
}

static void wait_any(void) {
    post_wildcards();
    wait_for_any();
}

static void test_some(void) {
    post_wildcards();
    int count = 0;
    for (int left = BATCH; left > 0; left -= count) {
        int tags[BATCH];
        MPI_Testsome(BATCH, requests, &count, tags, statuses);
        for (int place = 0; place < count; place++) {
            check_status(tags[place], &statuses[place]);
            check_values(tags[place], 1);
        }
    }
}

static void probe_then_any_tag(void) {
    probe_last();
    blocking();
}

static void matched_probe(void) {
    for (int tag = BATCH - 1; tag >= 0; tag--) {
        MPI_Message message;
        MPI_Status status;
        MPI_Mprobe(SENDER, tag, WORLD, &message, &status);
        MPI_Mrecv(buffers[tag], count_of(&status), MPI_DOUBLE, &message, &statuses[tag]);
    }
    check_all(1);
}

static void persistent(void) {
    start_persistent();
    MPI_Waitall(BATCH, requests, statuses);
    check_all(1);
    free_requests();
}

static void freed_vector(void) {
    MPI_Datatype every_other;
    MPI_Type_vector(CAPACITY, 1, 2, MPI_DOUBLE, &every_other);
    MPI_Type_commit(&every_other);
    for (int tag = 0; tag < BATCH; tag++)
        MPI_Irecv(buffers[tag], 1, every_other, SENDER, tag, WORLD, &requests[tag]);
    MPI_Type_free(&every_other);
    MPI_Waitall(BATCH, requests, statuses);
    check_all(2);
}

static void get_status(void) {
    post_wildcards();
    for (int tag = 0; tag < BATCH; tag++) {
        int is_done = false;
        while (!is_done)
            MPI_Request_get_status(requests[tag], &is_done, &statuses[tag]);
    }
    check_all(1);
    MPI_Waitall(BATCH, requests, statuses);
    check_all(1);
}

static void probe_then_persistent(void) {
    probe_last();
    persistent();
}

static void probe_then_persistent_any(void) {
    probe_last();
    start_persistent();
    wait_for_any();
    free_requests();
}

/* The buffer is one value short, so the coded form fits. */
static void truncation(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int tag = 0; tag < BATCH; tag++) {
        int class;
        int code = MPI_Recv(buffers[tag], COUNTS[tag] - 1, MPI_DOUBLE, SENDER, tag, WORLD, MPI_STATUS_IGNORE);
        MPI_Error_class(code, &class);
        REQUIRE(class == MPI_ERR_TRUNCATE);
        REQUIRE(buffers[tag][COUNTS[tag]] == UNTOUCHED);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

static void post_and_free(void) {
    post_wildcards();
    free_requests();
}

#if MPI_VERSION >= 4
static void immediate_sendrecv(void) {
    for (int tag = 0; tag < BATCH; tag++) {
        MPI_Isendrecv(NULL, 0, MPI_INT, SENDER, OTHER_TAG, buffers[tag], CAPACITY, MPI_DOUBLE, SENDER, tag, WORLD,
                      &requests[tag]);
        MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
        check_values(tag, 1);
    }
}

static void take_answers(void) {
    if (rank_in(WORLD) == SENDER)
        for (int tag = 0; tag < BATCH; tag++)
            MPI_Recv(NULL, 0, MPI_INT, RECEIVER, OTHER_TAG, WORLD, MPI_STATUS_IGNORE);
}
#endif

static void check_freed(void) {
    if (rank_in(WORLD) == RECEIVER)
        for (int tag = 0; tag < BATCH; tag++)
            check_values(tag, 1);
}

static void learn_by_barrier(void) {
    MPI_Barrier(WORLD);
    check_freed();
}

static void learn_by_reduction(void) {
    int nothing = 0;
    MPI_Allreduce(MPI_IN_PLACE, &nothing, 1, MPI_INT, MPI_SUM, WORLD);
    check_freed();
}

static const struct way {
    const char *name;
    void (*receive)(void);
    /* If there is one, both ranks call it once the sends are complete. */
    void (*conclude)(void);
} WAYS[] = {
    {"Recv", blocking, NULL},
    {"Wait backwards", wait_backwards, NULL},
    {"Waitany", wait_any, NULL},
    {"Testsome", test_some, NULL},
    {"Probe of the last, then any tag", probe_then_any_tag, NULL},
    {"Mprobe backwards", matched_probe, NULL},
    {"persistent", persistent, NULL},
    {"vector that is freed early", freed_vector, NULL},
    {"Request_get_status", get_status, NULL},
    {"Probe, then persistent and Waitall", probe_then_persistent, NULL},
    {"Probe, then persistent and Waitany", probe_then_persistent_any, NULL},
    {"truncation", truncation, NULL},
    {"Request_free, then Barrier", post_and_free, learn_by_barrier},
    {"Request_free, then Allreduce", post_and_free, learn_by_reduction},
#if MPI_VERSION >= 4
    {"Isendrecv", immediate_sendrecv, take_answers},
#endif
};

static void run_step(const struct way *way) {
    if (rank_in(WORLD) == SENDER) {
        for (int tag = 0; tag < BATCH; tag++) {
            fill(buffers[tag], COUNTS[tag], tag, step);
            MPI_Isend(buffers[tag], COUNTS[tag], MPI_DOUBLE, RECEIVER, tag, WORLD, &requests[tag]);
        }
        MPI_Waitall(BATCH, requests, MPI_STATUSES_IGNORE);
    } else {
        memset(statuses, 0, sizeof statuses);
        for (int tag = 0; tag < BATCH; tag++)
            for (int index = 0; index < 2 * CAPACITY; index++)
                buffers[tag][index] = UNTOUCHED;
        way->receive();
    }
    if (way->conclude)
        way->conclude();
    step++;
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (size_t index = 0; index < sizeof WAYS / sizeof *WAYS; index++) {
        for (int turn = 0; turn < STEPS; turn++)
            run_step(&WAYS[index]);
        if (rank_in(WORLD) == RECEIVER)
            puts(WAYS[index].name);
    }
    MPI_Finalize();
    return 0;
}
