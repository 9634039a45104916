/* The running line of a Python program. The functions are weak, so the library needs no Python to build or to load. */
#include "messages/recorder.h"

#include <stdio.h>
#include <string.h>

#define WEAK __attribute__((weak))
WEAK int Py_IsInitialized(void);
WEAK int PyGILState_Ensure(void);
WEAK void PyGILState_Release(int state);
WEAK void *PyErr_Occurred(void);
WEAK void PyErr_Clear(void);
WEAK void *PyEval_GetFrame(void);
WEAK void *PyFrame_GetBack(void *frame);
WEAK void *PyFrame_GetCode(void *frame);
WEAK int PyFrame_GetLineNumber(void *frame);
WEAK void *PyObject_GetAttrString(void *object, const char *name);
WEAK const char *PyUnicode_AsUTF8(void *text);
WEAK void Py_IncRef(void *object);
WEAK void Py_DecRef(void *object);

/* Python code that stands between the user's and MPI. */
static const char *const LAYERS[] = {"/mpi4py/util/", "/hpcsift/compress/runtime/", "/hpcsift/pick/runtime/"};

static bool is_users_file(const char *path) {
    for (size_t index = 0; index < LENGTH(LAYERS); index++) {
        if (strstr(path, LAYERS[index]))
            return false;
    }
    return true;
}

/* Copies the name of the frame's file, if that is the user's. */
static bool copy_users_file(void *frame, char *file, size_t room) {
    void *code = PyFrame_GetCode(frame);
    void *name = PyObject_GetAttrString(code, "co_filename");
    const char *path = name ? PyUnicode_AsUTF8(name) : NULL;
    if (!path)
        PyErr_Clear();
    bool is_users = path && is_users_file(path);
    if (is_users)
        snprintf(file, room, "%s", path);
    Py_DecRef(name);
    Py_DecRef(code);
    return is_users;
}

static bool find_users_line(char *file, size_t room, int *line) {
    void *frame = PyEval_GetFrame();
    Py_IncRef(frame);
    while (frame && !copy_users_file(frame, file, room)) {
        void *outer = PyFrame_GetBack(frame);
        Py_DecRef(frame);
        frame = outer;
    }
    if (!frame)
        return false;
    *line = PyFrame_GetLineNumber(frame);
    Py_DecRef(frame);
    return true;
}

bool python_line(char *file, size_t room, int *line) {
    if (!PyFrame_GetBack || !Py_IsInitialized())
        return false;
    /* mpi4py gives up the interpreter's lock around its calls. */
    int state = PyGILState_Ensure();
    bool found = !PyErr_Occurred() && find_users_line(file, room, line);
    PyGILState_Release(state);
    return found;
}
