/* Releases Python's lock around a native loop, and takes it back without sleeping if it can.

Between two loops a thread holds the lock for microseconds, and waking a sleeper takes longer. So our
threads note who holds it, and one that finds it taken first waits awake for a moment. */
#pragma once

#include <Python.h>
#include <time.h>

enum { GRAPHDSL_AWAKE_NANOSECONDS = 200000 };

static volatile char *graphdsl_is_locked; /* only a hint. All our modules share it */

static inline PyThreadState *graphdsl_unlock(void) {
    if (!graphdsl_is_locked) {
        PyObject *shared = PyInterpreterState_GetDict(PyInterpreterState_Get());
        PyObject *key = PyUnicode_FromString("graphdsl.is_locked"), *own = PyByteArray_FromStringAndSize("", 1);
        PyObject *hint = shared && key && own ? PyDict_SetDefault(shared, key, own) : NULL;
        Py_XINCREF(hint); Py_XDECREF(key); Py_XDECREF(own);
        if (!hint) return PyErr_Clear(), NULL;
        graphdsl_is_locked = PyByteArray_AS_STRING(hint);
    }
    PyThreadState *thread = PyEval_SaveThread();
    *graphdsl_is_locked = 0;
    return thread;
}

static inline unsigned long long graphdsl_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline void graphdsl_lock(PyThreadState *thread) {
    unsigned long long start = *graphdsl_is_locked ? graphdsl_now() : 0;
    while (*graphdsl_is_locked && graphdsl_now() - start < GRAPHDSL_AWAKE_NANOSECONDS) continue;
    *graphdsl_is_locked = 1;
    PyEval_RestoreThread(thread);
}
