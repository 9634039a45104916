/* Passes an array round the ranks, and prints "right" if it arrives. The first argument names what else happens. */
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { VALUES = 100000 };

static const char *variant = "";

static bool is(const char *name) {
    return !strcmp(variant, name);
}

static void pass_round(void) {
    static double out[VALUES];
    static double in[VALUES];
    int rank;
    int ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int next = (rank + 1) % ranks;
    int previous = (rank + ranks - 1) % ranks;
    for (int index = 0; index < VALUES; index++)
        out[index] = rank + index % 100;
    if (is("synchronous")) {
        MPI_Request request;
        MPI_Irecv(in, VALUES, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD, &request);
        MPI_Ssend(out, VALUES, MPI_DOUBLE, next, 0, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else {
        MPI_Sendrecv(out, VALUES, MPI_DOUBLE, next, 0, in, VALUES, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    bool is_right = true;
    for (int index = 0; index < VALUES; index++)
        is_right &= in[index] == previous + index % 100;
    dprintf(STDOUT_FILENO, "%s\n", is_right ? "right" : "wrong");
}

static int pass_round_at_the_end(MPI_Comm self, int key, void *value, void *extra) {
    pass_round();
    return MPI_SUCCESS;
}

#if MPI_VERSION >= 4
static MPI_Session session;

static void start_session(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_SERIALIZED");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
}

static void end_session(void) {
    MPI_Session_finalize(&session);
}
#else
#define start_session abort
#define end_session abort
#endif

static void spawn_two(const char *program) {
    MPI_Comm children;
    char *arguments[] = {"spawned", NULL};
    MPI_Comm_spawn(program, arguments, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    MPI_Barrier(children);
    MPI_Comm_disconnect(&children);
}

static void leave_parent(void) {
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    MPI_Barrier(parent);
    MPI_Comm_disconnect(&parent);
}

static int leave_at_once(MPI_Comm comm, int key, void *value, void *extra) {
    _exit(0);
}

/* MPICH deletes the world's attributes after those of MPI_COMM_SELF, and before it touches what the parent needs. */
static void finalize_in_child(void) {
    if (fork()) {
        wait(NULL);
        return;
    }
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, leave_at_once, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
    MPI_Finalize();
}

int main(int count, char **arguments) {
    if (count > 1)
        variant = arguments[1];
    setlocale(LC_ALL, "");
    if (is("outer-session"))
        start_session();
    int provided;
    MPI_Init_thread(NULL, NULL, is("multiple") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED, &provided);
    if (is("errors"))
        printf("errno %d, %s\n", errno, dlerror() ? "a dlerror" : "no dlerror");
    if (is("inner-session"))
        start_session();
    if (is("loading"))
        dlopen(arguments[2], RTLD_NOW);

    if (!is("silent"))
        pass_round();

    if (is("callback")) {
        int key;
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, pass_round_at_the_end, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    }
    if (is("spawning"))
        spawn_two(arguments[0]);
    if (is("spawned"))
        leave_parent();
    if (is("forking"))
        finalize_in_child();
    if (is("moving") && chdir("/"))
        return 1;
    if (is("locale"))
        printf("%.1f\n", 0.5);
    if (is("inner-session"))
        end_session();
    MPI_Finalize();
    if (is("outer-session"))
        end_session();
    /* No exit handler runs, as when the job is killed. */
    if (is("killed"))
        _exit(0);
}
