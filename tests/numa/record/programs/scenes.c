/* Small programs whose accesses are known exactly. The argument names one. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 100 };
static volatile char *shared;
static char in_zeroed_global[PAGES * PAGE] __attribute__((aligned(PAGE)));
static pthread_barrier_t barrier;

static void touch(volatile char *page, long times) {
    while (times--)
        page[times % PAGE] = 1;
}

static void in_threads(long count, void *(*work)(void *)) {
    pthread_t threads[PAGES];
    pthread_barrier_init(&barrier, NULL, count);
    for (long number = 1; number <= count; number++)
        pthread_create(&threads[number - 1], NULL, work, (void *)number);
    for (long number = 1; number <= count; number++)
        pthread_join(threads[number - 1], NULL);
}

/* Thread n writes n times to page n. */
static void *own_page(void *number) {
    touch(shared + (long)number * PAGE, (long)number);
    return NULL;
}

static void *read_global(void *number) {
    touch(in_zeroed_global + (long)number * PAGE, 1);
    return own_page(number);
}

/* Two threads write one line in turn, so each write misses. */
static void *take_turns(void *number) {
    for (long turn = 0; turn < 200; turn++) {
        if (turn % 2 == (long)number % 2)
            touch(shared, 1);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void *only_the_fourth(void *number) {
    return (long)number == 4 ? own_page(number) : NULL;
}

int main(int count, char **words) {
    const char *scene = count > 1 ? words[1] : "";
    shared = aligned_alloc(PAGE, PAGES * PAGE); /* site: shared */
    if (!strcmp(scene, "threads")) {
        for (long page = 0; page < PAGES; page += 2)
            touch(shared + page * PAGE, 1000);
        in_threads(PAGES - 1, own_page);
    } else if (!strcmp(scene, "steps")) {
        for (long step = 0; step < 50; step++)
            in_threads(3, own_page);
    } else if (!strcmp(scene, "reuse")) {
        for (long step = 0; step < 10; step++) {
            volatile char *one = malloc(8 * PAGE); /* site: one */
            touch(one + 4 * PAGE, 3);
            free((char *)one);
            volatile char *other = malloc(8 * PAGE); /* site: other */
            touch(other + 4 * PAGE, 5);
            printf("%d", one == other);
            free((char *)other);
            char *small[400];
            for (long at = 0; at < 400; at++)
                touch(small[at] = malloc(100), 1); /* site: small */
            for (long at = 400; at--;)
                free(small[at]);
        }
    } else if (!strcmp(scene, "file")) {
        int file = open("/dev/zero", O_RDONLY);
        if (read(file, (char *)shared, 3 * PAGE) < 0 || read(file, in_zeroed_global, 3 * PAGE) < 0)
            return 1;
        in_threads(4, read_global);
    } else if (!strcmp(scene, "copy")) {
        memset((char *)shared, 1, 2 * PAGE);
        memcpy((char *)shared + 2 * PAGE, (char *)shared, PAGE);
        memmove((char *)shared + 3 * PAGE, (char *)shared, PAGE / 2);
    } else if (!strcmp(scene, "turns")) {
        in_threads(2, take_turns);
    } else if (!strcmp(scene, "idle")) {
        in_threads(5, only_the_fourth);
    } else if (!strcmp(scene, "fork")) {
        touch(shared, 7);
        int in_child = !fork();
        touch(shared, in_child ? 50000 : 11);
        if (!in_child && (wait(NULL) < 0 || system("true")))
            return 1;
    } else if (!strcmp(scene, "long")) {
        errno = 0;
        for (long page = 0; page < PAGES; page++)
            touch(shared + page * PAGE, 20000);
        printf("errno %d\n", errno);
    } else {
        touch(shared, 1234);
        printf("ready\n");
        fflush(stdout);
        if (!strcmp(scene, "crash"))
            raise(SIGSEGV);
        if (!strcmp(scene, "wait"))
            pause();
        return 7;
    }
}
