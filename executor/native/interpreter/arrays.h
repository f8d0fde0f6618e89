/* Measures tensors, and moves their entries. */
#pragma once

#include "tensors.h"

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

/* Whether a view needs no copy for a shape that differs only in how its last run is divided. */
static int keeps_steps(const Value *x, int rank, const int64_t *dims, int64_t *steps) {
    int same = 0;
    while (same < rank && same < x->rank && dims[same] == x->dims[same]) same++;
    row_steps(x->kind, rank, dims, steps);
    EACH(axis, same) steps[axis] = x->steps[axis];
    return run_of(x) >= product_of(x, same, x->rank) * entry_bytes(x->kind);
}

static int reshape(const Call *call) {
    Value *x = call->in[0];
    int64_t dims[MOST_AXES], steps[MOST_AXES], rest = x->size;
    int rank = read_vector(call->in[1], dims), open = -1;
    EACH(axis, rank) {
        if (dims[axis] == -1 && open < 0) open = (int)axis;
        else if (dims[axis] <= 0) return 0;
        else rest /= dims[axis];
    }
    if (open >= 0) dims[open] = rest;
    if (rank < 0 || size_of(x->kind, rank, dims) != x->size) return 0;
    if (has_dims(x, rank, dims)) return give(call, shared(x));
    if (!keeps_steps(x, rank, dims, steps)) {
        if (!pack_in_place(call->run, call->in)) return 0;
        row_steps(call->in[0]->kind, rank, dims, steps);
    }
    return give(call, part_of(call->in[0], 0, rank, dims, steps));
}

/* A tensor's dims or steps, with one more at `axis`. */
static void insert(const int64_t *old, int rank, int axis, int64_t added, int64_t *new) {
    EACH(at, rank + 1) new[at] = at == axis ? added : old[at - (at > axis)];
}

static Value *with_new_axis(Value *x, int64_t stated_axis) {
    int64_t dims[MOST_AXES + 1] = {0}, steps[MOST_AXES + 1] = {0};
    int axis = axis_among(stated_axis, x->rank + 1);
    if (axis < 0) return NULL;
    insert(x->dims, x->rank, axis, 1, dims), insert(x->steps, x->rank, axis, 0, steps);
    return part_of(x, 0, x->rank + 1, dims, steps);
}

static int expand_dims(const Call *call) {
    return is_lone_index(call->in[1]) && give(call, with_new_axis(call->in[0], integer_at(call->in[1], 0)));
}

static int squeeze(const Call *call) {
    Value *x = call->in[0];
    int64_t dims[MOST_AXES], steps[MOST_AXES];
    int rank = 0, named = call->settings[0] ? 0 : -1;
    EACH(i, call->settings[0]) {
        int axis = axis_among(call->settings[i + 1], x->rank);
        if (axis < 0 || x->dims[axis] != 1) return 0;
        named |= 1 << axis;
    }
    EACH(axis, x->rank) {
        if (x->dims[axis] != 1 || !(named & 1 << axis)) dims[rank] = x->dims[axis], steps[rank++] = x->steps[axis];
    }
    return give(call, part_of(x, 0, rank, dims, steps));
}

static int transpose(const Call *call) {
    Value *x = call->in[0];
    int64_t order[MOST_AXES], dims[MOST_AXES], steps[MOST_AXES];
    int seen = 0;
    if (read_vector(call->in[1], order) != x->rank) return 0;
    EACH(axis, x->rank) {
        if (order[axis] < 0 || order[axis] >= x->rank || seen >> order[axis] & 1) return 0;
        seen |= 1 << order[axis], dims[axis] = x->dims[order[axis]], steps[axis] = x->steps[order[axis]];
    }
    return give(call, part_of(x, 0, x->rank, dims, steps));
}

static int reverse(const Call *call) {
    Value *x = call->in[0];
    int64_t axes[MOST_AXES], steps[MOST_AXES], offset = 0;
    int count = read_vector(call->in[1], axes), seen = 0;
    if (count < 0 || !x->size) return 0;
    EACH(axis, x->rank) steps[axis] = x->steps[axis];
    EACH(i, count) {
        int axis = axis_among(axes[i], x->rank);
        if (axis < 0 || seen >> axis & 1) return 0;
        seen |= 1 << axis, offset += (x->dims[axis] - 1) * steps[axis], steps[axis] = -steps[axis];
    }
    return give(call, part_of(x, offset, x->rank, x->dims, steps));
}

static int slice(const Call *call) {
    Value *x = call->in[0];
    int64_t starts[MOST_AXES], dims[MOST_AXES], offset = 0;
    if (read_vector(call->in[1], starts) != x->rank || read_vector(call->in[2], dims) != x->rank) return 0;
    EACH(axis, x->rank) {
        if (starts[axis] < 0 || starts[axis] > x->dims[axis]) return 0;
        int64_t rest = x->dims[axis] - starts[axis];
        if (dims[axis] > rest) return 0;
        if (dims[axis] == -1) dims[axis] = rest;
        offset += starts[axis] * x->steps[axis];
    }
    return give(call, part_of(x, offset, x->rank, dims, x->steps));
}

/* Where a bound of a slice lies on an axis of this size, as Python has it. */
static int64_t clamped(int64_t bound, int64_t size, int is_backwards) {
    if (bound < 0) bound += size;
    return bound < 0 ? -is_backwards : bound >= size ? size - is_backwards : bound;
}

static int strided_slice(const Call *call) {
    enum { BEGIN, END, ELLIPSIS, NEW_AXIS, SHRINK };
    Value *x = call->in[0];
    const int64_t *masks = call->settings, *own = x->steps;
    int64_t begin[MOST_AXES], end[MOST_AXES], by[MOST_AXES];
    int64_t dims[2 * MOST_AXES], steps[2 * MOST_AXES], offset = 0;
    int count = read_vector(call->in[1], begin), spare = x->rank, rank = 0, axis = 0;
    if (count < 0 || read_vector(call->in[2], end) != count || read_vector(call->in[3], by) != count) return 0;
    if (masks[ELLIPSIS] < 0 || masks[ELLIPSIS] & (masks[ELLIPSIS] - 1)) return 0;
    EACH(i, count) spare -= !((masks[ELLIPSIS] | masks[NEW_AXIS]) >> i & 1);
    if (spare < 0) return 0;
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
            if (!step || step > FEW_BYTES || step < -FEW_BYTES) return 0;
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
    int64_t *own = x->steps, dims[MOST_AXES], steps[MOST_AXES];
    int axis = axis_among(call->settings[0], x->rank);
    if (axis < 0 || x->dims[axis] != call->outputs) return 0;
    EACH(at, x->rank - 1) dims[at] = x->dims[at + (at >= axis)], steps[at] = own[at + (at >= axis)];
    EACH(i, call->outputs) {
        if ((call->out[i] = part_of(x, i * own[axis], x->rank - 1, dims, steps))) continue;
        while (i--) release(call->run, call->out[i]);
        return 0;
    }
    return 1;
}

static Value *stacked(Value *const *parts, int64_t count, int64_t stated_axis) {
    Value *text;
    int64_t dims[MOST_AXES + 1] = {0}, steps[MOST_AXES];
    if (!count || !can_mix(parts, count, &text)) return NULL;
    if (count == 1) return with_new_axis(parts[0], stated_axis);
    int rank = parts[0]->rank, axis = axis_among(stated_axis, rank + 1);
    EACH(i, count) if (axis < 0 || !has_dims(parts[i], rank, parts[0]->dims)) return NULL;
    insert(parts[0]->dims, rank, axis, count, dims);
    Value *result = made(parts[0]->kind, rank + 1, dims, text);
    if (!result) return NULL;
    EACH(at, rank) steps[at] = result->steps[at + (at >= axis)];
    EACH(i, count) copy_to(result->data + i * result->steps[axis], steps, parts[i]);
    return result;
}

static int stack(const Call *call) { return give(call, stacked(call->in, call->inputs, call->settings[0])); }

static Value *concatenated(Value *const *parts, int64_t count, int64_t stated_axis) {
    Value *text;
    int64_t dims[MOST_AXES], total = 0;
    if (!count || !can_mix(parts, count, &text)) return NULL;
    int rank = parts[0]->rank, axis = axis_among(stated_axis, rank);
    if (axis < 0) return NULL;
    EACH(at, rank) dims[at] = parts[0]->dims[at];
    EACH(i, count) {
        if (parts[i]->rank != rank || (dims[axis] = parts[i]->dims[axis]) > MOST_BYTES) return NULL;
        if (!has_dims(parts[i], rank, dims)) return NULL;
        total += dims[axis];
    }
    dims[axis] = total, total = 0;
    Value *result = made(parts[0]->kind, rank, dims, text);
    if (result) EACH(i, count) {
        copy_to(result->data + total * result->steps[axis], result->steps, parts[i]);
        total += parts[i]->dims[axis];
    }
    return result;
}

static int concatenate(const Call *call) {
    Value *axis = call->in[call->inputs - 1];
    return is_lone_index(axis) && give(call, concatenated(call->in, call->inputs - 1, integer_at(axis, 0)));
}

static int pad(const Call *call) {
    Value *x = call->in[0], *amounts = call->in[1], *text = x->text;
    Value *mixed[2] = {x, call->in[call->inputs - 1]};
    int64_t dims[MOST_AXES], offset = 0;
    int size = entry_bytes(x->kind), has_value = 0;
    if (!is_index(amounts) || !has_dims(amounts, 2, (int64_t[]){x->rank, 2})) return 0;
    if (call->inputs > 2 && (mixed[1]->rank || !can_mix(mixed, 2, &text))) return 0;
    if (call->inputs > 2) EACH(i, size) has_value |= mixed[1]->data[i];
    EACH(i, amounts->size) if (integer_at(amounts, i) < 0 || integer_at(amounts, i) > MOST_BYTES) return 0;
    EACH(axis, x->rank) dims[axis] = x->dims[axis] + integer_at(amounts, 2 * axis) + integer_at(amounts, 2 * axis + 1);
    if (has_dims(x, x->rank, dims)) return give(call, shared(x));
    Value *result = made(x->kind, x->rank, dims, text);
    if (!result) return 0;
    EACH(axis, x->rank) offset += integer_at(amounts, 2 * axis) * result->steps[axis];
    /* Some rows at a time, which are still in the cache after they are cleared. */
    Value rows = *x;
    int64_t step = result->steps[0], before = integer_at(amounts, 0), most = FEW_BYTES / 2 / (step + 1) + 1;
    for (int64_t top = 0; top < dims[0]; top += most) {
        int64_t stop = top + most < dims[0] ? top + most : dims[0];
        int64_t first = top > before ? top - before : 0, last = stop - before < x->dims[0] ? stop - before : x->dims[0];
        if (has_value) copy_line(result->data + top * step, size, mixed[1]->data, 0, (stop - top) * step / size, size);
        else memset(result->data + top * step, 0, (stop - top) * step);
        rows.data = x->data + first * x->steps[0], rows.dims[0] = last - first;
        if (first < last) copy_to(result->data + offset + first * step, result->steps, &rows);
    }
    return give(call, result);
}

static int tile(const Call *call) {
    Value *x = call->in[0];
    int64_t times[MOST_AXES], dims[MOST_AXES], walk[2 * MOST_AXES], steps[2 * MOST_AXES];
    if (read_vector(call->in[1], times) != x->rank) return 0;
    EACH(axis, x->rank) {
        if (times[axis] < 0 || times[axis] > MOST_BYTES || x->dims[axis] > MOST_BYTES) return 0;
        dims[axis] = times[axis] * x->dims[axis];
        walk[2 * axis] = times[axis], walk[2 * axis + 1] = x->dims[axis];
        steps[2 * axis] = 0, steps[2 * axis + 1] = x->steps[axis];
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

/* Indices that rise evenly along each axis, as those of frames do, need no copy. */
static Value *gathered_as_view(Value *x, const Value *indices, int axis, int rank, const int64_t *dims) {
    int64_t steps[MOST_AXES], first = integer_at(indices, 0), inner = 1;
    if (rank > MOST_AXES) return NULL;
    EACH(at, x->rank) if (at != axis) steps[at + (at > axis) * (indices->rank - 1)] = x->steps[at];
    for (int own = indices->rank; own--; inner *= indices->dims[own]) {
        int64_t rise = indices->dims[own] > 1 ? integer_at(indices, inner) - first : 0;
        EACH(i, inner * (indices->dims[own] - 1)) if (integer_at(indices, i + inner) - integer_at(indices, i) != rise) return NULL;
        steps[axis + own] = rise * x->steps[axis];
    }
    return part_of(x, first * x->steps[axis], rank, dims, steps);
}

static int gather(const Call *call) {
    Value *x = call->in[0], *indices = call->in[1];
    int64_t dims[2 * MOST_AXES];
    if (call->settings[0] || !is_index(indices) || !indices->is_packed || !is_lone_index(call->in[2])) return 0;
    int axis = axis_among(integer_at(call->in[2], 0), x->rank), rank = 0;
    if (axis < 0 || !x->size) return 0;
    int64_t run = product_of(x, axis + 1, x->rank) * entry_bytes(x->kind), outer = product_of(x, 0, axis);
    if (indices->size * outer > 2048 && run < 64) return 0; /* numpy is quicker for many short runs */
    EACH(i, indices->size) if (integer_at(indices, i) < 0 || integer_at(indices, i) >= x->dims[axis]) return 0;
    EACH(at, x->rank) {
        if (at != axis) dims[rank++] = x->dims[at];
        else EACH(own, indices->rank) dims[rank++] = indices->dims[own];
    }
    Value *view = indices->size && run >= 64 ? gathered_as_view(x, indices, axis, rank, dims) : NULL;
    if (view) return give(call, view);
    if (!pack_in_place(call->run, call->in)) return 0;
    x = call->in[0];
    Value *result = made(x->kind, rank, dims, x->text);
    if (result) EACH(i, indices->size) {
        const char *source = x->data + integer_at(indices, i) * run;
        copy_line(result->data + i * run, indices->size * run, source, x->dims[axis] * run, outer, run);
    }
    return give(call, result);
}

static int where(const Call *call) {
    Value *x = call->in[0];
    int64_t dims[2] = {0, 1};
    if (x->rank != 1 || x->size > FEW_BYTES / 8) return 0;
    EACH(i, x->size) dims[0] += x->data[i] != 0;
    Value *result = made(INT64, 2, dims, NULL);
    int64_t found = 0;
    if (result) EACH(i, x->size) if (x->data[i] && found < dims[0]) set_integer(result, found++, i);
    return give(call, result);
}

/* Into a vector, as for the labels of one example. */
static int scatter(const Call *call) {
    Value *indices = call->in[0], *updates = call->in[1];
    int64_t dims[MOST_AXES];
    if (read_vector(call->in[2], dims) != 1 || updates->rank != 1 || !updates->size) return 0;
    if (!has_dims(indices, 2, (int64_t[]){updates->size, 1}) || !(is_index(updates) || updates->kind == FLOAT32)) return 0;
    EACH(i, indices->size) if (integer_at(indices, i) < 0 || integer_at(indices, i) >= dims[0]) return 0;
    Value *result = made(updates->kind, 1, dims, NULL);
    if (!result) return 0;
    memset(result->data, 0, bytes_of(result));
    EACH(i, indices->size) {
        int64_t at = integer_at(indices, i);
        if (updates->kind == FLOAT32) ((float *)result->data)[at] += ((float *)updates->data)[i];
        else set_integer(result, at, (int64_t)((uint64_t)integer_at(result, at) + (uint64_t)integer_at(updates, i)));
    }
    return give(call, result);
}

static int one_hot(const Call *call) {
    Value *indices = call->in[0], *text;
    int64_t dims[MOST_AXES + 1] = {0}, depth = is_lone_index(call->in[1]) ? integer_at(call->in[1], 0) : -1;
    if (call->settings[0] != -1 || call->in[2]->rank || call->in[3]->rank || !can_mix(call->in + 2, 2, &text)) return 0;
    insert(indices->dims, indices->rank, indices->rank, depth, dims);
    Value *result = made(call->in[2]->kind, indices->rank + 1, dims, text);
    if (!result) return 0;
    int size = entry_bytes(result->kind);
    copy_line(result->data, size, call->in[3]->data, 0, result->size, size);
    EACH(i, indices->size) {
        int64_t index = integer_at(indices, i);
        if (index >= 0 && index < depth) memcpy(result->data + (i * depth + index) * size, call->in[2]->data, size);
    }
    return give(call, result);
}
