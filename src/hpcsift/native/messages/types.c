/* The type of a message's values, which decides how a codec shuffles them. A derived type has that of its members. */
#include "messages/recorder.h"

#include <stdlib.h>

/* A value type is its kind times 32 plus its width in bytes. Values of several types count as bytes. */
enum kind { UNSIGNED, SIGNED, REAL, COMPLEX };
#define VALUE_TYPE(kind, width) ((kind) << 5 | (width))
#define BYTES VALUE_TYPE(UNSIGNED, 1)

/* A derived type keeps its value type under this key. */
static int attribute;

void types_open(void) {
    PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &attribute, NULL);
}

/* How a type was made, and from how many values of each sort. A type with large counts answers only to the _c calls. */
#if MPI_VERSION >= 4
typedef MPI_Count envelope_count;
#else
typedef int envelope_count;
#endif
struct envelope {
    int combiner;
    envelope_count integers;
    envelope_count addresses;
    envelope_count counts;
    envelope_count types;
};

static struct envelope envelope_of(MPI_Datatype type) {
    struct envelope made = {0};
#if MPI_VERSION >= 4
    PMPI_Type_get_envelope_c(type, &made.integers, &made.addresses, &made.counts, &made.types, &made.combiner);
#else
    PMPI_Type_get_envelope(type, &made.integers, &made.addresses, &made.types, &made.combiner);
#endif
    return made;
}

static bool makes_predefined(int combiner) {
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

bool is_predefined(MPI_Datatype type) {
    return makes_predefined(envelope_of(type).combiner);
}

static bool is_among(MPI_Datatype type, const MPI_Datatype types[], size_t count) {
    for (size_t index = 0; index < count; index++) {
        if (types[index] == type)
            return true;
    }
    return false;
}

/* Open MPI defines Fortran's types of a fixed size only if it was built with Fortran. */
static enum kind kind_of(MPI_Datatype type, int combiner) {
    const MPI_Datatype reals[] = {
        MPI_DOUBLE,
        MPI_FLOAT,
        MPI_DOUBLE_PRECISION,
        MPI_REAL,
#if defined(MPI_REAL4) && defined(MPI_REAL8)
        MPI_REAL4,
        MPI_REAL8,
#endif
    };
    const MPI_Datatype complexes[] = {
        MPI_C_DOUBLE_COMPLEX,
        MPI_C_FLOAT_COMPLEX,
        MPI_CXX_DOUBLE_COMPLEX,
        MPI_CXX_FLOAT_COMPLEX,
        MPI_DOUBLE_COMPLEX,
        MPI_COMPLEX,
#if defined(MPI_COMPLEX8) && defined(MPI_COMPLEX16)
        MPI_COMPLEX8,
        MPI_COMPLEX16,
#endif
    };
    const MPI_Datatype integers[] = {
        MPI_INT,
        MPI_LONG,
        MPI_LONG_LONG,
        MPI_SHORT,
        MPI_SIGNED_CHAR,
        MPI_INT64_T,
        MPI_INT32_T,
        MPI_INT16_T,
        MPI_INT8_T,
        MPI_2INT,
        MPI_INTEGER,
#if defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
        MPI_INTEGER4,
        MPI_INTEGER8,
#endif
    };
    if (combiner == MPI_COMBINER_F90_REAL || is_among(type, reals, LENGTH(reals)))
        return REAL;
    if (combiner == MPI_COMBINER_F90_COMPLEX || is_among(type, complexes, LENGTH(complexes)))
        return COMPLEX;
    if (combiner == MPI_COMBINER_F90_INTEGER || is_among(type, integers, LENGTH(integers)))
        return SIGNED;
    return UNSIGNED;
}

/* Whether numpy has such a type on every machine. */
static bool is_usual_width(enum kind kind, int width) {
    if (kind == REAL)
        return width == 4 || width == 8;
    if (kind == COMPLEX)
        return width == 8 || width == 16;
    return width == 1 || width == 2 || width == 4 || width == 8;
}

static uint8_t of_predefined(MPI_Datatype type, int combiner) {
    int width;
    PMPI_Type_size(type, &width);
    if (type == MPI_2INT)
        width /= 2;
    enum kind kind = kind_of(type, combiner);
    if (!is_usual_width(kind, width))
        return BYTES;
    return VALUE_TYPE(kind, width);
}

/* Returns the types from which a type was made, or NULL. The caller frees the array, and each derived type in it. */
static MPI_Datatype *members_of(MPI_Datatype type, struct envelope made) {
    /* One more of each, since calloc may return NULL for none. */
    int *integers = calloc(made.integers + 1, sizeof *integers);
    MPI_Aint *addresses = calloc(made.addresses + 1, sizeof *addresses);
    MPI_Count *counts = calloc(made.counts + 1, sizeof *counts);
    MPI_Datatype *members = NULL;
    if (integers && addresses && counts)
        members = calloc(made.types, sizeof *members);
    if (members) {
#if MPI_VERSION >= 4
        PMPI_Type_get_contents_c(type, made.integers, made.addresses, made.counts, made.types, integers, addresses,
                                 counts, members);
#else
        PMPI_Type_get_contents(type, made.integers, made.addresses, made.types, integers, addresses, members);
#endif
    }
    free(integers);
    free(addresses);
    free(counts);
    return members;
}

static uint8_t of_derived(MPI_Datatype type, struct envelope made) {
    if (!made.types)
        return BYTES;
    MPI_Datatype *members = members_of(type, made);
    if (!members)
        return BYTES;
    uint8_t common = value_type_of(members[0]);
    for (envelope_count index = 0; index < made.types; index++) {
        if (value_type_of(members[index]) != common)
            common = BYTES;
        if (!is_predefined(members[index]))
            PMPI_Type_free(&members[index]);
    }
    free(members);
    return common;
}

uint8_t value_type_of(MPI_Datatype type) {
    struct envelope made = envelope_of(type);
    if (makes_predefined(made.combiner))
        return of_predefined(type, made.combiner);
    void *kept;
    int found;
    PMPI_Type_get_attr(type, attribute, &kept, &found);
    if (found)
        return (uintptr_t)kept;
    uint8_t value_type = of_derived(type, made);
    PMPI_Type_set_attr(type, attribute, (void *)(uintptr_t)value_type);
    return value_type;
}
