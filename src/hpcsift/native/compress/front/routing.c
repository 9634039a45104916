/* Where each call goes. One that is meant for another MPI than the layer's, such as a serial stand-in, goes there. */
#include "compress/front/front.h"

#include <stdlib.h>

const struct function FUNCTIONS[SLOT_COUNT] = {
#define FUNCTION(name, ROLE, WORDS) {#name, ROLE},
#include "compress/front/calls.h"
#undef FUNCTION
};

struct routes routes;

static bool is_on;
static bool has_session;
/* The definitions that serve every caller. */
static void *linked_definitions[SLOT_COUNT];

void turn_on(void) {
    if (has_session)
        routes.session_started();
    STORE(is_on, true);
}

void turn_off(void) {
    STORE(is_on, false);
}

static void remember_for(uintptr_t caller, enum slot slot, void *definition) {
    struct scope *scope = scope_find(MPI_INTERFACE, caller);
    if (!scope) {
        scope = scope_make(caller, SLOT_COUNT);
        if (!scope)
            return;
        scope_add(MPI_INTERFACE, scope);
    }
    STORE(scope->definitions[slot], definition);
}

static void *find_definition(enum slot slot, uintptr_t caller) {
    const struct scope *scope = scope_find(MPI_INTERFACE, caller);
    void *found = scope ? LOAD(scope->definitions[slot]) : NULL;
    if (found)
        return found;

    found = hidden_definition(FUNCTIONS[slot].name, caller);
    if (!found)
        lack_definition(FUNCTIONS[slot].name);
    if (is_linked(found))
        STORE(linked_definitions[slot], found);
    else
        remember_for(caller, slot, found);
    return found;
}

void *definition_for(enum slot slot, uintptr_t caller) {
    void *linked = LOAD(linked_definitions[slot]);
    return linked ? linked : find_definition(slot, true_caller(caller));
}

static bool concerns_layer(enum slot slot, const void *definition) {
    return LOAD(is_on) && definition == routes.of_mpi[slot];
}

void *route_handed_over(enum slot slot, uintptr_t caller) {
    void *definition = definition_for(slot, caller);
    return concerns_layer(slot, definition) ? routes.of_layer[slot] : definition;
}

void *route_session(enum slot slot, uintptr_t caller) {
    void *definition = definition_for(slot, caller);
    has_session = true;
    if (concerns_layer(slot, definition))
        routes.session_started();
    return definition;
}

void *route_polled(enum slot slot, uintptr_t caller) {
    void *definition = definition_for(slot, caller);
    if (concerns_layer(slot, definition))
        routes.polled_request_started();
    return definition;
}

void *route_unsupported(enum slot slot, uintptr_t caller) {
    void *definition = definition_for(slot, caller);
    if (concerns_layer(slot, definition)) {
        say("hpcsift: error: the program called %s, which could receive a message that is still compressed. That call "
            "was not to be seen when MPI started. Run this program without `hpcsift compress run`.",
            FUNCTIONS[slot].name);
        _Exit(EXIT_FAILURE);
    }
    return definition;
}

void note_synchronisation(enum slot slot, const void *definition) {
    if (concerns_layer(slot, definition))
        routes.synchronised();
}
