#include "compress/objects/arrivals.h"

#include "compress/links/links.h"
#include "compress/streams/frames.h"
#include "compress/streams/lengths.h"

#include <string.h>
#include <sys/param.h>

static bool starts_with_header(struct buffer buffer, struct header *header) {
    if (buffer.bytes < sizeof *header || !expects_frames_from(MPI_ANY_SOURCE))
        return false;
    struct block start = buffer_read(buffer, sizeof *header);
    memcpy(header, start.bytes, sizeof *header);
    block_release(start);
    return is_header(header);
}

/* Nothing can be saved of a frame that did not fit, and it must not be taken for another later. */
static struct outcome discard_cut_frame(struct buffer buffer) {
    static const struct header NO_HEADER;
    buffer_write(buffer, &NO_HEADER, sizeof NO_HEADER);
    return (struct outcome){.error = MPI_ERR_TRUNCATE};
}

static struct outcome expand(struct buffer buffer, const struct header *header, const MPI_Status *status) {
    if (header->frame_bytes > buffer.bytes)
        return discard_cut_frame(buffer);
    struct block frame = buffer_read(buffer, header->frame_bytes);
    struct outcome outcome = {.status = *status, .error = buffer_expand(buffer, frame.bytes)};
    block_release(frame);
    if (status_bytes(status) == header->frame_bytes) {
        outcome.has_status = true;
        status_set_bytes(&outcome.status, MIN(header->message_bytes, buffer.bytes));
    }
    return outcome;
}

struct outcome expand_arrival(struct buffer buffer, const MPI_Status *status, bool has_failed) {
    size_t bytes = status_bytes(status);
    bool may_be_cut = has_failed || bytes > buffer.bytes;
    if (!may_be_cut && !is_frame_length(bytes))
        return (struct outcome){0};
    int is_cancelled = false;
    PMPI_Test_cancelled(status, &is_cancelled);
    struct header header;
    if ((is_cancelled && !has_failed) || !starts_with_header(buffer, &header))
        return (struct outcome){0};
    if (header.frame_bytes == bytes || (may_be_cut && header.frame_bytes > buffer.bytes))
        return expand(buffer, &header, status);
    return (struct outcome){0};
}

struct outcome expand_blindly(struct buffer buffer, const MPI_Status *status) {
    struct header header;
    if (!starts_with_header(buffer, &header))
        return (struct outcome){0};
    return expand(buffer, &header, status);
}

void erase_stale_frame(struct buffer buffer) {
    struct header header;
    if (starts_with_header(buffer, &header))
        discard_cut_frame(buffer);
}
