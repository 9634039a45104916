/* Whether this process can be trusted never to get a message past the layer, judged by its binaries' symbols. */
#include "compress/front/front.h"

#include <string.h>
#include <strings.h>

/* An MPI call that receives, probes or completes has one of these in its name. */
static const char *const RECEIVING_MARKS[] = {"recv", "receive",     "probe",    "wait",
                                              "test", "request_get", "complete", "progress"};
/* The ways in which compilers spell a call of Fortran's bindings. */
static const char *const FORTRAN_NAMES[] = {"mpi_recv", "mpi_recv_",     "mpi_recv__",
                                            "MPI_RECV", "mpi_recv_f08_", "mpi_recv_f08ts_"};

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

static const char *name_of(const struct dl_phdr_info *binary) {
    return *binary->dlpi_name ? binary->dlpi_name : "The program";
}

bool is_the_mpi_built_for(const struct place *mpi, struct reason *reason) {
    const char *names = dynamic_address(&mpi->loaded, DT_STRTAB);
    const char *soname = names + dynamic_number(&mpi->loaded, DT_SONAME);
    if (!strcmp(soname, LAYER_MPI))
        return true;
    return refuse(reason,
                  "The program uses %s, but the layer was built for %s. Name the program's own mpicc with --mpicc.",
                  name_of(&mpi->loaded), LAYER_MPI);
}

static bool is_fortran_receive(const char *name) {
    for (size_t index = 0; index < LENGTH(FORTRAN_NAMES); index++) {
        if (!strcmp(name, FORTRAN_NAMES[index]))
            return true;
    }
    return false;
}

static bool looks_like_receiving(const char *name) {
    if (!starts_with(name, "MPI_") && !starts_with(name, "MPIX_"))
        return false;
    for (size_t index = 0; index < LENGTH(RECEIVING_MARKS); index++) {
        if (strcasestr(name, RECEIVING_MARKS[index]))
            return true;
    }
    return false;
}

static bool is_unknown_receive(const char *name) {
    if (!looks_like_receiving(name))
        return false;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (!strcmp(name, FUNCTIONS[slot].name))
            return false;
    }
    return true;
}

static bool knows_all_calls(const struct place *mpi, struct reason *reason) {
    const char *file = name_of(&mpi->loaded);
    if (first_export(&mpi->loaded, is_fortran_receive))
        return refuse(reason, "%s holds its own Fortran bindings, whose calls could get past the layer.", file);
    const char *unknown = first_export(&mpi->loaded, is_unknown_receive);
    if (unknown)
        return refuse(reason, "%s has %s, which the layer does not know, and which might receive.", file, unknown);
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        if (FUNCTIONS[slot].role == HANDED_OVER && routes.of_mpi[slot] && !routes.of_layer[slot])
            return refuse(reason,
                          "%s has %s, which the layer was built without. Name the program's own mpicc with --mpicc.",
                          file, FUNCTIONS[slot].name);
    }
    return true;
}

static bool has_no_tool_behind(uintptr_t caller, struct reason *reason) {
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const struct function *function = &FUNCTIONS[slot];
        bool must_be_seen = function->role != STARTING && function->role != HARMLESS;
        /* This search is far quicker than the next, and nearly always settles it. */
        if (!must_be_seen || !routes.of_mpi[slot] || first_definition(function->name) == routes.of_mpi[slot])
            continue;
        void *next = hidden_definition(function->name, caller);
        struct place tool;
        if (next != routes.of_mpi[slot] && place_of((uintptr_t)next, &tool))
            return refuse(reason,
                          "%s wraps %s between the layer and MPI. If it is a tool, put it in LD_PRELOAD, where it "
                          "comes before the layer.",
                          name_of(&tool.loaded), function->name);
    }
    return true;
}

/* Fortran's names differ from C's in their case and their ending. */
static bool is_unsupported(const char *name) {
    if (strncasecmp(name, "MPIX_", strlen("MPIX_")) && strncasecmp(name, "PMPIX_", strlen("PMPIX_")))
        return false;
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        const struct function *function = &FUNCTIONS[slot];
        if (function->role == UNSUPPORTED && !strncasecmp(name, function->name, strlen(function->name)))
            return true;
    }
    return false;
}

static int find_unsupported_import(struct dl_phdr_info *binary, size_t size, void *reason) {
    (void)size;
    /* MPI's own bindings, such as libmpifort, import every call. */
    bool is_part_of_mpi = starts_with(basename(binary->dlpi_name), "libmpi");
    const char *imported = is_part_of_mpi ? NULL : first_import(binary, is_unsupported);
    if (imported)
        refuse(reason, "%s calls %s, which the layer does not support.", name_of(binary), imported);
    return imported != NULL;
}

bool sees_all_messages(const struct place *mpi, uintptr_t caller, struct reason *reason) {
    return knows_all_calls(mpi, reason) && has_no_tool_behind(caller, reason) &&
           !dl_iterate_phdr(find_unsupported_import, reason);
}
