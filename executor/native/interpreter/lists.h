/* Tensor lists. One that nothing else holds changes in place.

Once Python has seen a list, it stays with Python's kernels, so no loop converts it in each round. */
#pragma once

#include "arrays.h"

enum { MOST_ITEMS = 1 << 24, MOST_COPIED_ITEMS = 64 };

/* Makes a list at least this long. The new items are not set. */
static int grow(Value *list, int64_t length) {
    if (length > MOST_ITEMS) return 0;
    if (length > list->capacity || !list->owned) {
        int64_t capacity = length + list->size + 8;
        void *items = realloc(list->owned, capacity * sizeof(Value *));
        if (!items) return 0;
        list->data = list->owned = items, list->capacity = capacity;
    }
    for (; list->size < length; list->size++) ITEMS(list)[list->size] = NULL;
    return 1;
}

static Value *new_list(int64_t item_kind, int rank, const int64_t *dims, int64_t limit, int64_t length) {
    Value *list = entry_bytes(item_kind) && length >= 0 ? blank(LIST, 0) : NULL;
    if (!list) return NULL;
    list->item_kind = item_kind, list->rank = rank, list->limit = limit, list->capacity = 0;
    EACH(axis, rank) list->dims[axis] = dims[axis];
    return grow(list, length) ? list : (free(list), NULL);
}

/* The rank that an `element_shape` spells: -1 for any, and less if it is wrong. */
static int spelt_shape(const Value *sizes, int64_t *dims) {
    if (is_lone_index(sizes) && integer_at(sizes, 0) == -1) return -1;
    int rank = read_vector(sizes, dims);
    EACH(axis, rank) if (dims[axis] < -1) return -2;
    return rank < 0 ? -2 : rank;
}

static Value *list_for(const Call *call, const Value *shape, int64_t limit, int64_t length) {
    int64_t dims[MOST_AXES];
    int rank = spelt_shape(shape, dims);
    return rank < -1 ? NULL : new_list(call->settings[0], rank, dims, limit, length);
}

static int empty_list(const Call *call) {
    return is_lone_index(call->in[1]) && give(call, list_for(call, call->in[0], integer_at(call->in[1], 0), 0));
}

static int reserve_list(const Call *call) {
    return is_lone_index(call->in[1]) && give(call, list_for(call, call->in[0], -1, integer_at(call->in[1], 0)));
}

static int list_of_rows(const Call *call) {
    Value *x = call->in[0];
    Value *list = x->rank && x->size ? list_for(call, call->in[1], -1, x->dims[0]) : NULL;
    if (!list) return 0;
    EACH(i, list->size) {
        Value *row = ITEMS(list)[i] = row_of(x, i);
        if (!row || !is_admitted(row, list->rank, list->dims)) return release(call->run, list), 0;
    }
    call->run->work += 4 * list->size;
    return give(call, list);
}

/* The call's list, if it is ours and holds the stated dtype. */
static Value *own_list(const Call *call) {
    Value *list = call->in[0];
    return list->kind == LIST && !list->object && list->item_kind == call->settings[0] ? list : NULL;
}

static int list_length(const Call *call) {
    return call->in[0]->kind == LIST && give_integer(call, INT32, call->in[0]->size);
}

static int get_item(const Call *call) {
    Value *list = own_list(call);
    int64_t at = is_lone_index(call->in[1]) ? integer_at(call->in[1], 0) : -1;
    return list && at >= 0 && at < list->size && give(call, shared(ITEMS(list)[at]));
}

static int give_with_item(const Call *call, Value *list, int64_t at, Value *item) {
    if (item->kind != list->item_kind || !is_admitted(item, list->rank, list->dims)) return 0;
    Value *changed = list->refs == 1 ? shared(list) : NULL;
    if (!changed && list->size <= MOST_COPIED_ITEMS) {
        changed = new_list(list->item_kind, list->rank, list->dims, list->limit, list->size);
        if (changed) EACH(i, list->size) ITEMS(changed)[i] = shared(ITEMS(list)[i]);
    }
    if (!changed || !grow(changed, at + 1)) return release(call->run, changed), 0;
    release(call->run, ITEMS(changed)[at]);
    ITEMS(changed)[at] = shared(item);
    return give(call, changed);
}

static int set_item(const Call *call) {
    Value *list = own_list(call);
    int64_t at = is_lone_index(call->in[1]) ? integer_at(call->in[1], 0) : -1;
    if (!list || at < 0 || at >= (call->settings[1] ? MOST_ITEMS : list->size)) return 0;
    return give_with_item(call, list, at, call->in[2]);
}

static int push_item(const Call *call) {
    Value *list = own_list(call);
    if (!list || (list->limit >= 0 && list->size >= list->limit)) return 0;
    return give_with_item(call, list, list->size, call->in[1]);
}

static int stack_items(const Call *call) {
    Value *list = own_list(call), *first = list && list->size ? ITEMS(list)[0] : NULL;
    int64_t dims[MOST_AXES];
    int rank = spelt_shape(call->in[1], dims);
    if (!first || rank < -1 || !is_admitted(first, rank, dims)) return 0;
    if (call->settings[1] != -1 && call->settings[1] != list->size) return 0;
    return give(call, stacked(ITEMS(list), list->size, 0));
}
