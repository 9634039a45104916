/* Built with another MPI than the program's, the recorder would pass it handles that it cannot read, and crash. */
#include "recorder.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

static const char *file_of(void *address) {
    Dl_info info;
    return dladdr(address, &info) && info.dli_fname ? info.dli_fname : "another library";
}

/* Where the object, or a library that it needs, has its MPI. */
static void *mpi_of(const char *path) {
    void *object = *path ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = object ? dlsym(object, "PMPI_Comm_rank") : NULL;
    if (object) dlclose(object);
    return found;
}

void refuse_a_second_mpi(void) {
    struct link_map *self, *object;
    Dl_info info;
    if (!dladdr1((void *)refuse_a_second_mpi, &info, (void **)&self, RTLD_DL_LINKMAP)) return;
    void *ours = mpi_of(self->l_name);
    for (object = self; ours && object; object = object->l_next) {
        void *theirs = mpi_of(object->l_name);
        if (!theirs || theirs == ours) continue;
        fprintf(stderr, "error: the program uses %s, but hpcsift's recorder was built for %s. "
                        "Name the program's own mpicc with --mpicc.\n", file_of(theirs), file_of(ours));
        _exit(1);
    }
}
