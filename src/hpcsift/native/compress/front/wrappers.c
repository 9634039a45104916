/* The functions that the program calls in place of MPI's own. Fortran's bindings call these too.
 *
 * Each passes its arguments on as words. There are hundreds, so they have no branches, which would slow the compiler.
 */
#include "compress/front/front.h"

#include "base/sites.h"
#include "job/words.h"

#define WORDS_0(P)
#define PARAMETERS(WORDS) WORDS_##WORDS(AS_WORD)
#define ARGUMENTS(WORDS) WORDS_##WORDS(AS_ARGUMENT)

#define ROUTED_WRAPPER(name, WORDS, route)                                                                             \
    EXPORTED int name(PARAMETERS(WORDS)) {                                                                             \
        __typeof__(&name) target = route(SLOT_##name, CALLER);                                                         \
        return target(ARGUMENTS(WORDS));                                                                               \
    }
#define HANDED_OVER_WRAPPER(name, WORDS) ROUTED_WRAPPER(name, WORDS, route_handed_over)
#define SESSION_WRAPPER(name, WORDS) ROUTED_WRAPPER(name, WORDS, route_session)
#define POLLED_WRAPPER(name, WORDS) ROUTED_WRAPPER(name, WORDS, route_polled)
#define UNSUPPORTED_WRAPPER(name, WORDS) ROUTED_WRAPPER(name, WORDS, route_unsupported)

#define FOLLOWED_WRAPPER(name, WORDS, afterwards)                                                                      \
    EXPORTED int name(PARAMETERS(WORDS)) {                                                                             \
        __typeof__(&name) definition = definition_for(SLOT_##name, CALLER);                                            \
        void *outer_function = running_function;                                                                       \
        running_function = definition;                                                                                 \
        int error = definition(ARGUMENTS(WORDS));                                                                      \
        running_function = outer_function;                                                                             \
        afterwards;                                                                                                    \
        return error;                                                                                                  \
    }
#define STARTING_WRAPPER(name, WORDS) FOLLOWED_WRAPPER(name, WORDS, start_layer(definition, CALLER))
#define SYNCHRONISING_WRAPPER(name, WORDS) FOLLOWED_WRAPPER(name, WORDS, note_synchronisation(SLOT_##name, definition))

#define HARMLESS_WRAPPER(name, WORDS)

#define FUNCTION(name, ROLE, WORDS) ROLE##_WRAPPER(name, WORDS)
#include "compress/front/calls.h"

/* GCC's AddressSanitizer refuses to start behind a preloaded library, which might hide its malloc. This one does not.
 */
EXPORTED const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
