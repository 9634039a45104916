/* The type of a message's values, which decides how a codec shuffles them. A derived type has that of its members. */
#include "recorder.h"

#include <stdlib.h>

/* A value type is its kind times 32 plus its width in bytes. Values of several types count as bytes. */
enum kind { UNSIGNED, SIGNED, REAL, COMPLEX };
#define VALUE_TYPE(kind, width) ((kind) << 5 | (width))
#define BYTES VALUE_TYPE(UNSIGNED, 1)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static int attribute;

void types_open(void) { PMPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &attribute, NULL); }

/* What a type was made from. A type with large counts answers only to the calls for those. */
struct envelope {
    int combiner;
#if MPI_VERSION >= 4
    MPI_Count integers, addresses, counts, types;
#else
    int integers, addresses, counts, types;
#endif
};

static struct envelope envelope_of(MPI_Datatype type) {
    struct envelope of = {0};
#if MPI_VERSION >= 4
    PMPI_Type_get_envelope_c(type, &of.integers, &of.addresses, &of.counts, &of.types, &of.combiner);
#else
    PMPI_Type_get_envelope(type, &of.integers, &of.addresses, &of.types, &of.combiner);
#endif
    return of;
}

bool is_predefined(MPI_Datatype type) { return envelope_of(type).types == 0; }

static bool among(MPI_Datatype type, const MPI_Datatype types[], size_t count) {
    while (count--)
        if (types[count] == type) return true;
    return false;
}

static uint8_t of_predefined(MPI_Datatype type) {
    const MPI_Datatype reals[] = {MPI_DOUBLE, MPI_FLOAT, MPI_DOUBLE_PRECISION, MPI_REAL, MPI_REAL8, MPI_REAL4};
    const MPI_Datatype complexes[] = {MPI_C_DOUBLE_COMPLEX,   MPI_C_FLOAT_COMPLEX,  MPI_DOUBLE_COMPLEX, MPI_COMPLEX,
                                      MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX};
    const MPI_Datatype integers[] = {MPI_INT,     MPI_LONG,    MPI_LONG_LONG, MPI_SHORT,       MPI_INT64_T,
                                     MPI_INT32_T, MPI_INT16_T, MPI_INT8_T,    MPI_SIGNED_CHAR, MPI_INTEGER,
                                     MPI_INTEGER8, MPI_INTEGER4, MPI_2INT};
    int width;
    PMPI_Type_size(type, &width);
    if (type == MPI_2INT) width /= 2;
    if (among(type, reals, COUNT_OF(reals))) return VALUE_TYPE(REAL, width);
    if (among(type, complexes, COUNT_OF(complexes)) && width <= 16) return VALUE_TYPE(COMPLEX, width);
    if (width != 1 && width != 2 && width != 4 && width != 8) return BYTES;
    return VALUE_TYPE(among(type, integers, COUNT_OF(integers)) ? SIGNED : UNSIGNED, width);
}

static uint8_t of_members(MPI_Datatype type, struct envelope of) {
    int *integers = calloc(of.integers + 1, sizeof *integers);
    MPI_Aint *addresses = calloc(of.addresses + 1, sizeof *addresses);
    MPI_Count *counts = calloc(of.counts + 1, sizeof *counts);
    MPI_Datatype *members = calloc(of.types, sizeof *members);
    uint8_t common = BYTES;
    if (integers && addresses && counts && members) {
#if MPI_VERSION >= 4
        PMPI_Type_get_contents_c(type, of.integers, of.addresses, of.counts, of.types, integers, addresses, counts,
                                 members);
#else
        PMPI_Type_get_contents(type, of.integers, of.addresses, of.types, integers, addresses, members);
#endif
        for (MPI_Count at = 0; at < of.types; at++) {
            uint8_t own = value_type_of(members[at]);
            common = at == 0 || own == common ? own : BYTES;
            if (!is_predefined(members[at])) PMPI_Type_free(&members[at]);
        }
    }
    free(integers);
    free(addresses);
    free(counts);
    free(members);
    return common;
}

uint8_t value_type_of(MPI_Datatype type) {
    struct envelope of = envelope_of(type);
    void *known;
    int found;
    if (of.types == 0) return of_predefined(type);
    PMPI_Type_get_attr(type, attribute, &known, &found);
    if (!found) PMPI_Type_set_attr(type, attribute, known = (void *)(uintptr_t)of_members(type, of));
    return (uintptr_t)known;
}
