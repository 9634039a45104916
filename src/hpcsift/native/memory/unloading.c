/* dlclose. dlopen has no wrapper, because it takes the search path from the binary that calls it. */
#include "memory/events.h"

#include <dlfcn.h>

EXPORTED int dlclose(void *library) {
    struct guard guard;
    guard_enter(&guard);
    before_dlclose();
    guard_leave(&guard);

    int result = NEXT(dlclose)(library);

    guard_enter(&guard);
    after_dlclose();
    guard_leave(&guard);
    return result;
}
