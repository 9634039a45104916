/* Going through the names that a loaded binary shares with others. */
#include "compress/front/front.h"

/* DT_GNU_HASH starts with these. A Bloom filter follows, then the buckets, and then a hash for each later symbol. */
enum { BUCKET_COUNT, FIRST_HASHED, FILTER_WORDS, FILTER_SHIFT, HEAD_LENGTH };

/* Only the hash tables tell where the exported symbols end. */
static size_t end_of_exports(const struct dl_phdr_info *binary) {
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
        return 0;
    /* The lowest bit marks the last symbol of a bucket. */
    while (!(hashes[last - head[FIRST_HASHED]] & 1))
        last++;
    return last + 1;
}

const char *first_export(const struct dl_phdr_info *binary, name_test *is_sought) {
    const ElfW(Sym) *symbols = dynamic_address(binary, DT_SYMTAB);
    const char *names = dynamic_address(binary, DT_STRTAB);
    size_t end = end_of_exports(binary);
    for (size_t index = 0; index < end; index++) {
        if (symbols[index].st_shndx != SHN_UNDEF && is_sought(names + symbols[index].st_name))
            return names + symbols[index].st_name;
    }
    return NULL;
}

static const char *first_relocated(const struct dl_phdr_info *binary, int64_t table_tag, int64_t size_tag, size_t start,
                                   name_test *is_sought) {
    const ElfW(Rela) *relocations = dynamic_address(binary, table_tag);
    const ElfW(Sym) *symbols = dynamic_address(binary, DT_SYMTAB);
    const char *names = dynamic_address(binary, DT_STRTAB);
    size_t end = dynamic_number(binary, size_tag) / sizeof *relocations;
    for (size_t index = start; index < end; index++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[index].r_info)];
        if (symbol->st_shndx == SHN_UNDEF && is_sought(names + symbol->st_name))
            return names + symbol->st_name;
    }
    return NULL;
}

/* The hash table of a binary that exports nothing does not tell where its symbols end, so we go by relocations. */
const char *first_import(const struct dl_phdr_info *binary, name_test *is_sought) {
    const char *called = first_relocated(binary, DT_JMPREL, DT_PLTRELSZ, 0, is_sought);
    if (called)
        return called;
    size_t without_symbol = dynamic_number(binary, DT_RELACOUNT);
    return first_relocated(binary, DT_RELA, DT_RELASZ, without_symbol, is_sought);
}
