#include "compress/streams/frames.h"

#include "base/table.h"
#include "compress/streams/choice.h"
#include "compress/streams/memory.h"
#include "compress/streams/notes.h"
#include "compress/streams/peers.h"

#include <string.h>
#include <sys/param.h>

/* No common transport sends a longer message before its receive is posted. */
enum { LONGEST_EAGER_BYTES = 64 << 10 };

static size_t queued_bytes(size_t frame_bytes) {
    return MIN(frame_bytes, LONGEST_EAGER_BYTES);
}

static bool can_take_frame(const struct peer *peer) {
    size_t backlog_bytes = peer->backlog.sent_bytes - peer->backlog.acknowledged_bytes;
    return !peer->lengths.sends_no_frames && backlog_bytes < longest_backlog();
}

static uint32_t check_of(const struct header *header, int destination) {
    uint32_t words[offsetof(struct header, check) / sizeof(uint32_t)];
    memcpy(words, header, sizeof words);
    uint64_t check = mixed(destination);
    for (size_t index = 0; index < LENGTH(words); index++)
        check = mixed(check ^ words[index]);
    return check;
}

static void write_header(struct frame frame, struct peer *peer, size_t code_bytes, size_t message_bytes,
                         struct placing placing) {
    struct header header = {
        .source = EVERYONE,
        .frame_bytes = frame.size,
        .code_bytes = code_bytes,
        .message_bytes = message_bytes,
        .placing = placing,
    };
    memcpy(header.magic, job.magic, MAGIC_BYTES);
    int destination = EVERYONE;
    if (peer) {
        header.source = job.rank;
        header.number = length_used(peer, frame.size);
        peer->backlog.sent_bytes += queued_bytes(frame.size);
        destination = peer->rank;
    }
    header.check = check_of(&header, destination);
    memcpy(frame.bytes, &header, sizeof header);
    size_t used = sizeof header + code_bytes;
    memset(frame.bytes + used, 0, frame.size - used);
}

/* Fills a frame that has its full capacity, and returns the length that it needs, or 0 if it is too short. */
static size_t fill(struct frame frame, struct peer *peer, struct values message, enum value_kind kind,
                   double link_s_per_byte) {
    char *code = frame.bytes + sizeof(struct header);
    size_t code_capacity = frame.size - sizeof(struct header);
    struct plan plan = history_plan(peer, message);
    enum codec codec = choose_codec(message, kind, link_s_per_byte, &plan, code, code_capacity);
    if (codec == CODEC_RAW)
        return 0;
    if (!is_shuffled(codec))
        plan = plan_without_history();

    double started_s = processor_s();
    size_t code_bytes = encode(codec, message, &plan.prediction, plan.references, code, code_capacity);
    struct frame used = {frame.bytes, frame_length_for(peer, sizeof(struct header) + code_bytes)};
    if (!code_bytes || used.size > frame.size) {
        learn_cost(message, kind, codec, message.size, processor_s() - started_s);
        return 0;
    }
    history_commit(peer, message, &plan);
    write_header(used, peer, code_bytes, message.size, plan.placing);
    learn_cost(message, kind, codec, used.size, processor_s() - started_s);
    return used.size;
}

struct frame frame_make(struct peer *peer, struct values message, enum value_kind kind, double link_s_per_byte,
                        enum raw_cause *cause) {
    struct frame none = {0};
    *cause = RAW_NO_GAIN;
    if (!may_pay(message, kind, link_s_per_byte))
        return none;

    /* The latest receipts allow the latest references. */
    notes_read();
    *cause = RAW_MEMORY;
    size_t capacity = MIN(message.size - 1, longest_frame());
    if (message.size > longest_message() || (peer && !can_take_frame(peer)))
        return none;
    struct frame frame = {pool_resize(POOL_OUTGOING, NULL, 0, capacity), capacity};
    if (!frame.bytes)
        return none;

    size_t size = fill(frame, peer, message, kind, link_s_per_byte);
    if (!size) {
        if (capacity < longest_frame())
            *cause = RAW_NO_GAIN;
        frame_release(&frame);
        return none;
    }
    frame.bytes = pool_resize(POOL_OUTGOING, frame.bytes, capacity, size);
    if (!frame.bytes)
        end_job("there is no memory left");
    frame.size = size;
    return frame;
}

void frame_release(struct frame *frame) {
    pool_return(POOL_OUTGOING, frame->bytes, frame->size);
    *frame = (struct frame){0};
}

bool is_header(const struct header *header) {
    if (memcmp(header->magic, job.magic, MAGIC_BYTES))
        return false;
    /* A broadcast's frame is announced, and never has to be recognised. */
    return header->source != EVERYONE && header->check == check_of(header, job.rank);
}

void frame_expand(const void *frame, void *message) {
    struct header header;
    memcpy(&header, frame, sizeof header);
    const char *code = (const char *)frame + sizeof header;
    struct peer *peer = peer_of(header.source);
    const void *references[MOST_REFERENCES];
    bool is_whole = sizeof header + header.code_bytes <= header.frame_bytes &&
                    history_references(peer, &header.placing, header.message_bytes, references) &&
                    decode(code, header.code_bytes, references, message, header.message_bytes);
    if (is_whole && peer) {
        peer->backlog.taken_bytes += queued_bytes(header.frame_bytes);
        is_whole = history_keep(peer, &header.placing, message, header.message_bytes, header.frame_bytes);
        length_frame_expanded(peer, header.number);
    }
    if (!is_whole)
        end_job("a compressed message was damaged, or the program changed a buffer before its request was complete");
}
