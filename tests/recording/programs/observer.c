/* Reports what it was started with, and counts signals until the file "done" appears. It exits with 7.
 *
 * The report goes to stdout and to the file "report". The file "ready" tells that it counts, and "counted" how many
 * signals have come so far. */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

extern char **environ;
static volatile sig_atomic_t received[NSIG];
static const int COUNTED[] = {SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGTERM};
enum { KINDS = sizeof COUNTED / sizeof *COUNTED };

static void count(int number) {
    received[number]++;
    int file = open("counted", O_WRONLY | O_CREAT | O_APPEND, 0600);
    if (write(file, "x", 1) != 1)
        _exit(1);
    close(file);
}

static void report_start(FILE *report, int argc, char **argv) {
    for (int at = 1; at < argc; at++)
        fprintf(report, "argument %s\n", argv[at]);
    for (char **variable = environ; *variable; variable++)
        fprintf(report, "variable %s\n", *variable);
    fprintf(report, "locale %s\n", setlocale(LC_ALL, ""));
    sigset_t blocked;
    sigprocmask(SIG_SETMASK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        if (action.sa_handler != SIG_DFL)
            fprintf(report, "%s %d\n", action.sa_handler == SIG_IGN ? "ignored" : "caught", number);
        if (sigismember(&blocked, number))
            fprintf(report, "blocked %d\n", number);
    }
    for (int descriptor = 0; descriptor < 64; descriptor++)
        if (descriptor != fileno(report) && fcntl(descriptor, F_GETFD) == 0)
            fprintf(report, "descriptor %d\n", descriptor);
}

int main(int argc, char **argv) {
    char *volatile data = malloc(1 << 20); /* the site */
    data[0] = 1;
    FILE *report = fopen("report", "w+");
    setvbuf(report, NULL, _IOLBF, 0);
    report_start(report, argc, argv);
    for (int kind = 0; kind < KINDS; kind++)
        signal(COUNTED[kind], count);
    fclose(fopen("ready", "w"));
    for (int waits = 0; waits < 12000 && access("done", F_OK); waits++)
        usleep(10000);
    for (int kind = 0; kind < KINDS; kind++)
        fprintf(report, "received %d: %d\n", COUNTED[kind], received[COUNTED[kind]]);

    rewind(report);
    for (int byte; (byte = getc(report)) != EOF;)
        putchar(byte);
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    fputs("its own complaint\n", stderr);
    return 7;
}
