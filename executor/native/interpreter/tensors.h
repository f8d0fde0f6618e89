/* A value of a running program: a Python object, a tensor or a list of those, or both. */
#pragma once

#include <Python.h>
#include <stdlib.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

#include "../strided.h"
#include "ops_defs/python_lock.h"

/* Kinds are the numbers of dtypes. An object is UNREAD until an op asks, and OTHER if it is none. */
enum { UNREAD = -3, LIST, OTHER, FLOAT32 = 1, FLOAT64, INT32, UINT8, TEXT = 7, INT64 = 9, BOOL };
enum {
    MOST_AXES = 6,
    MOST_SETTINGS = 8,
    MOST_BYTES = 1 << 30,
    FEW_BYTES = 1 << 15, /* are made in their value's own memory, and copied for Python */
    ALWAYS_PACKED_BYTES = 512, /* are copied as quickly as they are viewed */
    BYTES_BEFORE_RELEASE = 1 << 17, /* of Python's lock, for one op */
};

typedef struct { int64_t start, end; } Span; /* an entry of a tensor of strings */

typedef struct Value {
    int64_t refs; /* negative for a constant, which threads share and never change */
    PyObject *object; /* NULL until Python needs it */
    struct Value *text; /* the buffer that spans count in; NULL if all are empty */
    struct Value *next; /* among those that wait for Python's lock to be freed */
    struct Value *base; /* whose memory this is a view of */
    char *data; /* NULL if only the shape is known */
    void *owned; /* memory of its own that is not behind the struct */
    int kind, rank; /* the rank is -1 if there is no shape. A list has that of its items */
    int is_packed; /* whether the entries lie in row order, and aligned */
    int64_t size, dims[MOST_AXES], steps[MOST_AXES]; /* a step is in bytes */
    int64_t capacity, limit, item_kind; /* of a list, whose `data` has `size` pointers */
} Value;

/* One call from Python. */
typedef struct {
    PyThreadState *released; /* NULL while it holds Python's lock */
    Value *dropped;
    int64_t work, work_unchecked; /* in about 10 ns: since Python last ran, and since a check */
    int64_t calls, calls_checked; /* of kernels */
    const void *placed_step; /* may make its result in `place`, if that has as many entries */
    char *place;
    int64_t place_size;
    int depth;
} Run;

/* An op gives 1, or else 0 with no output made: then its kernel runs, and has the last word. */
typedef struct {
    Run *run;
    Value **in, **out;
    int inputs, outputs, variant;
    const int64_t *settings;
    int has_place;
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
    release(run, value->text), release(run, value->base);
    Py_XDECREF(value->object);
    free(value->owned);
    free(value);
}

static void let_others_run(Run *run) {
    if (!run->released) run->released = graphdsl_unlock();
}

static Value *blank(int kind, int64_t bytes) {
    Value *value = malloc(sizeof(Value) + bytes);
    if (!value) return NULL;
    value->refs = 1, value->kind = kind, value->rank = -1, value->size = 0, value->is_packed = 1;
    value->object = NULL, value->text = value->base = NULL, value->data = value->owned = NULL;
    return value;
}

/* The number of entries; -1 if the shape is wrong or too large. Strings are always few. */
static int64_t size_of(int kind, int64_t rank, const int64_t *dims) {
    int64_t size = 1, bound = entry_bytes(kind), most = kind == TEXT ? MOST_BYTES >> 8 : MOST_BYTES;
    if (rank > MOST_AXES || !bound) return -1;
    EACH(axis, rank) {
        if (dims[axis] < 0 || dims[axis] > most || (bound *= dims[axis] ? dims[axis] : 1) > most) return -1;
        size *= dims[axis];
    }
    return size;
}

/* The steps of entries in row order. */
static void row_steps(int kind, int64_t rank, const int64_t *dims, int64_t *steps) {
    for (int64_t step = entry_bytes(kind); rank--; step *= dims[rank]) steps[rank] = step;
}

/* How many bytes lie in row order at a time. */
static int64_t run_of(const Value *value) {
    int64_t run = entry_bytes(value->kind);
    for (int axis = value->rank; axis-- && (value->dims[axis] == 1 || value->steps[axis] == run);) run *= value->dims[axis];
    return run;
}

static void note_packing(Value *value) {
    value->is_packed = run_of(value) == bytes_of(value) && !((uintptr_t)value->data & (entry_bytes(value->kind) - 1) & 7);
}

static void *large_memory(int64_t bytes) {
    char *memory = malloc(bytes);
#ifdef MADV_HUGEPAGE
    if (memory && bytes >= 1 << 22) madvise(memory + (-(uintptr_t)memory & 4095), bytes - 4096, MADV_HUGEPAGE);
#endif
    return memory;
}

/* A tensor that is not filled yet; NULL if it cannot be made. */
static Value *made(int kind, int64_t rank, const int64_t *dims, Value *text) {
    int64_t size = size_of(kind, rank, dims), bytes = size * entry_bytes(kind);
    int64_t spare = bytes > ALWAYS_PACKED_BYTES ? 63 : 0; /* to start on a line of the cache */
    Value *value = size < 0 ? NULL : blank(kind, bytes > FEW_BYTES ? 0 : bytes + spare);
    if (!value) return NULL;
    char *memory = bytes > FEW_BYTES ? (value->owned = large_memory(bytes + spare)) : (void *)(value + 1);
    if (!memory) return free(value), NULL;
    value->rank = (int)rank, value->size = size, value->data = memory + (-(uintptr_t)memory & spare);
    value->text = shared(text);
    EACH(axis, rank) value->dims[axis] = dims[axis];
    row_steps(kind, rank, dims, value->steps);
    return value;
}

/* The result of an entrywise op, which may lie in the large tensor that it is a slab of. */
static Value *result_of(const Call *call, int kind, int rank, const int64_t *dims, Value *text) {
    if (!call->has_place || size_of(kind, rank, dims) != call->run->place_size) return made(kind, rank, dims, text);
    Value *value = blank(kind, 0);
    if (!value) return NULL;
    value->rank = rank, value->size = call->run->place_size, value->data = call->run->place;
    EACH(axis, rank) value->dims[axis] = dims[axis];
    return row_steps(kind, rank, dims, value->steps), value;
}

/* For a loop that numpy beats on more entries. */
static Value *made_if_few(int kind, int64_t rank, const int64_t *dims) {
    return size_of(kind, rank, dims) * entry_bytes(kind) > FEW_BYTES ? NULL : made(kind, rank, dims, NULL);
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

/* Copies a tensor to where its entries lie these steps apart. */
static void copy_to(char *target, const int64_t *steps, const Value *source) {
    Axis axes[MOST_AXES + 1];
    EACH(axis, source->rank) axes[axis + 1] = (Axis){source->dims[axis], steps[axis], source->steps[axis]};
    if (source->size) copy_strided(target, source->data, axes, source->rank, entry_bytes(source->kind));
}

/* Puts a view's entries in row order, if there is room. */
static int pack_in_place(Run *run, Value **place) {
    Value *view = *place;
    if (!view || view->is_packed) return view != NULL;
    if (bytes_of(view) >= BYTES_BEFORE_RELEASE) let_others_run(run);
    Value *copy = filled(made(view->kind, view->rank, view->dims, NULL), view->data, view->rank, view->dims, view->steps);
    if (copy) release(run, view), *place = copy;
    return copy != NULL;
}

/* A view, or a copy if it is short or of strings. */
static Value *part_of(Value *whole, int64_t offset, int rank, const int64_t *dims, const int64_t *steps) {
    int64_t size = size_of(whole->kind, rank, dims);
    if (size * entry_bytes(whole->kind) <= ALWAYS_PACKED_BYTES || whole->kind == TEXT)
        return filled(made(whole->kind, rank, dims, whole->text), whole->data + offset, rank, dims, steps);
    Value *view = blank(whole->kind, 0);
    if (!view) return NULL;
    view->base = shared(whole->base ? whole->base : whole);
    view->rank = rank, view->size = size, view->data = whole->data + offset;
    EACH(axis, rank) view->dims[axis] = dims[axis], view->steps[axis] = steps[axis];
    return note_packing(view), view;
}

static Value *row_of(Value *x, int64_t at) {
    if (at < 0 || at >= x->dims[0]) return NULL;
    return part_of(x, at * x->steps[0], x->rank - 1, x->dims + 1, x->steps + 1);
}

static Value *rows_between(Value *x, int64_t start, int64_t stop) {
    int64_t dims[MOST_AXES];
    if (start < 0 || stop > x->dims[0]) return NULL;
    EACH(axis, x->rank) dims[axis] = axis ? x->dims[axis] : stop - start;
    return part_of(x, start * x->steps[0], x->rank, dims, x->steps);
}

/* The steps that repeat a tensor's entries to fill this shape. Gives 0 if none do. */
static int spread_steps(const Value *value, int rank, const int64_t *dims, int64_t *steps) {
    if (value->rank > rank) return 0;
    EACH(at, rank) {
        int64_t axis = at - rank + value->rank, size = axis < 0 ? 1 : value->dims[axis];
        if (size != 1 && size != dims[at]) return 0;
        steps[at] = size == 1 ? 0 : value->steps[axis];
    }
    return 1;
}

static Value *broadcast(Value *value, int rank, const int64_t *dims) {
    int64_t steps[MOST_AXES];
    if (has_dims(value, rank, dims)) return shared(value);
    return spread_steps(value, rank, dims, steps) ? part_of(value, 0, rank, dims, steps) : NULL;
}

/* The shape that tensors broadcast to. Gives its rank, or -1 if there is none. */
static int common_dims(Value *const *values, int count, int64_t *dims) {
    int rank = 0;
    EACH(i, count) if (values[i]->rank > rank) rank = values[i]->rank;
    EACH(axis, rank) dims[axis] = 1;
    EACH(i, count) EACH(axis, values[i]->rank) {
        int64_t size = values[i]->dims[axis], *common = dims + rank - values[i]->rank + axis;
        if (size != 1 && *common != 1 && *common != size) return -1;
        if (size != 1) *common = size;
    }
    return rank;
}

/* Whether all are the same few int32, as shapes often are. */
static int are_equal_sizes(Value *const *values, int64_t count) {
    Value *first = values[0];
    EACH(i, count) {
        Value *x = values[i];
        if (x->kind != INT32 || !x->data || x->size > 2 * MOST_AXES || !has_dims(x, first->rank, first->dims)) return 0;
        if (memcmp(x->data, first->data, bytes_of(x))) return 0;
    }
    return 1;
}
