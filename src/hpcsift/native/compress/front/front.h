/* The library that is preloaded into every process of the command. It knows no MPI's types and links no MPI.
 *
 * It passes each call on untouched, until all ranks have agreed in MPI_Init to turn the layer on.
 */
#pragma once
#include "loader/loader.h"

#include "compress/startup/report.h"
#include "compress/startup/start.h"

enum role {
    STARTING,      /* The layer may be turned on when it returns. */
    SESSION,       /* The layer is told before it runs. */
    POLLED,        /* It makes a request that may advance only while it is tested. The layer is told first. */
    HANDED_OVER,   /* The layer runs in its place. */
    SYNCHRONISING, /* From it a program can learn that a peer has sent, so the layer is told when it returns. */
    UNSUPPORTED,   /* It would get past the layer. */
    HARMLESS,      /* It is not wrapped. */
};

/* Define FUNCTION(name, ROLE, WORDS) and include calls.h, to get each function of each call. */
#define CALL(Name, ROLE, WORDS, COUNTS)                                                                                \
    FUNCTION(Name, ROLE, WORDS)                                                                                        \
    FUNCTION(P##Name, ROLE, WORDS)                                                                                     \
    WITH_##COUNTS##_COUNTS(Name, ROLE, WORDS)
#define WITH_PLAIN_COUNTS(Name, ROLE, WORDS)
#define WITH_LARGE_COUNTS(Name, ROLE, WORDS)                                                                           \
    FUNCTION(Name##_c, ROLE, WORDS)                                                                                    \
    FUNCTION(P##Name##_c, ROLE, WORDS)

enum slot {
#define FUNCTION(name, ROLE, WORDS) SLOT_##name,
#include "compress/front/calls.h"
#undef FUNCTION
    SLOT_COUNT
};

/* routing.c. */
struct function {
    const char *name;
    enum role role;
};
extern const struct function FUNCTIONS[SLOT_COUNT];

struct routes {
    /* The functions of the MPI that was started, or NULL where it has none. */
    void *of_mpi[SLOT_COUNT];
    /* The layer's, for the calls that are handed over. */
    void *of_layer[SLOT_COUNT];
    void (*synchronised)(void);
    void (*session_started)(void);
    void (*polled_request_started)(void);
};
/* They are only followed between turn_on and turn_off. */
extern struct routes routes;
void turn_on(void);
void turn_off(void);

/* What the caller would have called without this library. If there is no such function, the process ends. */
void *definition_for(enum slot slot, uintptr_t caller);
/* The function that a wrapper of each role must call. */
void *route_handed_over(enum slot slot, uintptr_t caller);
void *route_session(enum slot slot, uintptr_t caller);
void *route_polled(enum slot slot, uintptr_t caller);
void *route_unsupported(enum slot slot, uintptr_t caller);
/* Follows a synchronising call. */
void note_synchronisation(enum slot slot, const void *definition);

/* starting.c. Follows a call of `definition`, which is MPI_Init or MPI_Init_thread. */
void start_layer(const void *definition, uintptr_t caller);

/* symbols.c. The first name that `is_sought` accepts, or NULL. */
typedef bool name_test(const char *name);
const char *first_export(const struct dl_phdr_info *binary, name_test *is_sought);
const char *first_import(const struct dl_phdr_info *binary, name_test *is_sought);

/* checks.c. Each returns whether all is well, and else gives the reason. */
bool is_the_mpi_built_for(const struct place *mpi, struct reason *reason);
/* Whether every message would pass through the layer. `caller` has started MPI. */
bool sees_all_messages(const struct place *mpi, uintptr_t caller, struct reason *reason);

/* launch.c. Finds a number that all ranks of this launch share and no other has, if the launcher allows it. */
bool find_launch_key(uint64_t *key);
/* Whether this is rank 0 by the launcher's word, or there is no launcher. */
bool is_first_task(void);

/* roll_call.c. */
enum verdict {
    VERDICT_ON,
    VERDICT_OFF,
    VERDICT_OFF_TO_REPORT, /* This rank must give the reason. */
};
/* Finds whether all ranks are able to turn the layer on. A rank that is not comes with a reason. `layer` is NULL if it
 * could not be loaded. */
enum verdict call_roll(const struct layer *layer, struct reason *reason);
/* Removes the files of a verdict "on", once all ranks have read it. */
void end_roll_call(void);
