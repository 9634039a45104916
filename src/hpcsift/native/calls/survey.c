/* For `pick mpi`: asking the program's own MPI, through MPI_T, what it is and which settings it has.
 *
 * It is asked as the program ends, since by then Open MPI has dropped the transports that it does not use. The file is
 * a row of texts, each ended by a zero byte: the library's version; four for each variable, which are its name, its
 * value if that is one whole number, its choices as lines of VALUE=NAME, and its description; and an empty one at the
 * end.
 */
#include "calls/calls.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* Longer texts are cut by MPI. The longest that matter, MPICH's lists of algorithms, have under 2,000 bytes. */
enum { NAME_BYTES = 256, DESCRIPTION_BYTES = 8192 };
/* MPI_THREAD_SINGLE in Open MPI, in MPICH and in the standard's binary interface. */
enum { SINGLE_THREAD = 0 };

/* Handles are words here too. One that MPI fills must start as 0, since it may be narrower. */
static struct {
    int (*init)(int required, int *provided);
    int (*finalize)(void);
    int (*count)(int *count);
    int (*describe)(int index, char *name, int *name_length, int *verbosity, word *type, word *choices,
                    char *description, int *description_length, int *binding, int *scope);
    int (*open)(int index, void *object, word *handle, int *count);
    int (*read)(word handle, void *value);
    int (*close)(word *handle);
    int (*count_choices)(word choices, int *count, char *name, int *name_length);
    int (*choice)(word choices, int index, int *value, char *name, int *name_length);
    int (*type_name)(word type, char *name, int *length);
} mpi;

static bool find_functions(uintptr_t in_mpi) {
    mpi.init = hidden_definition("PMPI_T_init_thread", in_mpi);
    mpi.finalize = hidden_definition("PMPI_T_finalize", in_mpi);
    mpi.count = hidden_definition("PMPI_T_cvar_get_num", in_mpi);
    mpi.describe = hidden_definition("PMPI_T_cvar_get_info", in_mpi);
    mpi.open = hidden_definition("PMPI_T_cvar_handle_alloc", in_mpi);
    mpi.read = hidden_definition("PMPI_T_cvar_read", in_mpi);
    mpi.close = hidden_definition("PMPI_T_cvar_handle_free", in_mpi);
    mpi.count_choices = hidden_definition("PMPI_T_enum_get_info", in_mpi);
    mpi.choice = hidden_definition("PMPI_T_enum_get_item", in_mpi);
    mpi.type_name = hidden_definition("PMPI_Type_get_name", in_mpi);
    bool has_variables = mpi.init && mpi.finalize && mpi.count && mpi.describe && mpi.open && mpi.read && mpi.close;
    return has_variables && mpi.count_choices && mpi.choice && mpi.type_name;
}

static void write_text(FILE *file, const char *text) {
    fwrite(text, 1, strlen(text) + 1, file);
}

/* Texts are never read, since MPI may write one of any length. */
static void write_value(FILE *file, int index, word type) {
    char type_name[NAME_BYTES] = "";
    int length = 0;
    word handle = 0;
    int count = 0;
    if (mpi.type_name(type, type_name, &length) || !strcmp(type_name, "MPI_CHAR"))
        return;
    if (mpi.open(index, NULL, &handle, &count))
        return;
    union {
        unsigned long long wide;
        unsigned plain;
        int with_sign;
        bool flag;
    } value = {0};
    if (count == 1 && !mpi.read(handle, &value)) {
        if (!strcmp(type_name, "MPI_INT"))
            fprintf(file, "%d", value.with_sign);
        else if (!strcmp(type_name, "MPI_UNSIGNED"))
            fprintf(file, "%u", value.plain);
        else if (!strcmp(type_name, "MPI_C_BOOL"))
            fprintf(file, "%d", value.flag);
        else if (strstr(type_name, "MPI_UNSIGNED_LONG"))
            fprintf(file, "%llu", value.wide);
    }
    mpi.close(&handle);
}

static void write_choices(FILE *file, word choices) {
    char name[NAME_BYTES];
    int length = sizeof name;
    int count = 0;
    if (!choices || mpi.count_choices(choices, &count, name, &length))
        return;
    for (int index = 0; index < count; index++) {
        int value = 0;
        length = sizeof name;
        if (!mpi.choice(choices, index, &value, name, &length))
            fprintf(file, "%d=%s\n", value, name);
    }
}

static void write_variable(FILE *file, int index) {
    static char description[DESCRIPTION_BYTES];
    char name[NAME_BYTES] = "";
    int name_length = sizeof name;
    int description_length = sizeof description;
    int verbosity, binding, scope;
    word type = 0;
    word choices = 0;
    description[0] = '\0';
    if (mpi.describe(index, name, &name_length, &verbosity, &type, &choices, description, &description_length, &binding,
                     &scope))
        return;
    write_text(file, name);
    write_value(file, index, type);
    fputc('\0', file);
    write_choices(file, choices);
    fputc('\0', file);
    write_text(file, description);
}

static void write_variables(FILE *file, uintptr_t in_mpi) {
    int provided = 0;
    int count = 0;
    if (!find_functions(in_mpi) || mpi.init(SINGLE_THREAD, &provided))
        return;
    mpi.count(&count);
    for (int index = 0; index < count; index++)
        write_variable(file, index);
    mpi.finalize();
}

void survey_write(uintptr_t in_mpi) {
    const char *path = setting("HPCSIFT_JOB_SURVEY");
    if (!*path || process->rank > 0 || process->size == 1)
        return;
    int error = errno;
    /* Of a script's several MPI programs, the first that ends is asked. One rank alone loads no transport. */
    FILE *file = fopen(path, "wxe");
    if (file) {
        write_text(file, library_version(in_mpi));
        /* An MPI that we do not know may not survive the questions, and its name must. */
        fflush(file);
        write_variables(file, in_mpi);
        write_text(file, "");
        fclose(file);
    }
    errno = error;
}
