/* Turning the layer on, on all ranks or on none, when MPI has started. */
#include "compress/front/front.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char layer_path[PATH_MAX];

/* The name under which we were preloaded may be relative, and the program may leave its folder. */
__attribute__((constructor)) static void find_layer(void) {
    struct place ours;
    if (*layer_path || !place_of((uintptr_t)find_layer, &ours))
        return;
    int error = errno;
    const char *front_path = ours.loaded.dlpi_name;
    char absolute[PATH_MAX];
    if (*front_path != '/' && realpath(front_path, absolute))
        front_path = absolute;
    int folder_length = basename(front_path) - front_path;
    snprintf(layer_path, sizeof layer_path, "%.*s%s", folder_length, front_path, LAYER_FILE);
    errno = error;
}

/* A serial stand-in has no profiling functions, so it is not taken for an MPI. */
static bool find_running_mpi(const void *definition, struct place *mpi) {
    int (*initialized)(int *) = hidden_definition("PMPI_Initialized", (uintptr_t)definition);
    int is_running = 0;
    return initialized && !initialized(&is_running) && is_running && place_of((uintptr_t)initialized, mpi);
}

/* Both libraries stay loaded for good. */
static void find_routes(const struct place *mpi, void *layer_library) {
    void *mpi_library = dlopen(mpi->loaded.dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    for (int slot = 0; mpi_library && slot < SLOT_COUNT; slot++) {
        const char *name = FUNCTIONS[slot].name;
        routes.of_mpi[slot] = dlsym(mpi_library, name);
        if (!routes.of_mpi[slot] || FUNCTIONS[slot].role != HANDED_OVER)
            continue;
        char in_layer[64];
        snprintf(in_layer, sizeof in_layer, "hpcsift%s", strchr(name, '_'));
        routes.of_layer[slot] = dlsym(layer_library, in_layer);
    }
    routes.synchronised = dlsym(layer_library, "hpcsift_synchronised");
    routes.session_started = dlsym(layer_library, "hpcsift_session_started");
    routes.polled_request_started = dlsym(layer_library, "hpcsift_polled_request_started");
}

static const struct layer *load_layer(const struct place *mpi, struct reason *reason) {
    if (!is_the_mpi_built_for(mpi, reason))
        return NULL;
    /* Another library's constructor may start MPI before ours has run. */
    find_layer();
    void *library = dlopen(layer_path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        refuse(reason, "The layer cannot be loaded: %s.", dlerror());
        return NULL;
    }
    const struct layer *(*attach)(const char *) = dlsym(library, "hpcsift_attach");
    const struct layer *layer = attach ? attach(LAYER_VERSION) : NULL;
    if (!layer) {
        refuse(reason, "%s is from another version of hpcsift than the library beside it.", layer_path);
        return NULL;
    }
    find_routes(mpi, library);
    return layer;
}

static bool needs_roll_call(const struct layer *layer, struct reason *reason) {
    const char *promise = setting("HPCSIFT_COMPRESS_ON_ALL_RANKS");
    bool is_promised = !strcmp(promise, "1");
    if (*promise && !is_promised && strcmp(promise, "0"))
        refuse(reason, "HPCSIFT_COMPRESS_ON_ALL_RANKS is '%s', and must be 0 or 1.", promise);
    bool is_alone = layer && layer->ranks == 1;
    return !is_promised && !is_alone;
}

static enum verdict decide(const struct layer *layer, struct reason *reason) {
    if (needs_roll_call(layer, reason)) {
        enum verdict verdict = call_roll(layer, reason);
        if (verdict != VERDICT_ON)
            return verdict;
    }
    if (!layer)
        return is_first_task() ? VERDICT_OFF_TO_REPORT : VERDICT_OFF;
    int objector = layer->agree(reason);
    if (layer->rank == 0)
        end_roll_call();
    if (objector == NO_OBJECTOR)
        return VERDICT_ON;
    return objector == layer->rank ? VERDICT_OFF_TO_REPORT : VERDICT_OFF;
}

static void start_in(const struct place *mpi, uintptr_t caller) {
    struct reason reason = {""};
    const struct layer *layer = load_layer(mpi, &reason);
    if (layer && layer->is_spawned)
        return;
    if (layer && sees_all_messages(mpi, caller, &reason))
        layer->prepare(&reason);

    enum verdict verdict = decide(layer, &reason);
    if (verdict == VERDICT_ON) {
        layer->open(turn_off);
        turn_on();
    } else if (verdict == VERDICT_OFF_TO_REPORT) {
        note_stats_path();
        report(&(struct outcome){.reason = reason.text, .ranks = layer ? layer->ranks : 0});
    }
}

void start_layer(const void *definition, uintptr_t caller) {
    /* One way of starting MPI may call another. */
    static bool has_started;
    int error = errno;
    struct place mpi;
    if (!has_started && find_running_mpi(definition, &mpi)) {
        has_started = true;
        start_in(&mpi, true_caller(caller));
        /* The program must not find our failed searches in dlerror. */
        dlerror();
    }
    errno = error;
}
