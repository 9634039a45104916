#include "libraries.h"

#include <dlfcn.h>
#include <errno.h>

/* zstd's numbers for its parameters. */
enum { ZSTD_LEVEL = 100, ZSTD_LEAST_MATCH = 105 };

static struct {
    int (*compress)(const void *bytes, void *code, int size, int capacity);
    int (*expand)(const void *code, void *bytes, int code_size, int capacity);
} lz4;

static struct {
    void *(*new_compressor)(void);
    void *(*new_expander)(void);
    size_t (*set)(void *compressor, int parameter, int value);
    size_t (*compress)(void *compressor, void *code, size_t capacity, const void *bytes, size_t size);
    size_t (*expand)(void *expander, void *bytes, size_t capacity, const void *code, size_t code_size);
    void *compressor;
    void *expander;
} zstd;

/* A library's calls of its own functions must not reach another version that the program has. RTLD_DEEPBIND sees to
 * that, but a sanitizer ends the program that asks for it. There the program's own version is used, if it has one. */
static void *open_library(const char *path, const char *system_name, const char *function) {
    int flags = RTLD_NOW | RTLD_LOCAL;
    if (!dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path"))
        flags |= RTLD_DEEPBIND;
    else if (dlsym(RTLD_DEFAULT, function))
        return dlopen(NULL, flags);
    void *library = *path ? dlopen(path, flags) : NULL;
    return library ? library : dlopen(system_name, flags);
}

static bool open_lz4(const char *path) {
    void *library = open_library(path, "liblz4.so.1", "LZ4_versionNumber");
    if (!library)
        return false;
    lz4.compress = dlsym(library, "LZ4_compress_default");
    lz4.expand = dlsym(library, "LZ4_decompress_safe");
    return lz4.compress && lz4.expand;
}

static bool open_zstd(const char *path) {
    void *library = open_library(path, "libzstd.so.1", "ZSTD_versionNumber");
    if (!library)
        return false;
    zstd.new_compressor = dlsym(library, "ZSTD_createCCtx");
    zstd.new_expander = dlsym(library, "ZSTD_createDCtx");
    zstd.set = dlsym(library, "ZSTD_CCtx_setParameter");
    zstd.compress = dlsym(library, "ZSTD_compress2");
    zstd.expand = dlsym(library, "ZSTD_decompressDCtx");
    if (!zstd.new_compressor || !zstd.new_expander || !zstd.set || !zstd.compress || !zstd.expand)
        return false;
    zstd.compressor = zstd.new_compressor();
    zstd.expander = zstd.new_expander();
    if (!zstd.compressor || !zstd.expander)
        return false;
    /* Level 1 is the fastest with a Huffman code. Shorter matches arise by chance, and cost more than they save. */
    zstd.set(zstd.compressor, ZSTD_LEVEL, 1);
    zstd.set(zstd.compressor, ZSTD_LEAST_MATCH, 7);
    return true;
}

const char *coding_open(const char *lz4_path, const char *zstd_path) {
    int error = errno;
    const char *missing = NULL;
    if (!open_lz4(lz4_path))
        missing = "liblz4";
    else if (!open_zstd(zstd_path))
        missing = "libzstd";
    errno = error;
    return missing;
}

size_t library_compress(enum library library, const void *bytes, size_t size, void *code, size_t capacity) {
    if (library == LIBRARY_LZ4)
        return lz4.compress(bytes, code, size, capacity);
    size_t written = zstd.compress(zstd.compressor, code, capacity, bytes, size);
    /* An error is a small negative number. */
    return written <= capacity ? written : 0;
}

bool library_expand(enum library library, const void *code, size_t code_size, void *bytes, size_t size) {
    if (library == LIBRARY_LZ4)
        return lz4.expand(code, bytes, code_size, size) == (int)size;
    return zstd.expand(zstd.expander, bytes, size, code, code_size) == size;
}
