/* Arithmetic. Only what rounds as the kernels do is here, so there is no exp. */
#pragma once

#include "../float_sums.h"
#include "tensors.h"

enum {
    ADD, SUBTRACT, MULTIPLY, SQUARED_DIFFERENCE, MAXIMUM, MINIMUM, DIVIDE, FLOOR_DIVIDE, FLOOR_MODULO,
    LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, EQUAL, NOT_EQUAL, AND, OR,
    NEGATE, ABSOLUTE, SQUARE, ROOT, FLOOR, CEILING, ROUND, NOT, MEAN,
};

/* Makes a result of the inputs' common shape, and spreads to that all of them but lone numbers. */
static Value *aligned(const Call *call, Value **parts, int kind, Value *text) {
    int64_t dims[MOST_AXES];
    int rank = common_dims(call->in, call->inputs, dims);
    Value *result = rank < 0 ? NULL : result_of(call, kind, rank, dims, text);
    if (result) EACH(i, call->inputs) {
        Value *x = call->in[i];
        parts[i] = x->size == result->size || (x->size == 1 && x->kind != BOOL && x->kind != TEXT) ? shared(x) : broadcast(x, rank, dims);
        if (!pack_in_place(call->run, parts + i)) return release(call->run, result), NULL;
    }
    return result;
}

static int finished(const Call *call, Value **parts, Value *result, int is_done) {
    EACH(i, call->inputs) release(call->run, parts[i]);
    if (!is_done) release(call->run, result);
    return is_done && give(call, result);
}

#define MAP_BY(Type, Result, expression, at_first, at_second)                   \
    EACH(i, count) {                                                            \
        Type x = ((const Type *)first)[at_first], y = ((const Type *)second)[at_second]; \
        ((Result *)out)[i] = (Result)((void)y, expression);                     \
    }

#define MAP(Type, Result, expression) MAP_BY(Type, Result, expression, i, i) return 1

/* Either side may be one number for all entries. */
#define MAP_PAIRS(Type, Result, expression)                                     \
    if (firsts < count) MAP_BY(Type, Result, expression, 0, i)                  \
    else if (seconds < count) MAP_BY(Type, Result, expression, i, 0)            \
    else MAP_BY(Type, Result, expression, i, i)                                 \
    return 1

/* Integers wrap around, so they are computed unsigned. A NaN on either side of a maximum stays. */
#define FOR_NUMBERS(Type, Wrapping)                                             \
    case ADD: MAP_PAIRS(Type, Type, (Wrapping)x + (Wrapping)y);                 \
    case SUBTRACT: MAP_PAIRS(Type, Type, (Wrapping)x - (Wrapping)y);            \
    case MULTIPLY: case SQUARE: MAP_PAIRS(Type, Type, (Wrapping)x * (Wrapping)y); \
    case NEGATE: MAP(Type, Type, -(Wrapping)x);                                 \
    case MAXIMUM: MAP_PAIRS(Type, Type, (x > y) | (x != x) ? x : y);            \
    case MINIMUM: MAP_PAIRS(Type, Type, (x < y) | (x != x) ? x : y);            \
    case LESS: MAP_PAIRS(Type, uint8_t, x < y);                                 \
    case LESS_EQUAL: MAP_PAIRS(Type, uint8_t, x <= y);                          \
    case EQUAL: MAP_PAIRS(Type, uint8_t, x == y);                               \
    case NOT_EQUAL: MAP_PAIRS(Type, uint8_t, x != y);

#define FOR_FLOATS(Type, suffix)                                                \
    switch (code) {                                                             \
    FOR_NUMBERS(Type, Type)                                                     \
    case SQUARED_DIFFERENCE: MAP_PAIRS(Type, Type, (x - y) * (x - y));          \
    case DIVIDE: MAP_PAIRS(Type, Type, x / y);                                  \
    case FLOOR_DIVIDE: MAP_PAIRS(Type, Type, floor##suffix(x / y));             \
    case ABSOLUTE: MAP(Type, Type, fabs##suffix(x));                            \
    case ROOT: MAP(Type, Type, sqrt##suffix(x));                                \
    case FLOOR: MAP(Type, Type, floor##suffix(x));                              \
    case CEILING: MAP(Type, Type, ceil##suffix(x));                             \
    case ROUND: MAP(Type, Type, rint##suffix(x));                               \
    default: return 0;                                                          \
    }

#define FOR_INTEGERS(Type, Wrapping)                                            \
    if (code == FLOOR_DIVIDE || code == FLOOR_MODULO)                           \
        EACH(i, seconds) if (((const Type *)second)[i] <= 0) return 0;          \
    switch (code) {                                                             \
    FOR_NUMBERS(Type, Wrapping)                                                 \
    case FLOOR_DIVIDE: MAP_PAIRS(Type, Type, x / y - (x % y < 0));              \
    case FLOOR_MODULO: MAP_PAIRS(Type, Type, x % y + (x % y < 0 ? y : 0));      \
    case ABSOLUTE: MAP(Type, Type, x < 0 ? -(Wrapping)x : (Wrapping)x);         \
    default: return 0;                                                          \
    }

LOOP int map_entries(int code, int kind, char *__restrict out, int64_t count, const char *first,
                     int64_t firsts, const char *second, int64_t seconds) {
    switch (kind) {
    case FLOAT32: FOR_FLOATS(float, f)
    case FLOAT64: FOR_FLOATS(double, )
    case INT32: FOR_INTEGERS(int32_t, uint32_t)
    case INT64: FOR_INTEGERS(int64_t, uint64_t)
    case UINT8: switch (code) { FOR_NUMBERS(uint8_t, uint8_t) default: return 0; }
    case BOOL:
        switch (code) {
        case AND: MAP(uint8_t, uint8_t, (x != 0) & (y != 0));
        case OR: MAP(uint8_t, uint8_t, (x | y) != 0);
        case NOT: MAP(uint8_t, uint8_t, !x);
        }
    }
    return 0;
}

static int entrywise(const Call *call) {
    Value *parts[2] = {NULL, NULL};
    int kind = call->in[0]->kind, last = call->inputs - 1, code = call->variant;
    if (call->in[last]->kind != kind) return 0;
    if ((code == FLOOR_DIVIDE || code == FLOOR_MODULO) && bytes_of(call->in[0]) > FEW_BYTES) return 0;
    Value *result = aligned(call, parts, code >= LESS && code <= NOT_EQUAL ? BOOL : kind, NULL);
    Value *x = parts[0], *y = parts[last];
    if (code == GREATER || code == GREATER_EQUAL) x = y, y = parts[0], code += LESS - GREATER;
    return finished(call, parts, result, result && map_entries(
        code, kind, result->data, result->size, x->data, x->size, y->data, y->size));
}

/* With the variant of the first `Select`, whose flags do not broadcast from the back. */
static int choose(const Call *call) {
    Value *parts[3] = {NULL, NULL, NULL}, *flags = call->in[0], *ifs = call->in[1], *text;
    if (flags->kind != BOOL || !can_mix(call->in + 1, 2, &text)) return 0;
    if (call->variant && !has_dims(call->in[2], ifs->rank, ifs->dims)) return 0;
    if (call->variant && flags->rank && !has_dims(flags, ifs->rank, ifs->dims)) return 0;
    Value *result = aligned(call, parts, ifs->kind, text);
    if (result && result->kind == TEXT) {
        EACH(i, result->size) ((Span *)result->data)[i] = ((Span *)parts[parts[0]->data[i] ? 1 : 2]->data)[i];
    } else if (result) {
        choose_line(result->data, (uint8_t *)parts[0]->data, parts[1]->data, parts[1]->size > 1,
                    parts[2]->data, parts[2]->size > 1, result->size, entry_bytes(result->kind));
    }
    return finished(call, parts, result, result != NULL);
}

/* What becomes of a float that an integer cannot hold depends on the machine, so numpy says. */
#define CAST_TO_INTEGER(Type, Result, is_float, low, high)                      \
    if (is_float) {                                                             \
        int fits = 1;                                                           \
        EACH(i, count) fits &= (((const Type *)first)[i] >= (low)) & (((const Type *)first)[i] < (high)); \
        if (!fits) return 0;                                                    \
    }                                                                           \
    MAP(Type, Result, x)

#define CAST_FROM(Type, is_float)                                               \
    switch (to) {                                                               \
    case FLOAT32: MAP(Type, float, x);                                          \
    case FLOAT64: MAP(Type, double, x);                                         \
    case BOOL: MAP(Type, uint8_t, x != 0);                                      \
    case UINT8: CAST_TO_INTEGER(Type, uint8_t, is_float, 0.0, 256.0);           \
    case INT32: CAST_TO_INTEGER(Type, int32_t, is_float, -0x1p31, 0x1p31);      \
    case INT64: CAST_TO_INTEGER(Type, int64_t, is_float, -0x1p63, 0x1p63);      \
    default: return 0;                                                          \
    }

LOOP int cast_entries(int from, int to, char *__restrict out, const char *first, int64_t count) {
    const char *second = first;
    uint8_t bits = 0;
    uint64_t high = 0;
    switch (from) {
    case FLOAT32: CAST_FROM(float, 1)
    case FLOAT64: CAST_FROM(double, 1)
    case INT32: CAST_FROM(int32_t, 0)
    case INT64:
        /* Few processors turn several int64 into floats at once. */
        if (to == FLOAT32) EACH(i, count) high |= ((const uint64_t *)first)[i] >> 31;
        if (to == FLOAT32 && !high) { MAP(int64_t, float, (int32_t)x); }
        CAST_FROM(int64_t, 0)
    case BOOL:
        EACH(i, count) bits |= first[i];
        if (bits > 1) return 0; /* raw bytes that were read as bools */
        /* fall through */
    case UINT8: CAST_FROM(uint8_t, 0)
    }
    return 0;
}

static int cast(const Call *call) {
    Value *x = call->in[0];
    if (call->settings[1]) return 0;
    if (x->kind == call->settings[0]) return give(call, shared(x));
    Value *result = result_of(call, (int)call->settings[0], x->rank, x->dims, NULL);
    if (result && cast_entries(x->kind, result->kind, result->data, x->data, x->size)) return give(call, result);
    release(call->run, result);
    return 0;
}

static int64_t combined(int code, int64_t x, int64_t y) {
    switch (code) {
    case ADD: return (int64_t)((uint64_t)x + (uint64_t)y);
    case MULTIPLY: return (int64_t)((uint64_t)x * (uint64_t)y);
    case MAXIMUM: case OR: return x > y ? x : y;
    default: return x < y ? x : y;
    }
}

#define FOLD(Type, expression)                                                  \
    {                                                                           \
        Type total = ((const Type *)in)[0];                                     \
        EACH(i, length - 1) {                                                   \
            Type x = ((const Type *)in)[i + 1];                                 \
            total = (Type)(expression);                                         \
        }                                                                       \
        return total;                                                           \
    }

#define FOLDS(Type, Wrapping)                                                   \
    if (code == ADD) FOLD(Type, (Wrapping)total + (Wrapping)x)                  \
    if (code == MULTIPLY) FOLD(Type, (Wrapping)total * (Wrapping)x)             \
    if (code == MAXIMUM || code == OR) FOLD(Type, x > total ? x : total)        \
    FOLD(Type, x < total ? x : total)

LOOP int64_t folded(int code, int kind, const char *in, int64_t length) {
    if (kind == INT32) { FOLDS(int32_t, uint32_t) }
    if (kind == INT64) { FOLDS(int64_t, uint64_t) }
    FOLDS(uint8_t, uint8_t)
}

/* Along axes that stand next to each other. */
static int reduce(const Call *call) {
    Value *x = call->in[0], *axes = call->in[1];
    int64_t dims[MOST_AXES];
    int first = x->rank, stop = 0, rank = 0, seen = 0;
    if (!x->size) return 0;
    if (!is_index(axes) || axes->rank > 1) return 0;
    if (!axes->size) return x->kind != FLOAT32 && give(call, shared(x));
    EACH(i, axes->size) {
        int axis = axis_among(integer_at(axes, i), x->rank);
        if (axis < 0 || seen >> axis & 1) return 0;
        seen |= 1 << axis, first = axis < first ? axis : first, stop = axis < stop ? stop : axis + 1;
    }
    if (stop - first != axes->size) return 0;
    EACH(axis, x->rank) {
        if (!(seen >> axis & 1)) dims[rank++] = x->dims[axis];
        else if (call->settings[0]) dims[rank++] = 1;
    }
    int64_t length = product_of(x, first, stop), inner = product_of(x, stop, x->rank);
    if (x->kind != FLOAT32 && inner > 1 && x->size > FEW_BYTES / 16) return 0;
    Value *result = made(x->kind, rank, dims, NULL);
    if (result && x->kind == FLOAT32) {
        double divisor = call->variant == MEAN ? (double)length : 1;
        sum_floats((float *)result->data, (float *)x->data, result->size / inner, length, inner, divisor);
    } else if (result && inner == 1) EACH(i, result->size) {
        int64_t total = folded(call->variant, x->kind, x->data + i * length * entry_bytes(x->kind), length);
        set_integer(result, i, x->kind == BOOL ? total != 0 : total);
    } else if (result) EACH(i, result->size) {
        int64_t start = i / inner * length * inner + i % inner, total = integer_at(x, start);
        EACH(k, length - 1) total = combined(call->variant, total, integer_at(x, start + (k + 1) * inner));
        set_integer(result, i, total);
    }
    return give(call, result);
}

static int cumulative_sum(const Call *call) {
    Value *x = call->in[0];
    if (!x->size || !is_lone_index(call->in[1]) || call->settings[1]) return 0;
    int axis = axis_among(integer_at(call->in[1], 0), x->rank);
    Value *result = axis < 0 ? NULL : made_if_few(x->kind, x->rank, x->dims);
    if (!result) return 0;
    int64_t length = x->dims[axis], inner = product_of(x, axis + 1, x->rank);
    EACH(line, x->size / length) {
        int64_t at = line / inner * length * inner + line % inner, total = 0;
        EACH(k, length) {
            int64_t next = combined(ADD, total, integer_at(x, at));
            set_integer(result, at, call->settings[0] ? total : next);
            total = next, at += inner;
        }
    }
    return give(call, result);
}

static int count_up(const Call *call) {
    int64_t bounds[3];
    EACH(i, 3) {
        if (!is_lone_index(call->in[i])) return 0;
        if ((bounds[i] = integer_at(call->in[i], 0)) > INT32_MAX || bounds[i] < INT32_MIN) return 0;
    }
    int64_t start = bounds[0], step = bounds[2], span = step > 0 ? bounds[1] - start : start - bounds[1];
    if (!step || span < 0) return 0;
    int64_t length = (span + llabs(step) - 1) / llabs(step);
    Value *result = made_if_few(call->in[0]->kind, 1, &length);
    if (result) EACH(i, length) set_integer(result, i, start + i * step);
    return give(call, result);
}
