#include "base/sites.h"

#include "mpi/guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

static const char *file_of(void *address) {
    Dl_info found;
    if (!dladdr(address, &found) || !found.dli_fname)
        return "another library";
    return found.dli_fname;
}

/* An address in the MPI that a library is, or needs. NULL if it has none. */
static void *mpi_of(const char *library) {
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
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
    void *ours = mpi_of(self->l_name);
    for (const struct link_map *library = self->l_next; ours && library; library = library->l_next) {
        void *theirs = mpi_of(library->l_name);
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

/* Whether the executable would load an MPI without us, through any of the libraries that it names. */
static bool executable_needs_mpi(void) {
    const struct link_map *executable = _r_debug.r_map;
    uintptr_t names = 0;
    for (const ElfW(Dyn) *entry = executable->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            names = entry->d_un.d_ptr;
    }
    /* On most processors the loader has already turned that offset into an address. */
    if (names < executable->l_addr)
        names += executable->l_addr;
    for (const ElfW(Dyn) *entry = executable->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_NEEDED && mpi_of((const char *)(names + entry->d_un.d_val)))
            return true;
    }
    return false;
}

/* This library brings its MPI into every process of the command, shells and launchers too. With MPICH comes UCX, which
 * catches SIGHUP and the faults as soon as it is loaded. That would undo nohup, and make a script deaf to a hangup. */
__attribute__((constructor)) static void give_back_signals(void) {
    int error = errno;
    void (*restore_handlers)(void) = dlsym(RTLD_DEFAULT, "ucs_debug_disable_signals");
    if (restore_handlers && !executable_needs_mpi())
        restore_handlers();
    dlerror();
    errno = error;
}
