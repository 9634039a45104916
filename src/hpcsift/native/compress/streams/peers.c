#include "compress/streams/peers.h"

#include "compress/streams/memory.h"

#include <stdlib.h>

struct job job;

static struct peer **peers;

void peers_open(void) {
    peers = new_record(job.size * sizeof *peers);
}

void peers_close(void) {
    for (int rank = 0; rank < job.size; rank++) {
        if (peers[rank]) {
            history_close(peers[rank]);
            pool_return(POOL_PEERS, peers[rank], sizeof(struct peer));
        }
    }
    free(peers);
}

static bool is_of_job(int rank) {
    return 0 <= rank && rank < job.size;
}

struct peer *known_peer(int rank) {
    if (!is_of_job(rank))
        return NULL;
    return peers[rank];
}

struct peer *peer_of(int rank) {
    if (is_of_job(rank) && !peers[rank]) {
        peers[rank] = pool_take_zeroed(POOL_PEERS, sizeof(struct peer));
        if (peers[rank])
            peers[rank]->rank = rank;
    }
    return known_peer(rank);
}
