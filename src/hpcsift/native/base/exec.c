/* A process that calls exec runs no exit handler, so its recording would look like that of a crash. These wrappers
 * leave the note `exec` in its folder first, and take it back if the call fails. The C library's forms of exec do not
 * call each other through the loader, so each needs a wrapper.
 */
#include "base/folder.h"

#include <stdarg.h>
#include <unistd.h>

static const char NOTE[] = "exec";

static struct {
    int (*execve)(const char *, char *const[], char *const[]);
    int (*execvpe)(const char *, char *const[], char *const[]);
    int (*fexecve)(int, char *const[], char *const[]);
} next;

/* This runs at start-up, since exec is often called after fork or vfork, where dlsym is not safe. */
__attribute__((constructor)) static void find_definitions(void) {
    next.execve = NEXT(execve);
    next.execvpe = NEXT(execvpe);
    next.fexecve = NEXT(fexecve);
}

static void before_exec(void) {
    /* Another library's constructor may call exec before ours has run. */
    if (!next.execve)
        find_definitions();
    folder_note(NOTE);
}

static int after_failure(int result) {
    folder_remove_note(NOTE);
    return result;
}

EXPORTED int execve(const char *path, char *const arguments[], char *const variables[]) {
    before_exec();
    return after_failure(next.execve(path, arguments, variables));
}

EXPORTED int execvpe(const char *name, char *const arguments[], char *const variables[]) {
    before_exec();
    return after_failure(next.execvpe(name, arguments, variables));
}

EXPORTED int fexecve(int descriptor, char *const arguments[], char *const variables[]) {
    before_exec();
    return after_failure(next.fexecve(descriptor, arguments, variables));
}

EXPORTED int execv(const char *path, char *const arguments[]) {
    return execve(path, arguments, environ);
}

EXPORTED int execvp(const char *name, char *const arguments[]) {
    return execvpe(name, arguments, environ);
}

enum listed_form { EXECL, EXECLE, EXECLP };

/* The forms that take their arguments as a list, which ends in NULL. */
static int exec_listed(enum listed_form form, const char *program, const char *first, va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *argument = first; argument; argument = va_arg(counted, char *))
        count++;
    va_end(counted);

    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t index = 1; index <= count; index++)
        arguments[index] = va_arg(rest, char *);
    if (form == EXECLE)
        return execve(program, arguments, va_arg(rest, char **));
    if (form == EXECLP)
        return execvp(program, arguments);
    return execv(program, arguments);
}

#define LISTED(name, form)                                                                                             \
    EXPORTED int name(const char *program, const char *first, ...) {                                                   \
        va_list rest;                                                                                                  \
        va_start(rest, first);                                                                                         \
        int result = exec_listed(form, program, first, rest);                                                          \
        va_end(rest);                                                                                                  \
        return result;                                                                                                 \
    }

LISTED(execl, EXECL)
LISTED(execle, EXECLE)
LISTED(execlp, EXECLP)
