/* Looking a name up in the binaries' own hash tables.
 *
 * dlsym would wait for a thread that is inside dlopen, and would clear the program's dlerror. It also cannot search a
 * private library without dlopen, which runs that library's constructors if they have not yet run.
 */
#include "loader/loader.h"

#include <string.h>

/* In a symbol's version, this marks one that is kept only for old programs. */
enum { SUPERSEDED = 0x8000 };

struct search {
    const char *name;
    const void *start; /* The symbols of the library after which the search starts. */
    bool is_past_start;
    void *found;
    bool is_indirect; /* Then `found` only chooses the definition, and the loader must call it. */
};

/* The head of DT_GNU_HASH. A Bloom filter follows, then the buckets, and then a hash for each symbol. */
struct gnu_table {
    uint32_t bucket_count;
    uint32_t first_symbol;
    uint32_t filter_words;
    uint32_t filter_shift;
};

static uint32_t gnu_hash(const char *name) {
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = 33 * hash + (unsigned char)*name;
    return hash;
}

/* The address of a binary's symbol, if that is the current definition of the name. */
static void *address_if_named(const struct dl_phdr_info *loaded, size_t index, struct search *search) {
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_address(loaded, DT_SYMTAB) + index;
    const char *names = dynamic_address(loaded, DT_STRTAB);
    if (symbol->st_shndx == SHN_UNDEF || strcmp(names + symbol->st_name, search->name))
        return NULL;
    const ElfW(Half) *versions = dynamic_address(loaded, DT_VERSYM);
    if (versions && versions[index] & SUPERSEDED)
        return NULL;
    search->is_indirect = ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
    return (void *)(loaded->dlpi_addr + symbol->st_value);
}

static void *in_gnu_table(const struct dl_phdr_info *loaded, const struct gnu_table *table, struct search *search) {
    const uint32_t *buckets = (const void *)((const ElfW(Addr) *)(table + 1) + table->filter_words);
    const uint32_t *hashes = buckets + table->bucket_count;
    uint32_t wanted = gnu_hash(search->name);
    for (uint32_t index = table->bucket_count ? buckets[wanted % table->bucket_count] : 0; index; index++) {
        /* The lowest bit marks the last symbol of a bucket. */
        uint32_t hash = hashes[index - table->first_symbol];
        void *found = (hash | 1) == (wanted | 1) ? address_if_named(loaded, index, search) : NULL;
        if (found || hash & 1)
            return found;
    }
    return NULL;
}

static void *in_binary(const struct dl_phdr_info *loaded, struct search *search) {
    const struct gnu_table *table = dynamic_address(loaded, DT_GNU_HASH);
    if (table)
        return in_gnu_table(loaded, table, search);
    /* Few libraries have only the older table, whose second word counts the symbols. */
    const Elf_Symndx *older = dynamic_address(loaded, DT_HASH);
    void *found = NULL;
    for (size_t index = 0; older && !found && index < older[1]; index++)
        found = address_if_named(loaded, index, search);
    return found;
}

static int search_binary(struct dl_phdr_info *loaded, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    if (search->is_past_start)
        search->found = in_binary(loaded, search);
    else
        search->is_past_start = dynamic_address(loaded, DT_SYMTAB) == search->start;
    return search->found != NULL;
}

void *definition_after(uintptr_t address, const char *name) {
    struct place library;
    if (!place_of(address, &library))
        return NULL;
    struct search search = {.name = name, .start = dynamic_address(&library.loaded, DT_SYMTAB)};
    dl_iterate_phdr(search_binary, &search);
    return search.is_indirect ? definition_beside(search.found, name) : search.found;
}

void *first_definition(const char *name) {
    return definition_after((uintptr_t)first_definition, name);
}
