/* Runs entrywise ops on a slab of large tensors at a time, which stays in the cache.

So a chain of them passes through memory once, and reads a crop or a flip where it lies. */
#pragma once

#include "tensors.h"

enum { SLAB = 4096, MOST_SLAB_INPUTS = 16, NOT_IN_SLABS = -2 };

/* Takes the slabs of all inputs. Gives 1 with a result, 0 if it declines, and -1 for an error. */
typedef int (*SlabWork)(Run *, const void *context, Value **in, Value **out);

/* How one input is cut. If it is the same in every slab, it is spread only once. */
typedef struct { Value *whole; int64_t dims[MOST_AXES], steps[MOST_AXES]; int is_fixed; } Cut;

/* Slabs have up to `most` indices of `axis`, and all of the axes after it. */
static int plan_cut(Run *run, Cut *cut, Value *x, int rank, const int64_t *dims, int axis, int64_t most) {
    cut->whole = NULL, cut->is_fixed = 1;
    spread_steps(x, rank, dims, cut->steps);
    EACH(at, rank) {
        cut->dims[at] = at < rank - x->rank ? 1 : x->dims[at - rank + x->rank];
        cut->is_fixed &= at > axis || cut->dims[at] == 1;
    }
    if (!cut->is_fixed || x->size == 1) return (cut->whole = shared(x)) != NULL;
    EACH(at, rank) cut->dims[at] = at == axis ? most : dims[at];
    cut->whole = part_of(x, 0, rank - axis, cut->dims + axis, cut->steps + axis);
    row_steps(x->kind, rank - axis, cut->dims + axis, cut->steps + axis);
    return pack_in_place(run, &cut->whole);
}

static Value *slab_of(Run *run, const Cut *cut, int rank, int axis, const int64_t *index, int64_t length) {
    int64_t dims[MOST_AXES], offset = 0;
    if (cut->whole->size == 1 || (cut->is_fixed && cut->dims[axis] == length)) return shared(cut->whole);
    if (!cut->is_fixed) EACH(at, axis + 1) offset += index[at] * cut->steps[at];
    EACH(at, rank) dims[at] = at == axis && cut->dims[at] != 1 ? length : cut->dims[at];
    Value *slab = part_of(cut->whole, offset, rank - axis, dims + axis, cut->steps + axis);
    return pack_in_place(run, &slab) ? slab : (release(run, slab), NULL);
}

/* Gives what `work` does, or NOT_IN_SLABS if the inputs are small or do not broadcast. */
static int in_slabs(Run *run, SlabWork work, const void *context, const void *last_step,
                    Value **in, int count, Value **out) {
    int64_t dims[MOST_AXES], index[MOST_AXES] = {0}, inner = 1;
    Cut cuts[MOST_SLAB_INPUTS];
    Value *slabs[MOST_SLAB_INPUTS], *result = NULL;
    EACH(i, count) if (i == MOST_SLAB_INPUTS || !in[i]->data || in[i]->kind < 0 || in[i]->kind == TEXT) return NOT_IN_SLABS;
    int rank = common_dims(in, count, dims), axis = rank - 1, status = 1;
    int64_t size = rank < 0 ? -1 : size_of(UINT8, rank, dims);
    if (size <= SLAB) return NOT_IN_SLABS;
    if (size >= 8 * SLAB) let_others_run(run);
    while (inner * dims[axis] <= SLAB) inner *= dims[axis--];
    int64_t most = SLAB / inner;
    EACH(i, count) status &= plan_cut(run, cuts + i, in[i], rank, dims, axis, most);
    for (int64_t done = 0, length; status > 0 && done < size; done += length * inner) {
        Value *part = NULL;
        length = dims[axis] - index[axis] < most ? dims[axis] - index[axis] : most;
        EACH(i, count) status &= (slabs[i] = slab_of(run, cuts + i, rank, axis, index, length)) != NULL;
        if (result) run->placed_step = last_step, run->place = result->data + done * entry_bytes(result->kind);
        run->place_size = length * inner;
        if (status) status = work(run, context, slabs, &part);
        run->placed_step = NULL;
        EACH(i, count) release(run, slabs[i]);
        if (status > 0 && !result) result = made(part->kind, rank, dims, NULL);
        if (status > 0) status = result && part->is_packed && part->size == length * inner;
        if (status > 0 && (!done || part->data != run->place))
            memcpy(result->data + done * entry_bytes(part->kind), part->data, bytes_of(part));
        release(run, part);
        index[axis] += length;
        for (int at = axis; at && index[at] == dims[at]; at--) index[at] = 0, index[at - 1]++;
    }
    EACH(i, count) release(run, cuts[i].whole);
    if (status > 0) *out = result;
    else release(run, result);
    return status;
}
