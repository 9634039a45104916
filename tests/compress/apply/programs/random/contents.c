/* What the messages hold: their types, lengths and values. */
#include "random.h"

enum {
    FIELD_COUNT = 5,
    /* The layer's coded messages have a length of 80 modulo 128, which raw ones may have too. */
    CODED_MODULUS = 128,
    CODED_REMAINDER = 80,
};

static struct content fields[FIELD_COUNT];

static struct element choose_element(void) {
    const struct element elements[] = {
        {MPI_DOUBLE, 8, 8, REAL, 8, false},           {MPI_FLOAT, 4, 4, REAL, 4, false},
        {MPI_INT, 4, 4, INTEGER, 4, false},           {MPI_BYTE, 1, 1, INTEGER, 1, false},
        {MPI_CHAR, 1, 1, INTEGER, 1, false},          {MPI_UINT8_T, 1, 1, INTEGER, 1, false},
        {MPI_SHORT, 2, 2, INTEGER, 2, false},         {MPI_UNSIGNED, 4, 4, INTEGER, 4, false},
        {MPI_WCHAR, 4, 4, INTEGER, 4, false},         {MPI_LONG_LONG, 8, 8, INTEGER, 8, false},
        {MPI_UINT64_T, 8, 8, INTEGER, 8, false},      {MPI_AINT, 8, 8, INTEGER, 8, false},
        {MPI_C_FLOAT_COMPLEX, 8, 8, REAL, 4, false},  {MPI_C_DOUBLE_COMPLEX, 16, 16, REAL, 8, false},
        {MPI_C_BOOL, 1, 1, TRUTH, 1, false},          {MPI_2INT, 8, 8, INTEGER, 4, true},
        {MPI_FLOAT_INT, 8, 8, REAL, 4, true},         {MPI_DOUBLE_INT, 12, 16, INTEGER, 4, true},
        {MPI_LONG_DOUBLE, 16, 16, INTEGER, 8, false},
    };
    /* MPICH mishandles the padding of the last two. Real programs mostly send the first four. */
    int usable = IS_MPICH ? LENGTH(elements) - 2 : LENGTH(elements);
    int choices = one_in(&common, 2) ? 4 : usable;
    return elements[below(&common, choices)];
}

/* On both sides of the least size that is coded, and of the MPIs' eager limits. */
static int choose_bytes(void) {
    switch (below(&common, 12)) {
    case 0:
        return 0;
    case 1:
        return below(&common, 400);
    case 2:
    case 3:
        return CODED_REMAINDER + CODED_MODULUS * below(&common, 100);
    case 4:
        return 60000 + below(&common, 100000);
    case 5:
    case 6:
    case 7:
        return 4000 + below(&common, 20000);
    default:
        return 256 + below(&common, 4000);
    }
}

void choose_fields(void) {
    for (int index = 0; index < FIELD_COUNT; index++) {
        struct content *field = &fields[index];
        field->element = choose_element();
        int bytes = index == 0 ? 512 + below(&common, 2000) : choose_bytes();
        field->count = bytes / field->element.bytes;
        /* Different fields may look alike. */
        if (index > 1 && one_in(&common, 4))
            *field = fields[index - 1];
        field->pattern = one_in(&common, 3) ? DRIFTING : below(&common, PATTERN_COUNT);
        field->field = below(&common, 1000);
        field->step = 0;
    }
}

static struct content advance(struct content *field) {
    field->step++;
    return *field;
}

struct content next_content(void) {
    return advance(&fields[below(&common, FIELD_COUNT)]);
}

struct content next_short_content(void) {
    return advance(&fields[0]);
}

static int64_t value_at(const struct content *content, int index) {
    uint64_t fixed = mix(content->field, index);
    uint64_t changing = mix(fixed, content->step);
    switch (content->pattern) {
    case DRIFTING:
        return (int32_t)fixed / 4 + (int64_t)(fixed >> 62) * content->step;
    case RAMP:
        return index / 3 + content->field - content->step;
    case CONSTANT:
        return content->field + content->step;
    case REPEATED:
        return (int32_t)fixed;
    case SPARSE:
        return changing % 16 ? 0 : (int32_t)(changing >> 32);
    default:
        return changing;
    }
}

void write_element(const struct content *content, int index, unsigned char *place) {
    const struct element *element = &content->element;
    int numbers = element->bytes / element->number_bytes;
    for (int number = 0; number < numbers; number++) {
        int64_t integer = value_at(content, index * numbers + number);
        if (element->number == TRUTH)
            integer &= 1;
        double wide = integer / 1000.0;
        float narrow = wide;
        const void *value = &integer;
        /* Noise is any pattern of bits, NaNs too. */
        if (element->number == REAL && content->pattern != NOISE)
            value = element->number_bytes == sizeof wide ? (void *)&wide : (void *)&narrow;
        memcpy(place + number * element->number_bytes, value, element->number_bytes);
    }
}
