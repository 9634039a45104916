/* Buffers under all kinds of datatype. Where each element lies is worked out here, without MPI's help. */
#include "random.h"

#include <stddef.h>
#include <stdio.h>

enum {
    GUARD_BYTES = 64,
    /* What SHIFTED leaves free before its first element, and STRIDED and WITH_TAIL after each item. */
    GAP_BYTES = 16,
};

static size_t offset_of(const struct buffer *buffer, int index) {
    int within = index % buffer->unit;
    if (buffer->layout == SWAPPED)
        within = (within + 1) % buffer->unit;
    size_t offset = buffer->guard_bytes + index / buffer->unit * buffer->item_extent;
    if (buffer->layout == SHIFTED)
        offset += GAP_BYTES;
    return offset + (size_t)within * buffer->element.extent;
}

static MPI_Datatype derive_type(const struct buffer *buffer) {
    MPI_Datatype element = buffer->element.type;
    int unit = buffer->unit;
    MPI_Datatype type;
    MPI_Datatype inner;
    MPI_Aint start = GAP_BYTES;
    switch (buffer->layout) {
    case DUPLICATE:
        MPI_Type_dup(element, &type);
        break;
    case ABSOLUTE:
        MPI_Get_address(buffer->memory + buffer->guard_bytes, &start);
        /* fall through */
    case SHIFTED:
        MPI_Type_create_hindexed(1, &unit, &start, element, &type);
        break;
    case SWAPPED:
        /* It has no gaps, and yet its elements are not in the order of memory. */
        MPI_Type_indexed(2, (int[]){unit - 1, 1}, (int[]){1, 0}, element, &type);
        break;
    case STRIDED:
        MPI_Type_vector(unit, 1, 1, element, &inner);
        MPI_Type_create_resized(inner, 0, buffer->item_extent, &type);
        MPI_Type_free(&inner);
        break;
    case WITH_TAIL:
        MPI_Type_create_struct(2, (int[]){unit, GAP_BYTES}, (MPI_Aint[]){0, buffer->item_extent - GAP_BYTES},
                               (MPI_Datatype[]){element, MPI_CHAR}, &type);
        break;
    default:
        EITHER(Type_contiguous, unit, element, &type);
    }
    MPI_Type_commit(&type);
    return type;
}

static int choose_unit(int divisor) {
    if (one_in(&own, 3))
        return divisor;
    int unit = 1 + below(&own, 12);
    while (divisor % unit)
        unit--;
    return unit;
}

static enum layout choose_layout(struct element element, int capacity, int divisor, enum layout last) {
    enum layout layout = below(&own, LAYOUT_COUNT);
    if (one_in(&own, 2) || capacity == 0 || layout > last)
        return PLAIN;
    /* Under a derived type, the unused bytes of a long double are not always copied. */
    if (element.type == MPI_LONG_DOUBLE)
        return PLAIN;
    /* All these MPIs pack elements as they lie in memory, apart from their padding. */
    if (layout == PACKED && (element.bytes != element.extent || divisor == 1))
        return PLAIN;
    return layout;
}

int items_for(const struct buffer *buffer, int elements) {
    if (buffer->layout == PACKED)
        return elements * buffer->element.bytes;
    return elements / buffer->unit;
}

void open_buffer(struct buffer *buffer, struct element element, int capacity, int divisor, enum layout last) {
    enum layout layout = choose_layout(element, capacity, divisor, last);
    *buffer = (struct buffer){.element = element, .layout = layout, .capacity = capacity, .unit = 1};
    if (layout == WITH_TAIL)
        buffer->unit = capacity;
    else if (layout >= CONTIGUOUS)
        buffer->unit = choose_unit(divisor);
    if (layout == SWAPPED && buffer->unit == 1)
        buffer->layout = CONTIGUOUS;
    buffer->item_extent = (size_t)buffer->unit * element.extent;
    if (layout == STRIDED || layout == WITH_TAIL)
        buffer->item_extent += GAP_BYTES;

    /* Without guard bytes, AddressSanitizer also sees what is read beyond the ends. With them, a buffer is aligned only
     * as its numbers need. */
    if (!one_in(&own, 4))
        buffer->guard_bytes = GUARD_BYTES + element.extent * below(&own, 4);
    buffer->bytes = capacity / buffer->unit * buffer->item_extent + 2 * buffer->guard_bytes;
    if (layout == SHIFTED)
        buffer->bytes += GAP_BYTES;
    buffer->memory = malloc(buffer->bytes);
    buffer->image = malloc(buffer->bytes);
    overwrite(buffer);

    buffer->address = layout == ABSOLUTE ? MPI_BOTTOM : buffer->memory + buffer->guard_bytes;
    buffer->count = items_for(buffer, capacity);
    if (layout == PLAIN)
        buffer->type = element.type;
    else if (layout == PACKED)
        buffer->type = MPI_PACKED;
    else
        buffer->type = derive_type(buffer);
}

void free_type(struct buffer *buffer) {
    if (buffer->layout >= DUPLICATE && buffer->type != MPI_DATATYPE_NULL)
        MPI_Type_free(&buffer->type);
}

void close_buffer(struct buffer *buffer) {
    check(buffer);
    free_type(buffer);
    free(buffer->memory);
    free(buffer->image);
    buffer->memory = NULL;
}

void expect(struct buffer *buffer, int first, const struct content *content) {
    for (int index = 0; index < content->count; index++)
        write_element(content, index, buffer->image + offset_of(buffer, first + index));
}

void put(struct buffer *buffer, int first, const struct content *content) {
    expect(buffer, first, content);
    for (int index = 0; index < content->count; index++) {
        size_t offset = offset_of(buffer, first + index);
        memcpy(buffer->memory + offset, buffer->image + offset, buffer->element.bytes);
    }
}

/* The gaps and the guard bytes must still be untouched. */
void expect_anything(struct buffer *buffer) {
    for (int index = 0; index < buffer->capacity; index++) {
        size_t offset = offset_of(buffer, index);
        memcpy(buffer->image + offset, buffer->memory + offset, buffer->element.bytes);
    }
}

void check(const struct buffer *buffer) {
    if (memcmp(buffer->memory, buffer->image, buffer->bytes) == 0)
        return;
    size_t offset = 0;
    while (offset < buffer->bytes && buffer->memory[offset] == buffer->image[offset])
        offset++;
    fprintf(stderr, "byte %td is wrong, in %d elements of %d bytes with layout %d and %d to an item\n",
            (ptrdiff_t)(offset - buffer->guard_bytes), buffer->capacity, buffer->element.bytes, buffer->layout,
            buffer->unit);
    fail(__FILE__, __LINE__, "the buffer holds what it should");
}

void add_to_digest(const struct buffer *buffer) {
    uint64_t hash = world_rank;
    for (size_t offset = 0; offset < buffer->bytes; offset++)
        hash = hash * 31 + buffer->memory[offset];
    digest += mix(hash, buffer->bytes);
}

void overwrite(struct buffer *buffer) {
    memset(buffer->memory, 0xa5, buffer->bytes);
    memset(buffer->image, 0xa5, buffer->bytes);
}
