#include "compress/calls/calls.h"

#include "compress/links/links.h"
#include "compress/streams/notes.h"

enum {
    /* So many of the oldest receives are polled while a message is timed. */
    MOST_POLLED = 64,
    TURNS_PER_CLOCK_READING = 1024,
};

/* A longer wait is for a late peer, or has shown the link to be slow. */
static const double PATIENCE_S = 1;

int completions_under_way;

/* MPICH calls the error handler for a request that has failed, which it must do only when the program completes it. */
static bool ask_mpi(struct request *request, MPI_Status *status) {
    int is_complete = false;
#ifndef OPEN_MPI
    struct communicator *raising = mpich_default_for_errors();
    MPI_Errhandler handler = silence(raising);
#endif
    int code = REAL(Request_get_status)(*request_in_mpi(request), &is_complete, status);
#ifndef OPEN_MPI
    end_silence(raising, handler);
#endif
    return is_complete || code != MPI_SUCCESS;
}

bool has_arrived(struct request *request) {
    MPI_Status status = {0};
    if (request->is_watched && ask_mpi(request, &status))
        request_arrived(request, &status);
    return !request->is_watched;
}

static void poll_receives(void) {
    struct request *request = TAILQ_FIRST(&watched_requests);
    for (int polled = 0; request && polled < MOST_POLLED; polled++) {
        struct request *next = TAILQ_NEXT(request, among_watched);
        has_arrived(request);
        request = next;
    }
}

/* Tells the marks what this rank is waiting for from now on. */
static void time_marks(const struct watch *watch) {
    poll_receives();
    links_tick();
    if (watch->is_probe)
        links_waiting_for(watch->rank, watch->tag, SIZE_MAX);
    struct request *request = TAILQ_FIRST(&watched_requests);
    for (int polled = 0; request && polled < MOST_POLLED; polled++) {
        struct envelope in = request->envelope;
        links_waiting_for(world_rank_of(request->communicator, in.rank), in.tag, in.buffer.bytes);
        request = TAILQ_NEXT(request, among_watched);
    }
}

bool watch_on(struct watch *watch) {
    if (!links_are_measured() || completions_under_way)
        return false;
    notes_glance();
    links_polling(!watch->turns);
    if (links_are_timing())
        time_marks(watch);
    if (++watch->turns % TURNS_PER_CLOCK_READING)
        return true;
    if (!watch->give_up_at_s)
        watch->give_up_at_s = wall_s() + PATIENCE_S;
    return wall_s() < watch->give_up_at_s;
}
