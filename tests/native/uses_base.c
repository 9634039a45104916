/* Uses native/base as a library would. The arguments are a folder and what to try. */
#include "base/journal.h"
#include "base/sites.h"
#include "base/table.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, RECORDS = 20000 };

struct record {
    uint64_t number;
    struct link link;
    uint64_t padding;
};

/* Neither the header nor a segment is a whole number of pages. */
static struct journal numbers = {
    .name = "numbers",
    .record_size = sizeof(struct record),
    .segment_bits = 8,
    .header_size = 56,
    .write_only = true,
};
static struct table by_number = TABLE(12);

static struct record *append(uint64_t number) {
    struct record *record = journal_append(&numbers);
    if (record)
        STORE(record->number, number);
    return record;
}

static void *append_many(void *thread) {
    for (uint64_t number = 1; number <= RECORDS; number++)
        append((uintptr_t)thread * RECORDS + number);
    return NULL;
}

static void append_from_threads(void) {
    pthread_t threads[THREADS];
    for (uintptr_t thread = 0; thread < THREADS; thread++)
        pthread_create(&threads[thread], NULL, append_many, (void *)thread);
    for (int thread = 0; thread < THREADS; thread++)
        pthread_join(threads[thread], NULL);
    raise(SIGKILL);
}

static void pass_the_size_limit(void) {
    struct rlimit limit = {100000, 100000};
    setrlimit(RLIMIT_FSIZE, &limit);
    errno = EDOM;
    append_many(NULL);
    struct file text;
    folder_open(&text, "text");
    bool written = folder_write(&text, "ab", 2, 99999);
    printf("written %d, errno kept %d", written, errno == EDOM);
}

static void inherit_in_a_child(const char *root) {
    append(1);
    if (fork() == 0) {
        folder_make(root, "child", 0700);
        journal_begin(&numbers, true);
        append(2);
        _exit(0);
    }
    wait(NULL);
    append(3);
}

static int count_found(void) {
    int found = 0;
    for (uint64_t number = 1; number <= RECORDS; number++)
        TABLE_CANDIDATES (struct record, record, &by_number, mixed(number))
            found += record->number == number;
    return found;
}

static void use_the_table(void) {
    for (uint64_t number = 1; number <= RECORDS; number++)
        table_add(&by_number, mixed(number), &append(number)->link);
    printf("%d ", count_found());
    for (uint64_t index = 0; index < RECORDS; index += 4) {
        struct record *record = journal_record(&numbers, index);
        table_remove(&by_number, mixed(record->number), &record->link);
    }
    printf("%d ", count_found());
    table_clear(&by_number);
    printf("%d", count_found());
}

static bool print_site(uintptr_t site, void *remaining) {
    struct binary binary;
    binary_at(site, &binary);
    printf("%s %s %#lx\n", binary.path, binary.build_id, site - binary.bias);
    return --*(int *)remaining > 0;
}

static void print_two_callers(void) {
    int remaining = 2;
    walk_stack(CALLER, print_site, &remaining);
}

static void inner(void) {
    print_two_callers();
}

int main(int count, char **arguments) {
    (void)count;
    const char *root = arguments[1];
    const char *mode = arguments[2];
    folder_make(root, "process", 0700);
    journal_begin(&numbers, false);
    if (!strcmp(mode, "threads"))
        append_from_threads();
    if (!strcmp(mode, "limit"))
        pass_the_size_limit();
    if (!strcmp(mode, "fork"))
        inherit_in_a_child(root);
    if (!strcmp(mode, "table"))
        use_the_table();
    if (!strcmp(mode, "sites"))
        inner();
    if (!strcmp(mode, "execlp"))
        execlp("echo", "echo", "one", "two", NULL);
    if (!strcmp(mode, "execle"))
        execle("/usr/bin/env", "env", NULL, (char *[]){"ONLY=this", NULL});
    if (!strcmp(mode, "failed-exec") && execl("/no/such/program", "program", NULL))
        printf("%s", strerror(errno));
    return 0;
}
