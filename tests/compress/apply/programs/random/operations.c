/* The life of a send or a receive, and what must be true at its end. */
#include "random.h"

bool has_own_handler;
/* What that handler got in the call under way. */
static int handled_code = MPI_SUCCESS;
static bool last_call_failed;

void open_send(struct operation *send, const struct content *content) {
    *send = (struct operation){.request = MPI_REQUEST_NULL, .outcome = SENT};
    open_buffer(&send->buffer, content->element, content->count, content->count, STRIDED);
}

void open_receive(struct operation *receive, const struct content *content, int capacity) {
    *receive = (struct operation){.request = MPI_REQUEST_NULL};
    receive->outcome = capacity < content->count ? TRUNCATED : RECEIVED;
    enum layout last = receive->outcome == RECEIVED && !ON_LIBFABRIC ? WITH_TAIL : STRIDED;
    open_buffer(&receive->buffer, content->element, capacity, capacity, last);
}

void close_operation(struct operation *operation) {
    if (operation->request != MPI_REQUEST_NULL)
        MPI_Request_free(&operation->request);
    close_buffer(&operation->buffer);
}

void begin_send(struct operation *send, const struct content *content) {
    check(&send->buffer);
    put(&send->buffer, 0, content);
    send->is_active = true;
    send->was_checked = false;
}

void begin_receive(struct operation *receive, const struct content *content, int source, int tag) {
    check(&receive->buffer);
    if (receive->outcome == RECEIVED)
        expect(&receive->buffer, 0, content);
    receive->source = source;
    receive->tag = tag;
    receive->count = content->count;
    receive->is_active = true;
    receive->was_checked = false;
}

int class_of(int code) {
    int class;
    MPI_Error_class(code, &class);
    return class;
}

void handle_error(MPI_Comm *comm, int *code, ...) {
    (void)comm;
    REQUIRE(handled_code == MPI_SUCCESS);
    handled_code = *code;
}

/* A call that fails must have called the handler exactly once, and no other call may have. */
int handled(int code) {
    /* MPICH 5 returns success after the program's own handler. */
    if (MPICH_RELEASE >= 5 && code == MPI_SUCCESS)
        code = handled_code;
    if (has_own_handler)
        REQUIRE((handled_code == MPI_SUCCESS) == (code == MPI_SUCCESS));
    handled_code = MPI_SUCCESS;
    last_call_failed = code != MPI_SUCCESS;
    return code;
}

void check_envelope(const struct operation *receive, const MPI_Status *status) {
    REQUIRE(status->MPI_SOURCE == receive->source);
    REQUIRE(status->MPI_TAG == receive->tag);
    int count;
    MPI_Get_count(status, receive->buffer.element.type, &count);
    REQUIRE(count == receive->count);
}

/* The message may end within an item of a derived type. */
static void check_items(const struct operation *receive, const MPI_Status *status) {
    const struct buffer *buffer = &receive->buffer;
    if (buffer->layout < DUPLICATE || buffer->type == MPI_DATATYPE_NULL || buffer->element.is_pair)
        return;
    int count;
    /* MPICH divides by zero on a struct. */
    if (!IS_MPICH || buffer->layout != WITH_TAIL) {
        MPI_Get_elements(status, buffer->type, &count);
        REQUIRE(count == receive->count);
    }
    MPI_Get_count(status, buffer->type, &count);
    if (buffer->layout != WITH_TAIL)
        REQUIRE(count == (receive->count % buffer->unit ? MPI_UNDEFINED : receive->count / buffer->unit));
}

static void check_status(const struct operation *operation, const MPI_Status *status) {
    if (operation->outcome == TRUNCATED)
        return;
    int was_cancelled;
    MPI_Test_cancelled(status, &was_cancelled);
    REQUIRE(was_cancelled == (operation->outcome == CANCELLED));
    if (operation->outcome == RECEIVED) {
        check_envelope(operation, status);
        check_items(operation, status);
    }
}

/* MPI has said that the operation is complete, perhaps not for the first time. The buffer is the program's again, and
 * is overwritten at once: nothing may read or write it any more. */
void check_result(struct operation *operation, const MPI_Status *status) {
    if (status != MPI_STATUS_IGNORE && !operation->has_no_status)
        check_status(operation, status);
    if (operation->outcome == TRUNCATED && !operation->was_checked)
        expect_anything(&operation->buffer);
    check(&operation->buffer);
    if (operation->outcome == RECEIVED && !operation->was_checked)
        add_to_digest(&operation->buffer);
    overwrite(&operation->buffer);
    operation->was_checked = true;
}

void finish(struct operation *operation, const MPI_Status *status, int code) {
    REQUIRE(operation->is_active);
    REQUIRE(class_of(code) == (operation->outcome == TRUNCATED ? MPI_ERR_TRUNCATE : MPI_SUCCESS));
    /* MPICH 5 may leave the requests of a failed call to the program. */
    if (MPICH_RELEASE >= 5 && last_call_failed && !operation->is_persistent && operation->request != MPI_REQUEST_NULL)
        MPI_Request_free(&operation->request);
    REQUIRE((operation->request != MPI_REQUEST_NULL) == operation->is_persistent);
    check_result(operation, status);
    operation->is_active = false;
}
