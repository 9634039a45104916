#include "compress/objects/buffers.h"

#include "compress/streams/frames.h"
#include "compress/streams/memory.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A communicator of this rank alone, which returns errors. */
static MPI_Comm private_self;

static struct basic_type basic_types[64];
static size_t basic_type_count;

static void add_types(const MPI_Datatype types[], size_t count, enum value_kind kind, unsigned numbers) {
    for (size_t index = 0; index < count; index++) {
        /* An MPI that was built without Fortran has null handles for its types, or empty ones. */
        unsigned size = buffer_of(NULL, 1, types[index]).bytes;
        unsigned width = size / numbers;
        if (width != 1 && width != 2 && width != 4 && width != 8)
            continue;
        enum value_kind by_width = kind == KIND_DOUBLE && width < 8 ? KIND_FLOAT : kind;
        basic_types[basic_type_count++] = (struct basic_type){types[index], size, width, by_width};
    }
}

/* MPI may change the bits of a bool or of a long double's padding as it copies them, so those are not here. */
static void list_basic_types(void) {
    MPI_Datatype reals[] = {MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL};
    MPI_Datatype complexes[] = {MPI_DOUBLE_COMPLEX,  MPI_COMPLEX,           MPI_C_DOUBLE_COMPLEX,
                                MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX};
    MPI_Datatype bytes[] = {MPI_BYTE, MPI_UNSIGNED_CHAR, MPI_UINT8_T};
    MPI_Datatype characters[] = {MPI_CHAR, MPI_SIGNED_CHAR, MPI_INT8_T, MPI_CHARACTER};
    MPI_Datatype integers[] = {MPI_INT,
                               MPI_INTEGER,
                               MPI_UNSIGNED,
                               MPI_LONG,
                               MPI_UNSIGNED_LONG,
                               MPI_LONG_LONG,
                               MPI_UNSIGNED_LONG_LONG,
                               MPI_SHORT,
                               MPI_UNSIGNED_SHORT,
                               MPI_INT16_T,
                               MPI_INT32_T,
                               MPI_INT64_T,
                               MPI_UINT16_T,
                               MPI_UINT32_T,
                               MPI_UINT64_T,
                               MPI_AINT,
                               MPI_OFFSET,
                               MPI_COUNT};
    add_types(reals, LENGTH(reals), KIND_DOUBLE, 1);
    add_types(bytes, LENGTH(bytes), KIND_RANDOM, 1);
    add_types(integers, LENGTH(integers), KIND_INT, 1);
    add_types(complexes, LENGTH(complexes), KIND_DOUBLE, 2);
    add_types(characters, LENGTH(characters), KIND_CHAR, 1);
#if defined(MPI_REAL4) && defined(MPI_REAL8) && defined(MPI_COMPLEX8) && defined(MPI_COMPLEX16)
    add_types((MPI_Datatype[]){MPI_REAL4, MPI_REAL8}, 2, KIND_DOUBLE, 1);
    add_types((MPI_Datatype[]){MPI_COMPLEX8, MPI_COMPLEX16}, 2, KIND_DOUBLE, 2);
#endif
#if defined(MPI_INTEGER2) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
    add_types((MPI_Datatype[]){MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8}, 3, KIND_INT, 1);
#endif
}

void buffers_open(void) {
    REAL(Comm_split)(MPI_COMM_SELF, 0, 0, &private_self);
    PMPI_Comm_set_errhandler(private_self, MPI_ERRORS_RETURN);
    list_basic_types();
}

void buffers_close(void) {
    REAL(Comm_free)(&private_self);
}

struct buffer buffer_of(const void *start, MPI_Count count, MPI_Datatype type) {
    MPI_Count size = 0;
    if (count > 0 && type && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return (struct buffer){(void *)start, count, type, size > 0 ? size * count : 0};
}

/* One item of this type has more bytes than an int can count. It lasts until the next is made. */
static MPI_Datatype huge_type(size_t bytes) {
    enum { UNIT_BYTES = 1 << 30 };
    static MPI_Datatype type;
    if (type)
        REAL(Type_free)(&type);
    MPI_Datatype unit;
    PMPI_Type_contiguous(UNIT_BYTES, MPI_PACKED, &unit);
    int counts[] = {bytes / UNIT_BYTES, bytes % UNIT_BYTES};
    MPI_Aint offsets[] = {0, bytes - bytes % UNIT_BYTES};
    PMPI_Type_create_struct(2, counts, offsets, (MPI_Datatype[]){unit, MPI_PACKED}, &type);
    PMPI_Type_commit(&type);
    REAL(Type_free)(&unit);
    return type;
}

struct buffer buffer_of_bytes(const void *start, size_t bytes) {
    if (bytes > INT_MAX)
        return (struct buffer){(void *)start, 1, huge_type(bytes), bytes};
    return (struct buffer){(void *)start, bytes, MPI_PACKED, bytes};
}

static int combiner_of(MPI_Datatype type) {
    int combiner = MPI_COMBINER_NAMED;
#if MPI_VERSION >= 4
    MPI_Count integers, addresses, counts, types;
    PMPI_Type_get_envelope_c(type, &integers, &addresses, &counts, &types, &combiner);
#else
    int integers, addresses, types;
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
#endif
    return combiner;
}

/* The one type that a contiguous type or a duplicate was made from. */
static MPI_Datatype inner_type(MPI_Datatype type) {
    int integer;
    MPI_Aint address;
    MPI_Datatype inner;
#if MPI_VERSION >= 4
    MPI_Count count;
    PMPI_Type_get_contents_c(type, 1, 1, 1, 1, &integer, &address, &count, &inner);
#else
    PMPI_Type_get_contents(type, 1, 1, 1, &integer, &address, &inner);
#endif
    return inner;
}

bool is_predefined(MPI_Datatype type) {
    int combiner = combiner_of(type);
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

const struct basic_type *basic_type_of(MPI_Datatype type) {
    for (size_t index = 0; index < basic_type_count; index++) {
        if (basic_types[index].type == type)
            return &basic_types[index];
    }
    int combiner = combiner_of(type);
    if (combiner != MPI_COMBINER_CONTIGUOUS && combiner != MPI_COMBINER_DUP)
        return NULL;
    MPI_Datatype inner = inner_type(type);
    const struct basic_type *basic = basic_type_of(inner);
    if (!is_predefined(inner))
        REAL(Type_free)(&inner);
    return basic;
}

/* The kernel reads the new mask before it refuses the operation, so this asks whether an address can be read. */
bool is_in_host_memory(const void *start) {
    int error = errno;
    uintptr_t word = (uintptr_t)start / sizeof(uint64_t) * sizeof(uint64_t);
    syscall(SYS_rt_sigprocmask, -1L, word, NULL, (size_t)(_NSIG / 8));
    bool is_readable = word && errno != EFAULT;
    errno = error;
    return is_readable;
}

bool is_plain(struct buffer buffer) {
    return basic_type_of(buffer.type) && is_in_host_memory(buffer.start);
}

int buffer_copy(struct buffer from, struct buffer to) {
    if (from.bytes > to.bytes)
        return MPI_ERR_TRUNCATE;
    return REAL_LARGE(Sendrecv)(from.start, from.count, from.type, 0, 0, to.start, to.count, to.type, 0, 0,
                                private_self, MPI_STATUS_IGNORE);
}

/* MPI sends only whole elements. */
static struct block read_through_mpi(struct buffer buffer, size_t bytes) {
    size_t element_bytes = buffer.bytes / buffer.count;
    struct buffer elements = buffer_of(buffer.start, howmany(bytes, element_bytes), buffer.type);
    struct block block = {pool_demand(POOL_INCOMING, elements.bytes), elements.bytes};
    if (buffer_copy(elements, buffer_of_bytes(block.bytes, block.size)) != MPI_SUCCESS)
        end_job("a buffer of the program's cannot be read");
    return block;
}

struct block buffer_read(struct buffer buffer, size_t bytes) {
    if (!bytes)
        return (struct block){0};
    if (!is_plain(buffer))
        return read_through_mpi(buffer, bytes);
    struct block block = {pool_demand(POOL_INCOMING, bytes), bytes};
    memcpy(block.bytes, buffer.start, bytes);
    return block;
}

void block_release(struct block block) {
    pool_return(POOL_INCOMING, block.bytes, block.size);
}

int buffer_write(struct buffer buffer, const void *bytes, size_t size) {
    size_t fitting = MIN(size, buffer.bytes);
    int code = MPI_SUCCESS;
    if (fitting && is_plain(buffer))
        memcpy(buffer.start, bytes, fitting);
    else if (fitting)
        code = buffer_copy(buffer_of_bytes(bytes, fitting), buffer);
    if (code == MPI_SUCCESS && fitting < size)
        return MPI_ERR_TRUNCATE;
    return code;
}

int buffer_expand(struct buffer buffer, const void *frame) {
    struct header header;
    memcpy(&header, frame, sizeof header);
    if (header.message_bytes <= buffer.bytes && is_plain(buffer)) {
        frame_expand(frame, buffer.start);
        return MPI_SUCCESS;
    }
    struct block message = {pool_demand(POOL_INCOMING, header.message_bytes), header.message_bytes};
    frame_expand(frame, message.bytes);
    int code = buffer_write(buffer, message.bytes, message.size);
    block_release(message);
    return code;
}

size_t status_bytes(const MPI_Status *status) {
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return MAX(bytes, 0);
}

void status_set_bytes(MPI_Status *status, size_t bytes) {
    PMPI_Status_set_elements_x(status, MPI_BYTE, bytes);
}

void status_copy(const MPI_Status *from, MPI_Status *to) {
    if (to == MPI_STATUS_IGNORE)
        return;
    int error = to->MPI_ERROR;
    *to = *from;
    to->MPI_ERROR = error;
}
