/* How much of its time a rank has waited for a core. That wait passes for computing, which the analysis warns of.
 *
 * It is left as a note such as `core-wait-45`, in percent. The note is renewed whenever the run's length has doubled,
 * so a rank that is killed has one too. */
#include "messages/recorder.h"

#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static uint64_t waited_before_ns;
static uint64_t next_note_ns = 1000000000;
static int noted_percent;

/* The second number of the main thread's schedstat, or 0 where the kernel keeps none. */
static uint64_t waited_ns(void) {
    int error = errno;
    char text[128] = "";
    int descriptor = open("/proc/self/schedstat", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        if (read(descriptor, text, sizeof text - 1) < 0)
            text[0] = '\0';
        close(descriptor);
    }
    const char *second = strchr(text, ' ');
    uint64_t waited = second ? strtoull(second, NULL, 10) : 0;
    errno = error;
    return waited;
}

void core_wait_open(void) {
    waited_before_ns = waited_ns();
}

void core_wait_note(uint64_t elapsed_ns) {
    uint64_t waited = waited_ns();
    if (waited <= waited_before_ns || !elapsed_ns)
        return;
    int percent = 100 * (waited - waited_before_ns) / elapsed_ns;
    int earlier = __atomic_exchange_n(&noted_percent, percent, __ATOMIC_RELAXED);
    if (percent == earlier)
        return;
    char name[32];
    snprintf(name, sizeof name, "core-wait-%d", percent);
    folder_note(name);
    snprintf(name, sizeof name, "core-wait-%d", earlier);
    folder_remove_note(name);
}

void core_wait_note_if_due(uint64_t elapsed_ns) {
    if (elapsed_ns < LOAD(next_note_ns))
        return;
    STORE(next_note_ns, 2 * elapsed_ns);
    core_wait_note(elapsed_ns);
}
