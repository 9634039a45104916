/* When the shim acts: at start-up for globals, as each planned site allocates and frees, and at exit.
 *
 * It stays idle in a process that loads none of the plan's modules, such as a shell or a launcher.
 */
#include "shim.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BUCKETS = 1 << 18 };

static enum { UNREAD, WAITING, PLACING, OFF } state;
static bool checking, forked;
static size_t page = 4096;
/* The planned sites' live allocations, by address. The lock also guards the sites' counts, and binding. */
static struct allocation *live[BUCKETS];
static int changes;

static const char *setting(const char *name) { return getenv(name) ? getenv(name) : ""; }

static struct allocation **bucket_of(uintptr_t base) { return &live[mixed(base) % BUCKETS]; }

static bool goes_by_position(const struct site *site) {
    for (size_t at = 0; at < site->rule_count; at++)
        if (site->rules[at].along == POSITION)
            return true;
    return false;
}

static int by_order(const void *one, const void *other) {
    uint64_t a = (*(struct allocation *const *)one)->order, b = (*(struct allocation *const *)other)->order;
    return (a > b) - (a < b);
}

static void assume_count(struct site *site, uint64_t count) {
    struct allocation **own = malloc(site->live * sizeof *own);
    size_t found = 0;
    if (!own)
        return;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        for (struct allocation *one = live[bucket]; one; one = one->next)
            if (one->site == site)
                own[found++] = one;
    qsort(own, found, sizeof *own, by_order);
    site->assumed = count;
    rebind_pages(own, found);
    free(own);
}

static void place(struct site *site, uintptr_t base, size_t size, bool fresh) {
    struct allocation *one = size < page ? NULL : malloc(sizeof *one);
    lock(&changes);
    /* The site had not finished when the threads started, after all. */
    if (site->made == site->assumed && site->assumed < site->planned && site->live)
        assume_count(site, site->planned);
    if (one) {
        *one = (struct allocation){*bucket_of(base), base, size, site, site->made, 0};
        STORE(*bucket_of(base), one);
        site->live++;
        bind_pages(one, fresh);
    } else {
        site->found.small_bytes += size;
    }
    site->made++;
    unlock(&changes);
}

static void start_placing(void) {
    const char *policy = setting("HPCSIFT_PLACE_POLICY");
    if (!fit_machine() || !can_bind() || !start_pinning()) {
        STORE(state, OFF);
        return;
    }
    if (*setting("HPCSIFT_PLACE_STATUS"))
        close(open(setting("HPCSIFT_PLACE_STATUS"), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    if (!strcmp(policy, "interleave"))
        interleave_everything();
    bool by_rules = strcmp(policy, "interleave") && strcmp(policy, "first-touch");
    STORE(state, by_rules ? PLACING : OFF);
}

static void on_module(struct module *module) {
    lock(&changes);
    if (state == WAITING)
        start_placing();
    unlock(&changes);
    for (size_t at = 0; state == PLACING && at < module->global_count; at++) {
        const struct range *global = &module->globals[at];
        place(&plan.sites[global->site], module->bias + global->low, global->high - global->low, false);
    }
}

static void before_fork(void) {
    busy = true;
    lock(&changes);
}

static void after_fork(void) {
    unlock(&changes);
    busy = false;
}

static void in_child(void) {
    forked = true;
    checking = false;
    unpin_child();
    after_fork();
}

static void read_settings(void) {
    page = sysconf(_SC_PAGESIZE);
    checking = !strcmp(setting("HPCSIFT_PLACE_CHECK"), "1");
    STORE(state, *setting("HPCSIFT_PLACE") && read_placement(setting("HPCSIFT_PLACE")) ? WAITING : OFF);
}

/* A library's constructor may allocate before ours has run, and dlopen may bring a module at any time. */
static void catch_up(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (environ)
        pthread_once(&once, read_settings);
    /* In a forked child, the loader's lock may be held by a thread that is no longer there. */
    if ((state == WAITING || state == PLACING) && !forked)
        find_modules(on_module);
}

__attribute__((constructor)) static void start(void) {
    int error = errno;
    busy = true;
    pthread_atfork(before_fork, after_fork, in_child);
    catch_up();
    busy = false;
    errno = error;
}

void on_allocation(uintptr_t base, size_t size, enum origin origin, uintptr_t caller) {
    if (origin == FOREIGN)
        return;
    if (size >= page)
        catch_up();
    if (LOAD(state) != PLACING)
        return;
    /* A walk up the stack is too slow for every small allocation, and none of those can be bound. */
    struct site *site = calling_site(caller, size >= page);
    if (site)
        place(site, base, size, origin == MAPPING);
    else if (size < page && checking && (site = calling_site(caller, true))) {
        lock(&changes);
        site->found.small_bytes += size;
        unlock(&changes);
    }
}

void on_release(uintptr_t base, size_t size) {
    struct allocation **link = bucket_of(base), *one;
    if (!LOAD(*link))
        return;
    lock(&changes);
    while (*link && ((*link)->base != base || (*link)->size > size))
        link = &(*link)->next;
    if ((one = *link)) {
        STORE(*link, one->next);
        one->site->live--;
        if (checking)
            check_pages(one);
        unbind_pages(one);
    }
    unlock(&changes);
    free(one);
}

/* At another size a site may make another number of allocations. When the threads start, it has usually made them. */
static void recount_positions(void) {
    static bool done;
    lock(&changes);
    for (struct site *site = plan.sites; !done && site < plan.sites + plan.site_count; site++)
        if (goes_by_position(site) && site->made != site->assumed && 2 * site->live > site->made)
            assume_count(site, site->made);
    done = true;
    unlock(&changes);
}

void on_thread_creation(int number, bool by_openmp) {
    catch_up();
    count_thread(number, by_openmp);
    if (state == PLACING)
        recount_positions();
}

void on_thread_start(int number) { pin_thread(number); }

void on_thread_end(int number) { forget_thread(number); }

static void report_sites(void) {
    /* After an edit, a site's line usually has code, but other code. */
    char unused[1024] = "";
    for (const struct site *site = plan.sites; site < plan.sites + plan.site_count; site++) {
        size_t used = strlen(unused);
        if (!site->made && !site->found.small_bytes)
            snprintf(unused + used, sizeof unused - used, "%s%s", used ? ", " : "", site->name);
        else if (goes_by_position(site) && site->made && site->made != site->assumed)
            say("warning: %s made %" PRIu64 " allocations, and its rules went through %" PRIu64 " at a time. Unless "
                "it frees and repeats them, set its number under \"allocations\" in the plan.",
                site->name, site->made, site->assumed);
    }
    if (*unused)
        say("warning: no allocation of a page or more matches the site %s. If the source has changed since, record it "
            "again.", unused);
}

__attribute__((destructor)) static void finish(void) {
    if (state != PLACING || forked || busy)
        return;
    busy = true;
    lock(&changes);
    report_sites();
    report_threads();
    for (size_t bucket = 0; checking && bucket < BUCKETS; bucket++)
        for (const struct allocation *one = live[bucket]; one; one = one->next)
            check_pages(one);
    if (checking)
        report_pages();
    checking = false;
    unlock(&changes);
    busy = false;
}
