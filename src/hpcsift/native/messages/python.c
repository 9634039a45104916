/* The running line of a Python program. The functions are weak, so the library needs no Python to build or to load. */
#include "recorder.h"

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

/* False for a frame of the layers between the user and MPI. */
static bool describe(void *frame, char *file, size_t room, int *line) {
    void *code = PyFrame_GetCode(frame), *name = PyObject_GetAttrString(code, "co_filename");
    const char *text = name ? PyUnicode_AsUTF8(name) : NULL;
    if (!text) PyErr_Clear();
    bool users = text && !strstr(text, "/mpi4py/util/") && !strstr(text, "/hpcsift/compress/runtime/") &&
                 !strstr(text, "/hpcsift/pick/runtime/");
    if (users) {
        snprintf(file, room, "%s", text);
        *line = PyFrame_GetLineNumber(frame);
    }
    Py_DecRef(name);
    Py_DecRef(code);
    return users;
}

bool python_line(char *file, size_t room, int *line) {
    if (!PyFrame_GetBack || !Py_IsInitialized()) return false;
    /* mpi4py gives up the interpreter's lock around its calls. */
    int state = PyGILState_Ensure();
    void *frame = PyErr_Occurred() ? NULL : PyEval_GetFrame();
    bool found = false;
    Py_IncRef(frame);
    while (frame) {
        found = describe(frame, file, room, line);
        void *outer = found ? NULL : PyFrame_GetBack(frame);
        Py_DecRef(frame);
        frame = outer;
    }
    PyGILState_Release(state);
    return found;
}
