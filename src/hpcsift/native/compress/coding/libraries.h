/* liblz4 and libzstd, loaded while the program runs. No call takes more than a block. */
#pragma once
#include "coding.h"

enum library { LIBRARY_LZ4, LIBRARY_ZSTD };

/* Returns the bytes written, or 0 if they would be more than `capacity`. */
size_t library_compress(enum library library, const void *bytes, size_t size, void *code, size_t capacity);

/* Returns whether the code gave exactly `size` bytes. */
bool library_expand(enum library library, const void *code, size_t code_size, void *bytes, size_t size);
