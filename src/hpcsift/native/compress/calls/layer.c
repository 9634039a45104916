#include "compress/calls/layer.h"

#include "compress/calls/calls.h"
#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

#include <string.h>

struct tally tally;

void layer_open(MPI_Comm world, const uint8_t magic[MAGIC_BYTES]) {
    job.world = world;
    PMPI_Comm_rank(world, &job.rank);
    PMPI_Comm_size(world, &job.size);
    memcpy(job.magic, magic, MAGIC_BYTES);
    peers_open();
    buffers_open();
    communicators_open();
    notes_open();
}

void layer_close(void) {
    /* A freed receive may still get its frame, and acknowledge it. */
    REAL(Barrier)(job.world);
    requests_close();
    notes_close();
    buffers_close();
    peers_close();
}

void hpcsift_synchronised(void) {
    requests_settle_freed();
}

void hpcsift_session_started(void) {
    has_started_a_session = true;
}

void hpcsift_polled_request_started(void) {
#ifndef OPEN_MPI
    has_started_a_polled_request = true;
#endif
}
