/* Measures small tensors, and moves their entries. */
#pragma once

#include "small_values.h"

static int rank_of(const Value *x) { return x->kind == LIST ? 0 : x->rank; }

static int measure_shape(const Call *call) {
    Value *x = call->in[0];
    int64_t length = rank_of(x);
    EACH(axis, length) if (x->dims[axis] > INT32_MAX) return 0;
    Value *result = made((int)call->settings[0], 1, &length, NULL);
    if (result) EACH(axis, length) set_integer(result, axis, x->dims[axis]);
    return give(call, result);
}

static int give_integer(const Call *call, int64_t kind, int64_t number) {
    Value *result = number < 0 || number > INT32_MAX ? NULL : made((int)kind, 0, NULL, NULL);
    if (result) set_integer(result, 0, number);
    return give(call, result);
}

static int measure_size(const Call *call) {
    return rank_of(call->in[0]) >= 0 && give_integer(call, call->settings[0], call->in[0]->size);
}

static int measure_rank(const Call *call) { return give_integer(call, INT32, rank_of(call->in[0])); }

static int ensure_shape(const Call *call) {
    Value *x = call->in[0];
    return x->kind != LIST && is_admitted(x, call->settings[0], call->settings + 1) && give(call, shared(x));
}

static int assert_true(const Call *call) {
    return call->in[0]->kind == BOOL && !call->in[0]->rank && call->in[0]->data[0];
}

static int give_reshaped(const Call *call, int rank, const int64_t *dims) {
    Value *x = call->in[0];
    if (has_dims(x, rank, dims)) return give(call, shared(x));
    Value *result = made(x->kind, rank, dims, x->text);
    if (result && result->size != x->size) return release(call->run, result), 0;
    if (result) memcpy(result->data, x->data, bytes_of(x));
    return give(call, result);
}

static int reshape(const Call *call) {
    int64_t dims[MOST_AXES], rest = call->in[0]->size;
    int rank = read_vector(call->in[1], dims), open = -1;
    EACH(axis, rank) {
        if (dims[axis] == -1 && open < 0) open = (int)axis;
        else if (dims[axis] <= 0) return 0;
        else rest /= dims[axis];
    }
    if (open >= 0) dims[open] = rest;
    return rank >= 0 && give_reshaped(call, rank, dims);
}

/* The dims with one more at `axis`. */
static void insert_dim(const Value *x, int axis, int64_t size, int64_t *dims) {
    EACH(at, x->rank + 1) dims[at] = at == axis ? size : x->dims[at - (at > axis)];
}

static int expand_dims(const Call *call) {
    Value *x = call->in[0];
    int64_t dims[MOST_AXES + 1] = {0};
    int axis = is_lone_index(call->in[1]) ? axis_among(integer_at(call->in[1], 0), x->rank + 1) : -1;
    if (axis < 0) return 0;
    insert_dim(x, axis, 1, dims);
    return give_reshaped(call, x->rank + 1, dims);
}

static int squeeze(const Call *call) {
    Value *x = call->in[0];
    int64_t dims[MOST_AXES];
    int rank = 0, named = call->settings[0] ? 0 : -1;
    EACH(i, call->settings[0]) {
        int axis = axis_among(call->settings[i + 1], x->rank);
        if (axis < 0 || x->dims[axis] != 1) return 0;
        named |= 1 << axis;
    }
    EACH(axis, x->rank) if (x->dims[axis] != 1 || !(named & 1 << axis)) dims[rank++] = x->dims[axis];
    return give_reshaped(call, rank, dims);
}

static int transpose(const Call *call) {
    Value *x = call->in[0];
    int64_t order[MOST_AXES], own[MOST_AXES], dims[MOST_AXES], steps[MOST_AXES];
    int seen = 0;
    if (read_vector(call->in[1], order) != x->rank) return 0;
    steps_of(x, own);
    EACH(axis, x->rank) {
        if (order[axis] < 0 || order[axis] >= x->rank || seen >> order[axis] & 1) return 0;
        seen |= 1 << order[axis], dims[axis] = x->dims[order[axis]], steps[axis] = own[order[axis]];
    }
    return give(call, part_of(x, 0, x->rank, dims, steps));
}

static int reverse(const Call *call) {
    Value *x = call->in[0];
    int64_t axes[MOST_AXES], steps[MOST_AXES], offset = 0;
    int count = read_vector(call->in[1], axes);
    if (count < 0 || !x->size) return 0;
    steps_of(x, steps);
    EACH(i, count) {
        int axis = axis_among(axes[i], x->rank);
        if (axis < 0 || steps[axis] < 0) return 0;
        offset += (x->dims[axis] - 1) * steps[axis], steps[axis] = -steps[axis];
    }
    return give(call, part_of(x, offset, x->rank, x->dims, steps));
}

static int slice(const Call *call) {
    Value *x = call->in[0];
    int64_t starts[MOST_AXES], dims[MOST_AXES], steps[MOST_AXES], offset = 0;
    if (read_vector(call->in[1], starts) != x->rank || read_vector(call->in[2], dims) != x->rank) return 0;
    steps_of(x, steps);
    EACH(axis, x->rank) {
        if (starts[axis] < 0 || starts[axis] > x->dims[axis]) return 0;
        int64_t rest = x->dims[axis] - starts[axis];
        if (dims[axis] > rest) return 0;
        if (dims[axis] == -1) dims[axis] = rest;
        offset += starts[axis] * steps[axis];
    }
    return give(call, part_of(x, offset, x->rank, dims, steps));
}

/* Where a bound of a slice lies on an axis of this size, as Python has it. */
static int64_t clamped(int64_t bound, int64_t size, int is_backwards) {
    if (bound < 0) bound += size;
    return bound < 0 ? -is_backwards : bound >= size ? size - is_backwards : bound;
}

static int strided_slice(const Call *call) {
    enum { BEGIN, END, ELLIPSIS, NEW_AXIS, SHRINK };
    const int64_t *masks = call->settings;
    Value *x = call->in[0];
    int64_t begin[MOST_AXES], end[MOST_AXES], by[MOST_AXES], own[MOST_AXES];
    int64_t dims[2 * MOST_AXES], steps[2 * MOST_AXES], offset = 0;
    int count = read_vector(call->in[1], begin), spare = x->rank, rank = 0, axis = 0;
    if (count < 0 || read_vector(call->in[2], end) != count || read_vector(call->in[3], by) != count) return 0;
    if (masks[ELLIPSIS] < 0 || masks[ELLIPSIS] & (masks[ELLIPSIS] - 1)) return 0;
    EACH(i, count) spare -= !((masks[ELLIPSIS] | masks[NEW_AXIS]) >> i & 1);
    if (spare < 0) return 0;
    steps_of(x, own);
    EACH(i, count + 1) {
        if (i == count || masks[ELLIPSIS] >> i & 1) {
            for (; spare; spare--, axis++) dims[rank] = x->dims[axis], steps[rank++] = own[axis];
        } else if (masks[NEW_AXIS] >> i & 1) {
            dims[rank] = 1, steps[rank++] = 0;
        } else if (masks[SHRINK] >> i & 1) {
            int64_t at = begin[i] < 0 ? begin[i] + x->dims[axis] : begin[i];
            if (by[i] <= 0 || at < 0 || at >= x->dims[axis]) return 0;
            offset += at * own[axis++];
        } else {
            int64_t size = x->dims[axis], step = by[i];
            if (!step || step > MOST_BYTES || step < -MOST_BYTES) return 0;
            int64_t first = masks[BEGIN] >> i & 1 ? (step < 0 ? size - 1 : 0) : clamped(begin[i], size, step < 0);
            int64_t stop = masks[END] >> i & 1 ? (step < 0 ? -1 : size) : clamped(end[i], size, step < 0);
            int64_t span = step < 0 ? first - stop : stop - first;
            dims[rank] = span > 0 ? (span - 1) / llabs(step) + 1 : 0;
            offset += span > 0 ? first * own[axis] : 0, steps[rank++] = step * own[axis++];
        }
    }
    return give(call, part_of(x, offset, rank, dims, steps));
}

static int unstack(const Call *call) {
    Value *x = call->in[0];
    int64_t own[MOST_AXES], dims[MOST_AXES], steps[MOST_AXES];
    int axis = axis_among(call->settings[0], x->rank);
    if (axis < 0 || x->dims[axis] != call->outputs) return 0;
    steps_of(x, own);
    EACH(at, x->rank - 1) dims[at] = x->dims[at + (at >= axis)], steps[at] = own[at + (at >= axis)];
    EACH(i, call->outputs) {
        if ((call->out[i] = part_of(x, i * own[axis], x->rank - 1, dims, steps))) continue;
        while (i--) release(call->run, call->out[i]);
        return 0;
    }
    return 1;
}

/* Fills a tensor with a run of each part in turn, `outer` times. */
static Value *interleaved(Value *result, Value *const *parts, int64_t count, int64_t outer) {
    if (!result || !result->size) return result;
    char *target = result->data;
    EACH(i, count) {
        int64_t run = bytes_of(parts[i]) / outer;
        if (run) copy_line(target, bytes_of(result) / outer, parts[i]->data, run, outer, run);
        target += run;
    }
    return result;
}

static Value *stacked(int64_t most_bytes, Value *const *parts, int64_t count, int64_t stated_axis) {
    Value *text;
    int64_t dims[MOST_AXES + 1] = {0};
    if (!count || !can_mix(parts, count, &text)) return NULL;
    int rank = parts[0]->rank, axis = axis_among(stated_axis, rank + 1);
    EACH(i, count) if (axis < 0 || !has_dims(parts[i], rank, parts[0]->dims)) return NULL;
    insert_dim(parts[0], axis, count, dims);
    Value *result = made_within(most_bytes, parts[0]->kind, rank + 1, dims, text);
    return interleaved(result, parts, count, product_of(parts[0], 0, axis));
}

static int stack(const Call *call) {
    return give(call, stacked(MOST_BYTES, call->in, call->inputs, call->settings[0]));
}

static int concatenate(const Call *call) {
    Value *first = call->in[0], *text;
    int64_t dims[MOST_AXES], total = 0;
    int count = call->inputs - 1;
    if (!count || !is_lone_index(call->in[count]) || !can_mix(call->in, count, &text)) return 0;
    int axis = axis_among(integer_at(call->in[count], 0), first->rank);
    if (axis < 0) return 0;
    EACH(at, first->rank) dims[at] = first->dims[at];
    EACH(i, count) {
        if (call->in[i]->rank != first->rank || (dims[axis] = call->in[i]->dims[axis]) > MOST_BYTES) return 0;
        if (!has_dims(call->in[i], first->rank, dims)) return 0;
        total += dims[axis];
    }
    dims[axis] = total;
    Value *result = made(first->kind, first->rank, dims, text);
    return give(call, interleaved(result, call->in, count, product_of(first, 0, axis)));
}

static int pad(const Call *call) {
    Value *x = call->in[0], *amounts = call->in[1], *text = x->text;
    Value *mixed[2] = {x, call->in[call->inputs - 1]};
    int64_t dims[MOST_AXES], own[MOST_AXES], steps[MOST_AXES], offset = 0;
    Axis axes[MOST_AXES + 1];
    if (!is_index(amounts) || !has_dims(amounts, 2, (int64_t[]){x->rank, 2})) return 0;
    if (call->inputs > 2 && (mixed[1]->rank || !can_mix(mixed, 2, &text))) return 0;
    EACH(i, amounts->size) if (integer_at(amounts, i) < 0 || integer_at(amounts, i) > MOST_BYTES) return 0;
    EACH(axis, x->rank) dims[axis] = x->dims[axis] + integer_at(amounts, 2 * axis) + integer_at(amounts, 2 * axis + 1);
    Value *result = made(x->kind, x->rank, dims, text);
    if (!result) return 0;
    int size = entry_bytes(x->kind);
    if (call->inputs > 2) copy_line(result->data, size, mixed[1]->data, 0, result->size, size);
    else memset(result->data, 0, bytes_of(result));
    steps_of(x, own), steps_of(result, steps);
    EACH(axis, x->rank) {
        axes[axis + 1] = (Axis){x->dims[axis], steps[axis], own[axis]};
        offset += integer_at(amounts, 2 * axis) * steps[axis];
    }
    if (x->size) copy_strided(result->data + offset, x->data, axes, x->rank, size);
    return give(call, result);
}

static int tile(const Call *call) {
    Value *x = call->in[0];
    int64_t times[MOST_AXES], own[MOST_AXES], dims[MOST_AXES], walk[2 * MOST_AXES], steps[2 * MOST_AXES];
    if (read_vector(call->in[1], times) != x->rank) return 0;
    steps_of(x, own);
    EACH(axis, x->rank) {
        if (times[axis] < 0 || times[axis] > MOST_BYTES || x->dims[axis] > MOST_BYTES) return 0;
        dims[axis] = times[axis] * x->dims[axis];
        walk[2 * axis] = times[axis], walk[2 * axis + 1] = x->dims[axis];
        steps[2 * axis] = 0, steps[2 * axis + 1] = own[axis];
    }
    return give(call, filled(made(x->kind, x->rank, dims, x->text), x->data, 2 * x->rank, walk, steps));
}

static int broadcast_to(const Call *call) {
    int64_t dims[MOST_AXES];
    int rank = read_vector(call->in[1], dims);
    return rank >= 0 && give(call, broadcast(call->in[0], rank, dims));
}

static int fill(const Call *call) {
    int64_t dims[MOST_AXES];
    int rank = read_vector(call->in[0], dims);
    return rank >= 0 && !call->in[1]->rank && give(call, broadcast(call->in[1], rank, dims));
}

static int zeros_like(const Call *call) {
    Value *result = made(call->in[0]->kind, call->in[0]->rank, call->in[0]->dims, NULL);
    if (result) memset(result->data, 0, bytes_of(result));
    return give(call, result);
}

static int gather(const Call *call) {
    Value *x = call->in[0], *indices = call->in[1];
    int64_t dims[2 * MOST_AXES];
    if (call->settings[0] || !is_index(indices) || !is_lone_index(call->in[2])) return 0;
    int axis = axis_among(integer_at(call->in[2], 0), x->rank), rank = 0;
    if (axis < 0 || !x->size || indices->size > MOST_BYTES) return 0;
    EACH(i, indices->size) if (integer_at(indices, i) < 0 || integer_at(indices, i) >= x->dims[axis]) return 0;
    EACH(at, x->rank) {
        if (at != axis) dims[rank++] = x->dims[at];
        else EACH(own, indices->rank) dims[rank++] = indices->dims[own];
    }
    Value *result = made(x->kind, rank, dims, x->text);
    int64_t run = product_of(x, axis + 1, x->rank) * entry_bytes(x->kind), outer = product_of(x, 0, axis);
    if (result) EACH(i, indices->size) {
        const char *source = x->data + integer_at(indices, i) * run;
        copy_line(result->data + i * run, indices->size * run, source, x->dims[axis] * run, outer, run);
    }
    return give(call, result);
}

static int where(const Call *call) {
    Value *x = call->in[0];
    int64_t dims[2] = {0, 1};
    if (x->kind != BOOL || x->rank != 1 || x->size > MOST_BYTES) return 0;
    EACH(i, x->size) dims[0] += x->data[i] != 0;
    Value *result = made(INT64, 2, dims, NULL);
    int64_t found = 0;
    if (result) EACH(i, x->size) if (x->data[i] && found < dims[0]) set_integer(result, found++, i);
    return give(call, result);
}
