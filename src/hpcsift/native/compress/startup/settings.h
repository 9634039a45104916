/* What the user asked of `compress run`. The layer is only on if all ranks have the same settings. */
#pragma once
#include "compress/coding/coding.h"

enum policy {
    POLICY_LEARN, /* Take what is fastest on the link, by the codecs' measured costs. */
    POLICY_CODEC, /* Always take `codec`. */
    POLICY_TABLE, /* Look the codec up in the table of `compress simulate`. */
};

struct settings {
    enum policy policy;
    enum codec codec;
    /* The speed that the user stated, or 0 if it is to be measured. */
    double bit_per_s;
    /* With POLICY_TABLE, the speed of the table's link without load. */
    double table_bit_per_s;
    /* All that the layer may take in one rank: from 16 MiB to 8 GiB. */
    size_t memory_bytes;
    /* Shorter messages go raw. It is at least 256. */
    size_t least_bytes;
};
extern struct settings settings;

/* The types that the table tells apart. A complex number counts as its parts, and plain bytes as random. */
enum value_kind { KIND_INT, KIND_FLOAT, KIND_DOUBLE, KIND_CHAR, KIND_RANDOM, KIND_COUNT };

/* The table's codec for a message with this share of zeros, on a link that now has this speed. */
enum codec table_codec(enum value_kind kind, size_t bytes, double zero_share, double bit_per_s);
