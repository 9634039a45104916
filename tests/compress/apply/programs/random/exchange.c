/* Many messages under way at once, on two communicators, in a schedule that cannot deadlock.
 *
 * All ranks follow one clock. Message n is sent at time n, and its receive begins a delay later that depends on its tag
 * alone, so messages of one tag stay in order. A call may block only if its counterpart begins no later than it does.
 * The schedule runs several times with new values, which restarts the persistent requests.
 */
#include "random.h"

enum { MOST_MESSAGES = 200, COMMUNICATOR_COUNT = 2, TAG_COUNT = 6, UNSENT_TAG = TAG_COUNT };

struct message {
    struct content content;
    const struct communicator *communicator;
    /* World ranks. */
    int sender;
    int receiver;
    int tag;
    int receive_time;
    /* Neither side completes it before the end. */
    bool lingers;
    /* It is matched at its time, but only received at the end. */
    bool is_held;
    MPI_Message handle;
    struct envelope pattern;
};

static struct communicator communicators[COMMUNICATOR_COUNT];
static struct message messages[MOST_MESSAGES];
static int message_count;
/* The send and the receive of each message, and then a receive that is cancelled. */
static struct operation operations[2 * MOST_MESSAGES + 1];
static int operation_count;

static struct operation *send_of(int index) {
    return &operations[2 * index];
}

static struct operation *receive_of(int index) {
    return &operations[2 * index + 1];
}

static int end_time(void) {
    return 2 * message_count;
}

static void plan(struct content (*content)(void), int senders) {
    const int delays[TAG_COUNT] = {0, 0, 2, 5, -3, one_in(&common, 2) ? message_count : -message_count};
    for (int index = 0; index < message_count; index++) {
        struct message *message = &messages[index];
        *message = (struct message){.content = content()};
        message->communicator = &communicators[one_in(&common, 4)];
        message->sender = below(&common, senders);
        message->receiver = choose_peer(message->communicator, message->sender);
        message->tag = below(&common, TAG_COUNT);
        message->receive_time = index + delays[message->tag];
        message->lingers = one_in(&common, 6);
        message->is_held = message->lingers && message->receive_time > index && one_in(&common, 2);
        /* With MPICH 4 on UCX, a synchronous send may never learn of such a receive. */
        if (MPICH_RELEASE == 4 || ON_LIBFABRIC)
            message->is_held = false;
    }
}

static bool is_received_before(int first, int second) {
    int difference = messages[first].receive_time - messages[second].receive_time;
    return difference < 0 || (difference == 0 && first < second);
}

/* Whether a receive with these wildcards can only get this message. */
static bool is_sole_match(int index, bool any_source, bool any_tag) {
    const struct message *message = &messages[index];
    for (int other = 0; other < message_count; other++) {
        const struct message *rival = &messages[other];
        if (other == index || rival->receiver != world_rank || is_received_before(other, index))
            continue;
        if (rival->communicator->comm != message->communicator->comm || (rival->tag != message->tag && !any_tag))
            continue;
        if (rival->sender == message->sender ? other < index : any_source)
            return false;
    }
    return true;
}

static struct envelope choose_pattern(int index) {
    const struct message *message = &messages[index];
    bool any_tag = one_in(&own, 2) && is_sole_match(index, false, true);
    bool any_source = one_in(&own, 2) && is_sole_match(index, true, any_tag);
    /* MPICH 5 may miss that a message from any source is truncated. */
    if (MPICH_RELEASE >= 5 && receive_of(index)->outcome == TRUNCATED)
        any_source = false;
    int source = any_source ? MPI_ANY_SOURCE : message->communicator->rank[message->sender];
    return (struct envelope){source, any_tag ? MPI_ANY_TAG : message->tag, message->communicator->comm};
}

/* A truncated message may be short of room by one element, which its coded form is not, or by nearly all. */
static int choose_capacity(const struct message *message, bool may_truncate) {
    int count = message->content.count;
    /* Open MPI writes all of a truncated message beyond its eager limit, and may miss that one to itself is truncated.
     */
    if (IS_OPEN_MPI && (count * message->content.element.bytes > 4000 || message->sender == message->receiver))
        may_truncate = false;
    if (may_truncate && !ON_LIBFABRIC && count > 1 && one_in(&own, 4)) {
        const int capacities[] = {count - 1, count / 2, 1 + below(&own, count - 1), count < 8 ? 1 : 7};
        return capacities[below(&own, LENGTH(capacities))];
    }
    return one_in(&own, 2) ? count : count + below(&own, 300);
}

static void open_operations(bool may_truncate) {
    operation_count = 2 * message_count + 1;
    for (int index = 0; index < operation_count; index++)
        operations[index] = (struct operation){.request = MPI_REQUEST_NULL};
    for (int index = 0; index < message_count; index++) {
        struct message *message = &messages[index];
        if (message->sender == world_rank)
            open_send(send_of(index), &message->content);
        if (message->receiver == world_rank) {
            open_receive(receive_of(index), &message->content, choose_capacity(message, may_truncate));
            message->pattern = choose_pattern(index);
        }
        int safe_from = message->receive_time > index ? message->receive_time : index;
        send_of(index)->safe_from = message->lingers ? end_time() : safe_from;
        receive_of(index)->safe_from = send_of(index)->safe_from;
    }
}

static void send(int index, bool is_last_pass) {
    const struct message *message = &messages[index];
    struct envelope to = {message->communicator->rank[message->receiver], message->tag, message->communicator->comm};
    /* At one time, the send comes before the receive. */
    int latest_receive = message->receiver == world_rank ? index - 1 : index;
    struct freedom freedom = {
        .may_block = message->receive_time <= latest_receive,
        .may_be_ready = message->receive_time < 0,
        .may_be_freed = is_last_pass,
    };
    begin_send(send_of(index), &message->content);
    send_somehow(send_of(index), to, freedom);
}

static void receive(int index, bool is_last_pass) {
    struct message *message = &messages[index];
    struct operation *operation = receive_of(index);
    begin_receive(operation, &message->content, message->communicator->rank[message->sender], message->tag);
    if (message->is_held) {
        MPI_Status status;
        message->handle = match_somehow(message->pattern, &status);
        check_envelope(operation, &status);
        return;
    }
    receive_somehow(operation, message->pattern, message->receive_time >= index);
    if (is_last_pass && one_in(&own, 2))
        free_type(&operation->buffer);
}

static void complete_a_few(int now) {
    for (int index = 0; index < operation_count; index++) {
        struct operation *operation = &operations[index];
        if (operation->safe_from <= now && operation->request != MPI_REQUEST_NULL && one_in(&whim, 4))
            complete(operation, operations, operation_count, now);
    }
}

static void post_in_vain(struct operation *receive) {
    const struct content *content = &messages[0].content;
    open_receive(receive, content, content->count);
    receive->outcome = CANCELLED;
    receive->safe_from = end_time();
    begin_receive(receive, content, MPI_ANY_SOURCE, UNSENT_TAG);
    receive_somehow(receive, (struct envelope){MPI_ANY_SOURCE, UNSENT_TAG, communicators[0].comm}, false);
}

static void run_pass(bool is_last_pass, bool may_truncate) {
    struct operation *in_vain = &operations[operation_count - 1];
    post_in_vain(in_vain);
    for (int now = -message_count; now < end_time(); now++) {
        /* A ready send must know that its receive has been posted. */
        if (now == 0)
            MPI_Barrier(MPI_COMM_WORLD);
        if (now >= 0 && now < message_count && messages[now].sender == world_rank)
            send(now, is_last_pass);
        for (int index = 0; index < message_count; index++)
            if (messages[index].receive_time == now && messages[index].receiver == world_rank)
                receive(index, is_last_pass);
        if (one_in(&whim, 3))
            complete_a_few(now);
    }
    MPI_Cancel(&in_vain->request);
    for (int index = message_count - 1; index >= 0; index--)
        if (messages[index].is_held && messages[index].receiver == world_rank)
            receive_matched(receive_of(index), messages[index].handle);
    /* If the last request of a freed communicator fails, Open MPI destroys that before it calls its handler. */
    if (is_last_pass && one_in(&common, 2) && !(IS_OPEN_MPI && may_truncate))
        close_communicator(&communicators[0]);
    complete_all(operations, operation_count);
    close_operation(in_vain);
    /* After this, no wildcard can match a later message, and all sends with freed requests have been received. */
    MPI_Barrier(MPI_COMM_WORLD);
}

static void run(int count, int passes, struct content (*content)(void), int senders, MPI_Errhandler handler) {
    for (int index = 0; index < COMMUNICATOR_COUNT; index++)
        open_communicator(&communicators[index]);
    /* The MPIs differ in whose handler they call for a request. */
    MPI_Comm handled[] = {MPI_COMM_WORLD, MPI_COMM_SELF, communicators[0].comm, communicators[1].comm};
    for (int index = 0; index < LENGTH(handled); index++)
        MPI_Comm_set_errhandler(handled[index], handler);
    message_count = count;
    plan(content, senders);
    bool may_truncate = handler != MPI_ERRORS_ARE_FATAL;
    open_operations(may_truncate);

    for (int pass = 1; pass <= passes; pass++) {
        run_pass(pass == passes, may_truncate);
        for (int index = 0; index < message_count; index++)
            messages[index].content.step += message_count;
    }

    for (int index = 0; index < operation_count; index++)
        if (operations[index].buffer.memory)
            close_operation(&operations[index]);
    for (int index = 0; index < COMMUNICATOR_COUNT; index++)
        close_communicator(&communicators[index]);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

void exchange(void) {
    /* With fewer messages, a delay would reach beyond the end. */
    int count = 5 + below(&common, 20);
    run(count, 1 + below(&common, 4), next_content, world_size, MPI_ERRORS_ARE_FATAL);
}

/* A message that lingers completes after more than the 64 later ones that the layer remembers. */
void long_exchange(void) {
    run(MOST_MESSAGES, 1, next_short_content, 1 + below(&common, 2), MPI_ERRORS_ARE_FATAL);
}

void truncating_exchange(void) {
    MPI_Errhandler handler = MPI_ERRORS_RETURN;
    has_own_handler = one_in(&common, 2);
    if (has_own_handler)
        MPI_Comm_create_errhandler(handle_error, &handler);
    run(16, 3, next_content, world_size, handler);
    if (has_own_handler)
        MPI_Errhandler_free(&handler);
    has_own_handler = false;
}
