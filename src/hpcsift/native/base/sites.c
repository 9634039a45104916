#include "base/sites.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void describe_addresses(const struct dl_phdr_info *loaded, struct binary *binary) {
    binary->bias = loaded->dlpi_addr;
    binary->low = UINTPTR_MAX;
    binary->high = 0;
    binary->zeroed = 0;
    for (size_t index = 0; index < loaded->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[index];
        uintptr_t start = loaded->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD)
            continue;
        if (start < binary->low)
            binary->low = start;
        if (start + segment->p_memsz > binary->high) {
            binary->high = start + segment->p_memsz;
            binary->zeroed = start + segment->p_filesz;
        }
    }
}

static size_t rounded_up(size_t size, size_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
}

static void find_build_id(const unsigned char *notes, size_t size, size_t alignment, char *text) {
    size_t offset = 0;
    while (offset + sizeof(ElfW(Nhdr)) <= size) {
        const ElfW(Nhdr) *note = (const void *)(notes + offset);
        size_t value = offset + rounded_up(sizeof *note + note->n_namesz, alignment);
        if (value + note->n_descsz > size)
            return;
        if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && !memcmp(note + 1, "GNU", 4)) {
            for (size_t byte = 0; byte < note->n_descsz && byte < MAX_BUILD_ID_BYTES; byte++)
                snprintf(text + 2 * byte, 3, "%02x", notes[value + byte]);
        }
        offset = value + rounded_up(note->n_descsz, alignment);
    }
}

static void describe_build(const struct dl_phdr_info *loaded, struct binary *binary) {
    strcpy(binary->build_id, "-");
    for (size_t index = 0; index < loaded->dlpi_phnum; index++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[index];
        const unsigned char *start = (const void *)(loaded->dlpi_addr + segment->p_vaddr);
        size_t alignment = segment->p_align == 8 ? 8 : 4;
        if (segment->p_type == PT_NOTE)
            find_build_id(start, segment->p_memsz, alignment, binary->build_id);
    }
}

/* The kernel resolves the path, because realpath may allocate. */
static void describe_file(const struct dl_phdr_info *loaded, struct binary *binary) {
    const char *name = loaded->dlpi_name;
    if (!*name)
        name = "/proc/self/exe";
    snprintf(binary->path, sizeof binary->path, "%s", name);
    binary->size = 0;
    binary->modified_ns = 0;
    int descriptor = open(name, O_PATH | O_CLOEXEC);
    if (descriptor < 0)
        return;

    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    ssize_t length = readlink(link, binary->path, sizeof binary->path - 1);
    if (length > 0)
        binary->path[length] = '\0';
    struct stat status;
    if (!fstat(descriptor, &status)) {
        binary->size = status.st_size;
        binary->modified_ns = status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
    }
    close(descriptor);
}

void binary_describe(const struct dl_phdr_info *loaded, struct binary *binary) {
    struct shield shield;
    shield_raise(&shield);
    describe_addresses(loaded, binary);
    describe_build(loaded, binary);
    describe_file(loaded, binary);
    shield_lower(&shield);
}

struct search {
    uintptr_t address;
    struct binary *binary;
};

static int describe_if_holding(struct dl_phdr_info *loaded, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    describe_addresses(loaded, search->binary);
    if (search->address < search->binary->low || search->address >= search->binary->high)
        return false;
    binary_describe(loaded, search->binary);
    return true;
}

bool binary_at(uintptr_t address, struct binary *binary) {
    struct search search = {address, binary};
    struct shield shield;
    shield_raise(&shield);
    bool found = dl_iterate_phdr(describe_if_holding, &search);
    shield_lower(&shield);
    return found;
}

static uintptr_t unwinder_low;
static uintptr_t unwinder_high;

__attribute__((constructor)) static void find_unwinder(void) {
    struct binary unwinder;
    if (binary_at((uintptr_t)_Unwind_Backtrace, &unwinder)) {
        unwinder_low = unwinder.low;
        unwinder_high = unwinder.high;
    }
}

struct walk {
    uintptr_t caller;
    bool reached_caller;
    bool (*visit)(uintptr_t site, void *context);
    void *context;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *context) {
    struct walk *walk = context;
    uintptr_t return_address = _Unwind_GetIP(frame);
    if (!return_address)
        return _URC_END_OF_STACK;
    uintptr_t site = return_address - 1;
    if (!walk->reached_caller) {
        walk->reached_caller = site == walk->caller;
        return _URC_NO_REASON;
    }
    return walk->visit(site, walk->context) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void walk_stack(uintptr_t caller, bool (*visit)(uintptr_t site, void *context), void *context) {
    if (!visit(caller, context))
        return;
    if (unwinder_low <= caller && caller < unwinder_high)
        return;
    struct walk walk = {.caller = caller, .visit = visit, .context = context};
    _Unwind_Backtrace(visit_frame, &walk);
}
