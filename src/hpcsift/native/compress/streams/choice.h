/* Which codec a message gets, if any. Messages with values of one kind and about one size form a stream. */
#pragma once
#include "compress/startup/settings.h"

#include "compress/streams/history.h"

/* Counts the message, and says whether it is worth a closer look. */
bool may_pay(struct values message, enum value_kind kind, double link_s_per_byte);
/* For a message that may pay. Now and then all codecs are tried on it, and write into `scratch`. */
enum codec choose_codec(struct values message, enum value_kind kind, double link_s_per_byte, const struct plan *plan,
                        void *scratch, size_t scratch_size);
void learn_cost(struct values message, enum value_kind kind, enum codec codec, size_t sent_bytes, double encode_s);
