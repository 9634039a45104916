/* MPI's point-to-point calls, as the layer does them.
 *
 * A message that is worth coding is sent as a frame: shorter than itself, under its own tag and basic type, in place of
 * it. So MPI matches and orders it as it would the message. It lands in the program's buffer, and is expanded there
 * when the program completes the receive.
 */
#pragma once
#include "compress/objects/requests.h"

/* Open MPI 5 has the new calls of MPI 4, without its large counts. */
#if MPI_VERSION >= 4 || (defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION >= 5)
#define HAS_ISENDRECV
#endif

/* MPI_Request_get_status got its forms for lists with MPI 4.1. */
#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION >= 1)
#define HAS_STATUS_LISTS
#endif

/* sending.c */

/* A message as it goes to MPI: the program's own buffer, or a frame. */
struct outgoing {
    struct envelope envelope;
    struct frame frame;
};

/* Codes a buffer if that pays on this link, and else says why not. The peer is NULL for a broadcast. */
struct frame code_buffer(struct buffer buffer, struct peer *peer, double link_s_per_byte, enum raw_cause *cause);
/* Hand the result to MPI at once. */
struct outgoing prepare(enum send_mode mode, struct envelope out, MPI_Comm comm);
int post(enum send_mode mode, struct envelope out, MPI_Comm comm, MPI_Request *handle);

int send_blocking(enum send_mode mode, struct envelope out, MPI_Comm comm);
int send_immediate(enum send_mode mode, struct envelope out, MPI_Comm comm, MPI_Request *handle);
int send_init(enum send_mode mode, struct envelope out, MPI_Comm comm, MPI_Request *handle);
int send_start(struct request *request);

/* receiving.c */

int receive_blocking(struct envelope in, MPI_Comm comm, MPI_Status *status);
int receive_immediate(struct envelope in, MPI_Comm comm, MPI_Request *handle);
int receive_init(struct envelope in, MPI_Comm comm, MPI_Request *handle);
int receive_start(struct request *request);
int receive_matched(struct buffer buffer, MPI_Message *message, MPI_Status *status);
int receive_matched_immediate(struct buffer buffer, MPI_Message *message, MPI_Request *handle);

/* exchanging.c. With `replaces`, both envelopes have the same buffer. */

int exchange_blocking(struct envelope out, struct envelope in, bool replaces, MPI_Comm comm, MPI_Status *status);
int exchange_immediate(struct envelope out, struct envelope in, bool replaces, MPI_Comm comm, MPI_Request *handle);

/* probing.c. Without `found` it waits, and without `message` it leaves the message to any receive. */

int probe(int source, int tag, MPI_Comm comm, int *found, MPI_Message *message, MPI_Status *status);

/* completing.c */

/* As MPI_Wait, MPI_Test and MPI_Request_get_status. */
enum manner { WAITING, TESTING, LOOKING };

int complete_one(enum manner manner, MPI_Request *handle, int *is_done, MPI_Status *status);
int complete_any(enum manner manner, int count, MPI_Request handles[], int *index, int *is_done, MPI_Status *status);
int complete_all(enum manner manner, int count, MPI_Request handles[], int *is_done, MPI_Status statuses[]);
int complete_some(enum manner manner, int count, MPI_Request handles[], int *done_count, int indices[],
                  MPI_Status statuses[]);
int wait_for(MPI_Request *handle, MPI_Status *status);
extern bool has_started_a_polled_request;

/* watching.c
 *
 * To time the link, a call that would block polls for a while:
 *
 *     struct watch watch = {0};
 *     while (watch_on(&watch) && !is_over())
 *         continue;
 *     links_tick();
 *
 * The blocking call follows if it is not over, so polling cannot make a program hang.
 */
struct watch {
    /* What a probe waits for, in the world's ranks. */
    bool is_probe;
    int rank;
    int tag;
    unsigned turns;
    double give_up_at_s;
};
bool watch_on(struct watch *watch);
/* For a receive that is watched. */
bool has_arrived(struct request *request);
/* While MPI completes requests, a callback may call us, and some of the handles that we hold are then no more. */
extern int completions_under_way;
