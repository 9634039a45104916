/* Going through the names that a loaded binary shares with others. */
#include "compress/front/front.h"

/* DT_GNU_HASH starts with these. A Bloom filter follows, then the buckets, and then a hash for each later symbol. */
enum { BUCKET_COUNT, FIRST_HASHED, FILTER_WORDS, FILTER_SHIFT, HEAD_LENGTH };

/* Only the hash tables tell where the symbols end. */
static size_t count_symbols(const struct dl_phdr_info *binary) {
    const Elf_Symndx *older = dynamic_address(binary, DT_HASH);
    if (older)
        return older[1];
    const uint32_t *head = dynamic_address(binary, DT_GNU_HASH);
    if (!head)
        return 0;
    const uint32_t *buckets = (const void *)((const ElfW(Addr) *)(head + HEAD_LENGTH) + head[FILTER_WORDS]);
    const uint32_t *hashes = buckets + head[BUCKET_COUNT];
    uint32_t last = 0;
    for (uint32_t bucket = 0; bucket < head[BUCKET_COUNT]; bucket++) {
        if (buckets[bucket] > last)
            last = buckets[bucket];
    }
    if (!last)
        return head[FIRST_HASHED];
    /* The lowest bit marks the last symbol of a bucket. */
    while (!(hashes[last - head[FIRST_HASHED]] & 1))
        last++;
    return last + 1;
}

const char *first_symbol(const struct dl_phdr_info *binary, enum direction direction, bool (*is_sought)(const char *)) {
    const ElfW(Sym) *symbols = dynamic_address(binary, DT_SYMTAB);
    const char *names = dynamic_address(binary, DT_STRTAB);
    size_t count = count_symbols(binary);
    for (size_t index = 0; index < count; index++) {
        enum direction own = symbols[index].st_shndx == SHN_UNDEF ? IMPORTS : EXPORTS;
        if (own == direction && is_sought(names + symbols[index].st_name))
            return names + symbols[index].st_name;
    }
    return NULL;
}
