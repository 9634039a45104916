#include "base/sites.h"

#include "mpi/guard.h"

#include <dlfcn.h>
#include <unistd.h>

static const char *file_of(void *address) {
    Dl_info found;
    if (!dladdr(address, &found) || !found.dli_fname)
        return "another library";
    return found.dli_fname;
}

/* An address in the MPI that a library is, or needs. NULL if it has none. */
static void *mpi_of(const struct link_map *library) {
    void *handle = dlopen(library->l_name, RTLD_LAZY | RTLD_NOLOAD);
    if (!handle)
        return NULL;
    void *address = dlsym(handle, "PMPI_Comm_rank");
    dlclose(handle);
    return address;
}

void refuse_a_second_mpi(void) {
    struct link_map *self;
    Dl_info unused;
    if (!dladdr1((void *)refuse_a_second_mpi, &unused, (void **)&self, RTLD_DL_LINKMAP))
        return;
    void *ours = mpi_of(self);
    for (const struct link_map *library = self->l_next; ours && library; library = library->l_next) {
        void *theirs = mpi_of(library);
        if (theirs && theirs != ours) {
            say("error: the program uses %s, but hpcsift's recorder was built for %s. "
                "Name the program's own mpicc with --mpicc.",
                file_of(theirs), file_of(ours));
            _exit(1);
        }
    }
    /* The program must not find our failed searches in dlerror. */
    dlerror();
}
