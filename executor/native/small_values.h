/* A value of a running program: a Python object, a small tensor or a list of those, or both. */
#pragma once

#include <Python.h>
#include <stdlib.h>

#include "strided.h"

/* Kinds are the numbers of dtypes. An object is UNREAD until an op asks, and OTHER if it is none. */
enum { UNREAD = -3, LIST, OTHER, FLOAT32 = 1, FLOAT64, INT32, UINT8, TEXT = 7, INT64 = 9, BOOL };
enum { MOST_AXES = 6, MOST_BYTES = 1 << 15, MOST_SETTINGS = 8 }; /* numpy is as quick on more bytes */

typedef struct { int64_t start, end; } Span; /* an entry of a tensor of strings */

typedef struct Value {
    int64_t refs; /* negative for a constant, which threads share and never change */
    PyObject *object; /* NULL until Python needs it */
    struct Value *text; /* the buffer that spans count in; NULL if all are empty */
    struct Value *next; /* among those that wait for Python's lock to be freed */
    char *data; /* in row order; NULL if only the shape is known */
    void *owned; /* memory of its own that is not behind the struct */
    int kind, rank; /* the rank is -1 if there is no shape. A list has that of its items */
    int64_t size, dims[MOST_AXES];
    int64_t capacity, limit, item_kind; /* of a list, whose `data` has `size` pointers */
} Value;

/* One call from Python. */
typedef struct {
    PyThreadState *released; /* NULL while it holds Python's lock */
    Value *dropped;
    int64_t work, work_unchecked; /* in about 10 ns: since Python last ran, and since a check */
    int depth, has_called; /* whether a kernel ran since the last check */
} Run;

/* An op gives 1, or else 0 with no output made: then its kernel runs, and has the last word. */
typedef struct {
    Run *run;
    Value **in, **out;
    int inputs, outputs, variant;
    const int64_t *settings;
} Call;

#define EACH(i, count) for (int64_t i = 0; i < (count); i++)
#define ITEMS(list) ((Value **)(list)->data)

static int entry_bytes(int64_t kind) {
    switch (kind) {
    case UINT8: case BOOL: return 1;
    case FLOAT32: case INT32: return 4;
    case FLOAT64: case INT64: return 8;
    case TEXT: return sizeof(Span);
    default: return 0;
    }
}

static int64_t bytes_of(const Value *value) { return value->size * entry_bytes(value->kind); }

static Value *shared(Value *value) {
    if (value && value->refs > 0) value->refs++;
    return value;
}

static void release(Run *run, Value *value) {
    if (!value || value->refs < 0 || --value->refs) return;
    if (value->object && run->released) {
        value->refs = 1, value->next = run->dropped, run->dropped = value;
        return;
    }
    if (value->kind == LIST) EACH(i, value->size) release(run, ITEMS(value)[i]);
    release(run, value->text);
    Py_XDECREF(value->object);
    free(value->owned);
    free(value);
}

static Value *blank(int kind, int64_t bytes) {
    Value *value = malloc(sizeof(Value) + bytes);
    if (!value) return NULL;
    value->refs = 1, value->kind = kind, value->rank = -1, value->size = 0;
    value->object = NULL, value->text = NULL, value->data = value->owned = NULL;
    return value;
}

/* A tensor that is not filled yet; NULL if its shape is wrong, or has more than `most` bytes. */
static Value *made_within(int64_t most, int kind, int64_t rank, const int64_t *dims, Value *text) {
    int64_t size = 1, bound = entry_bytes(kind);
    if (rank > MOST_AXES || !bound) return NULL;
    EACH(axis, rank) {
        if (dims[axis] < 0 || dims[axis] > most || (bound *= dims[axis] ? dims[axis] : 1) > most) return NULL;
        size *= dims[axis];
    }
    Value *value = blank(kind, size * entry_bytes(kind));
    if (!value) return NULL;
    value->rank = (int)rank, value->size = size, value->data = (char *)(value + 1);
    value->text = shared(text);
    EACH(axis, rank) value->dims[axis] = dims[axis];
    return value;
}

static Value *made(int kind, int64_t rank, const int64_t *dims, Value *text) {
    return made_within(MOST_BYTES, kind, rank, dims, text);
}

static int give(const Call *call, Value *value) { return (call->out[0] = value) != NULL; }

static int is_index(const Value *value) { return value->kind == INT32 || value->kind == INT64; }
static int is_lone_index(const Value *value) { return is_index(value) && !value->rank; }

static int has_dims(const Value *value, int64_t rank, const int64_t *dims) {
    if (value->rank != rank) return 0;
    EACH(axis, rank) if (value->dims[axis] != dims[axis]) return 0;
    return 1;
}

/* Whether a shape fits one in which -1 is any rank or size. */
static int is_admitted(const Value *value, int64_t rank, const int64_t *dims) {
    if (value->rank < 0 || (rank >= 0 && value->rank != rank)) return 0;
    EACH(axis, rank) if (dims[axis] >= 0 && value->dims[axis] != dims[axis]) return 0;
    return 1;
}

/* For integers and bools. */
static int64_t integer_at(const Value *value, int64_t at) {
    if (value->kind == INT32) return ((int32_t *)value->data)[at];
    if (value->kind == INT64) return ((int64_t *)value->data)[at];
    return value->kind == BOOL ? value->data[at] != 0 : (uint8_t)value->data[at];
}

static void set_integer(Value *value, int64_t at, int64_t number) {
    if (value->kind == INT32) ((int32_t *)value->data)[at] = (int32_t)number;
    else if (value->kind == INT64) ((int64_t *)value->data)[at] = number;
    else value->data[at] = (char)number;
}

/* Reads a vector with an entry for each axis. Gives its length, or -1. */
static int read_vector(const Value *value, int64_t *numbers) {
    if (!is_index(value) || value->rank != 1 || value->size > MOST_AXES) return -1;
    EACH(i, value->size) numbers[i] = integer_at(value, i);
    return (int)value->size;
}

/* An axis counted from the front, or -1 if there is none such. */
static int axis_among(int64_t axis, int rank) {
    return axis < -rank || axis >= rank ? -1 : (int)(axis < 0 ? axis + rank : axis);
}

static int64_t product_of(const Value *value, int first, int stop) {
    int64_t product = 1;
    for (int axis = first; axis < stop; axis++) product *= value->dims[axis];
    return product;
}

/* The bytes from one entry to the next along each axis. */
static void steps_of(const Value *value, int64_t *steps) {
    int64_t step = entry_bytes(value->kind);
    for (int axis = value->rank; axis--; step *= value->dims[axis]) steps[axis] = step;
}

/* Whether these tensors have entries of one kind, in one buffer if they are strings. */
static int can_mix(Value *const *values, int64_t count, Value **text) {
    *text = NULL;
    EACH(i, count) {
        Value *value = values[i];
        if (!value || !value->data || value->kind != values[0]->kind) return 0;
        if (value->text && *text && value->text->object != (*text)->object) return 0;
        if (value->text) *text = value->text;
    }
    return 1;
}

/* Fills a tensor with the entries that lie `steps` apart along `rank` axes of these sizes. */
static Value *filled(Value *target, const char *source, int rank, const int64_t *dims, const int64_t *steps) {
    Axis axes[2 * MOST_AXES + 1];
    if (!target || !target->size) return target;
    ptrdiff_t size = entry_bytes(target->kind), step = size;
    for (int axis = rank; axis--; step *= dims[axis]) axes[axis + 1] = (Axis){dims[axis], step, steps[axis]};
    copy_strided(target->data, source, axes, rank, size);
    return target;
}

static Value *part_of(const Value *whole, int64_t offset, int rank, const int64_t *dims, const int64_t *steps) {
    return filled(made(whole->kind, rank, dims, whole->text), whole->data + offset, rank, dims, steps);
}

/* The tensor with its entries repeated to fill this shape; NULL if they cannot be. */
static Value *broadcast(Value *value, int rank, const int64_t *dims) {
    int64_t own[MOST_AXES], steps[MOST_AXES] = {0};
    if (has_dims(value, rank, dims)) return shared(value);
    if (value->rank > rank) return NULL;
    steps_of(value, own);
    EACH(axis, value->rank) {
        int64_t at = rank - value->rank + axis;
        if (value->dims[axis] != 1 && value->dims[axis] != dims[at]) return NULL;
        steps[at] = value->dims[axis] == 1 ? 0 : own[axis];
    }
    return part_of(value, 0, rank, dims, steps);
}
