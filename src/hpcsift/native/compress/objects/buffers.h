/* The program's buffers, of any type and in any memory. */
#pragma once
#include "compress/calls/layer.h"

#include "compress/startup/settings.h"

/* MPI's own function in the form that takes the largest counts. */
#if MPI_VERSION >= 4
#define REAL_LARGE(Name) REAL(Name##_c)
#else
#define REAL_LARGE(Name) REAL(Name)
#endif

struct buffer {
    void *start;
    MPI_Count count;
    MPI_Datatype type;
    /* 0 if the count or the type is not valid, so that MPI gets the call and reports that. */
    size_t bytes;
};

struct basic_type {
    MPI_Datatype type;
    unsigned size;
    /* Of one number, which is half of a complex value. */
    unsigned width;
    enum value_kind kind;
};

/* Memory of POOL_INCOMING. */
struct block {
    void *bytes;
    size_t size;
};

void buffers_open(void);
void buffers_close(void);

struct buffer buffer_of(const void *start, MPI_Count count, MPI_Datatype type);
/* As MPI_PACKED, which matches any type. Hand it to MPI before making the next. */
struct buffer buffer_of_bytes(const void *start, size_t bytes);

bool is_predefined(MPI_Datatype type);
/* The type whose values, with no gaps, make up this one. NULL if there is none that MPI copies bit for bit. */
const struct basic_type *basic_type_of(MPI_Datatype type);
/* False for a GPU's memory. */
bool is_in_host_memory(const void *start);
/* Whether the layer can read and write the buffer as plain bytes. */
bool is_plain(struct buffer buffer);

/* At least the first so many bytes of the buffer's data, as they travel. */
struct block buffer_read(struct buffer buffer, size_t bytes);
void block_release(struct block block);
/* As a message from one to the other would. Returns MPI_ERR_TRUNCATE or MPI's own error code, and raises neither. */
int buffer_copy(struct buffer from, struct buffer to);
/* Writes as much as fits, and returns as buffer_copy. */
int buffer_write(struct buffer buffer, const void *bytes, size_t size);
/* The same for the message of a frame. */
int buffer_expand(struct buffer buffer, const void *frame);

/* The bytes that a status tells of. */
size_t status_bytes(const MPI_Status *status);
void status_set_bytes(MPI_Status *status, size_t bytes);
/* Leaves MPI_ERROR alone, as all but the calls on several requests must. `to` may be MPI_STATUS_IGNORE. */
void status_copy(const MPI_Status *from, MPI_Status *to);
