/* Taking back the loader's answer to a weak reference, where our wrapper is the only definition.
 *
 * A program asks in this way whether a function exists. mpi4py does so for MPI 4's, which Open MPI lacks.
 */
#include "loader/loader.h"

#include "base/sites.h"

#include <errno.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

static const ElfW(Phdr) * segment_holding(const struct dl_phdr_info *loaded, uint32_t type, uintptr_t address) {
    for (size_t index = 0; index < loaded->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[index];
        if (segment->p_type == type && address - (loaded->dlpi_addr + segment->p_vaddr) < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static void clear(const struct dl_phdr_info *loaded, uintptr_t *pointer) {
    const ElfW(Phdr) *segment = segment_holding(loaded, PT_LOAD, (uintptr_t)pointer);
    if (!segment || !(segment->p_flags & PF_W))
        return;
    /* The loader has protected each page whose last byte lies in this segment. */
    size_t size = getpagesize();
    uintptr_t page = (uintptr_t)pointer / size * size;
    bool is_protected = segment_holding(loaded, PT_GNU_RELRO, page + size - 1);
    if (is_protected && mprotect((void *)page, size, PROT_READ | PROT_WRITE))
        return;
    *pointer = 0;
    if (is_protected)
        mprotect((void *)page, size, PROT_READ);
}

/* The libraries of `job run` and `compress run` may both be preloaded. Only the first is called on loading, so it acts
 * for both. */
static bool is_wrapper(uintptr_t address, const struct place *behind) {
    return is_in_our_library(address) || (behind->low <= address && address < behind->high);
}

static bool has_only_wrappers(const char *name, const struct place *behind) {
    uintptr_t found = (uintptr_t)first_definition(name);
    return !found || (is_wrapper(found, behind) && !definition_after(found, name));
}

static void clear_weak_references(uintptr_t in_binary) {
    struct place place;
    if (!place_of(in_binary, &place))
        return;
    struct place behind;
    if (!place_of((uintptr_t)first_definition("__gmon_start__"), &behind))
        behind.high = 0;
    const struct dl_phdr_info *loaded = &place.loaded;
    const ElfW(Rela) *relocations = dynamic_address(loaded, DT_RELA);
    const ElfW(Sym) *symbols = dynamic_address(loaded, DT_SYMTAB);
    const char *names = dynamic_address(loaded, DT_STRTAB);
    size_t count = dynamic_number(loaded, DT_RELASZ) / sizeof *relocations;
    int error = errno;
    /* Those that need no symbol come first. */
    for (size_t index = dynamic_number(loaded, DT_RELACOUNT); index < count; index++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[index].r_info)];
        if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF)
            continue;
        uintptr_t *pointer = (uintptr_t *)(loaded->dlpi_addr + relocations[index].r_offset);
        const char *name = names + symbol->st_name;
        if (is_wrapper(*pointer, &behind) && strcmp(name, "__gmon_start__") && has_only_wrappers(name, &behind))
            clear(loaded, pointer);
    }
    errno = error;
}

/* The C library's start-up code in each binary calls this, if it exists, before that binary's constructors. It is meant
 * for gprof. A program that was built for gprof has its own, and that one counts. */
static void on_loading(void) {
    count_linked_binaries();
    clear_weak_references(CALLER);
}
EXPORTED void __gmon_start__(void) __attribute__((alias("on_loading")));

__attribute__((constructor)) static void clear_those_of_the_executable(void) {
    clear_weak_references(getauxval(AT_ENTRY));
}
