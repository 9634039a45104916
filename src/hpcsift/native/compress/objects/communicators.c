#include "compress/objects/communicators.h"

#include "compress/streams/memory.h"
#include "compress/streams/peers.h"

#include <limits.h>
#include <stdlib.h>

enum { NOT_TRANSLATED = INT_MIN };

bool has_started_a_session;

/* An attribute ties our record to the communicator, so MPI tells us when the handle may come to mean another. */
static int attribute_key;
static struct communicator *last_used;

/* The program's own attribute callbacks may still communicate after ours has run, so the record outlives that. */
struct ending {
    MPI_Comm handle;
    struct communicator *communicator;
    struct ending *outer;
};
static struct ending *endings;

static void mark_freed(struct communicator *communicator) {
    if (last_used == communicator)
        last_used = NULL;
    communicator->handle = MPI_COMM_NULL;
    communicator_release(communicator);
}

static struct ending *ending_of(MPI_Comm handle) {
    struct ending *ending = endings;
    while (ending && ending->handle != handle)
        ending = ending->outer;
    return ending;
}

static int delete_attribute(MPI_Comm handle, int key, void *communicator, void *extra) {
    (void)key;
    (void)extra;
    struct ending *ending = ending_of(handle);
    if (!ending)
        mark_freed(communicator);
    return MPI_SUCCESS;
}

void communicators_open(void) {
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, delete_attribute, &attribute_key, NULL);
}

/* Open MPI's duplicates share their group. To compare other groups takes it a time that grows as their size squared. */
static bool has_group_of_world(MPI_Comm handle) {
    MPI_Group group;
    MPI_Group world;
    PMPI_Comm_group(handle, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    bool is_same = group == world || handle == job.world;
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return is_same;
}

static struct communicator *new_communicator(MPI_Comm handle) {
    struct communicator *communicator = new_record(sizeof *communicator);
    communicator->handle = handle;
    communicator->references = 1;
    TAILQ_INIT(&communicator->stash);
    int is_inter = false;
    PMPI_Comm_test_inter(handle, &is_inter);
    communicator->is_inter = is_inter;
    PMPI_Comm_rank(handle, &communicator->rank);
    if (is_inter)
        PMPI_Comm_remote_size(handle, &communicator->size);
    else
        PMPI_Comm_size(handle, &communicator->size);
    communicator->has_world_order = !is_inter && has_group_of_world(handle);
    return communicator;
}

static struct communicator *attached_to(MPI_Comm handle) {
    struct communicator *communicator;
    int is_attached = false;
    PMPI_Comm_get_attr(handle, attribute_key, &communicator, &is_attached);
    return is_attached ? communicator : NULL;
}

struct communicator *communicator_of(MPI_Comm handle) {
    if (!handle || handle == MPI_COMM_NULL)
        return NULL;
    if (last_used && last_used->handle == handle)
        return last_used;
    struct ending *ending = ending_of(handle);
    if (ending) {
        if (!ending->communicator)
            ending->communicator = new_communicator(handle);
        return ending->communicator;
    }
    last_used = attached_to(handle);
    if (!last_used) {
        last_used = new_communicator(handle);
        PMPI_Comm_set_attr(handle, attribute_key, last_used);
    }
    return last_used;
}

struct communicator *communicator_retain(struct communicator *communicator) {
    communicator->references++;
    return communicator;
}

void communicator_release(struct communicator *communicator) {
    if (--communicator->references)
        return;
    free(communicator->world_ranks);
    free(communicator);
}

static bool has_handler(MPI_Comm handle, MPI_Errhandler expected) {
    MPI_Errhandler handler;
    PMPI_Comm_get_errhandler(handle, &handler);
    bool is_expected = handler == expected;
    PMPI_Errhandler_free(&handler);
    return is_expected;
}

int communicator_free(MPI_Comm *handle, int (*free_in_mpi)(MPI_Comm *)) {
    if (!handle || !*handle || *handle == MPI_COMM_NULL || *handle == MPI_COMM_WORLD || *handle == MPI_COMM_SELF)
        return free_in_mpi(handle);
    struct ending ending = {*handle, attached_to(*handle), endings};
    endings = &ending;
    /* MPICH would keep the attribute until the last request is complete. */
    if (ending.communicator) {
        PMPI_Comm_delete_attr(*handle, attribute_key);
        ending.communicator->returned_errors = has_handler(*handle, MPI_ERRORS_RETURN);
    }
    int code = free_in_mpi(handle);
    endings = ending.outer;
    if (ending.communicator && code == MPI_SUCCESS)
        mark_freed(ending.communicator);
    else if (ending.communicator)
        PMPI_Comm_set_attr(ending.handle, attribute_key, ending.communicator);
    return code;
}

static int translated(const struct communicator *communicator, int rank) {
    MPI_Group group;
    MPI_Group world;
    if (communicator->is_inter)
        PMPI_Comm_remote_group(communicator->handle, &group);
    else
        PMPI_Comm_group(communicator->handle, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    int world_rank = MPI_UNDEFINED;
    PMPI_Group_translate_ranks(group, 1, &rank, world, &world_rank);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return world_rank;
}

int world_rank_of(struct communicator *communicator, int rank) {
    if (rank == MPI_ANY_SOURCE)
        return MPI_ANY_SOURCE;
    if (rank < 0 || rank >= communicator->size)
        return MPI_UNDEFINED;
    if (communicator->has_world_order)
        return rank;
    if (!communicator->world_ranks) {
        communicator->world_ranks = new_record(communicator->size * sizeof(int));
        for (int index = 0; index < communicator->size; index++)
            communicator->world_ranks[index] = NOT_TRANSLATED;
    }
    if (communicator->world_ranks[rank] == NOT_TRANSLATED) {
        if (communicator->handle == MPI_COMM_NULL)
            return MPI_ANY_SOURCE;
        communicator->world_ranks[rank] = translated(communicator, rank);
    }
    return communicator->world_ranks[rank];
}

static MPI_Comm handle_for_errors(const struct communicator *communicator) {
    if (communicator->handle == MPI_COMM_NULL)
        return MPI_COMM_WORLD;
    return communicator->handle;
}

int raise_error(struct communicator *communicator, int code) {
    if (code != MPI_SUCCESS && !(communicator->handle == MPI_COMM_NULL && communicator->returned_errors))
        PMPI_Comm_call_errhandler(handle_for_errors(communicator), code);
    return code;
}

struct communicator *mpich_default_for_errors(void) {
#if MPICH_NUMVERSION >= 40200000
    if (!has_handler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL))
        return communicator_of(MPI_COMM_SELF);
#endif
    return communicator_of(MPI_COMM_WORLD);
}

MPI_Errhandler silence(struct communicator *communicator) {
    MPI_Errhandler handler;
    PMPI_Comm_get_errhandler(handle_for_errors(communicator), &handler);
    PMPI_Comm_set_errhandler(handle_for_errors(communicator), MPI_ERRORS_RETURN);
    return handler;
}

void end_silence(struct communicator *communicator, MPI_Errhandler handler) {
    PMPI_Comm_set_errhandler(handle_for_errors(communicator), handler);
    PMPI_Errhandler_free(&handler);
}
