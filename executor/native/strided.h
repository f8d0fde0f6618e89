/* Moves entries of any dtype, with a loop for each common size. */
#pragma once

#include "vector_loops.h"

PART void copy_sized(char *target, ptrdiff_t target_step, const char *source, ptrdiff_t source_step,
                     ptrdiff_t count, size_t size) {
    ptrdiff_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (int k = 0; k < 4; k++)
            memcpy(target + (i + k) * target_step, source + (i + k) * source_step, size);
    for (; i < count; i++) memcpy(target + i * target_step, source + i * source_step, size);
}

LOOP void copy_line(char *target, ptrdiff_t target_step, const char *source, ptrdiff_t source_step,
                    ptrdiff_t count, size_t size) {
#define SIZED(bytes) case bytes: copy_sized(target, target_step, source, source_step, count, bytes); break
    switch (size) {
    SIZED(1); SIZED(2); SIZED(3); SIZED(4); SIZED(6); SIZED(8); SIZED(12); SIZED(16);
    default: copy_sized(target, target_step, source, source_step, count, size);
    }
}

typedef struct { ptrdiff_t count, target_step, source_step; } Axis;

static void copy_axes(char *target, const char *source, const Axis *axes, int rank, ptrdiff_t size) {
    enum { SHORT = 4, RUN = 2048 }; /* a short axis goes over a run again while that is in the cache */
    Axis axis = axes[0];
    if (rank == 1) {
        copy_line(target, axis.target_step, source, axis.source_step, axis.count, size);
    } else if (rank == 2 && axes[1].count <= SHORT) {
        for (ptrdiff_t at = 0; at < axis.count; at += RUN)
            for (ptrdiff_t i = 0; i < axes[1].count; i++)
                copy_line(target + at * axis.target_step + i * axes[1].target_step, axis.target_step,
                          source + at * axis.source_step + i * axes[1].source_step, axis.source_step,
                          axis.count - at < RUN ? axis.count - at : RUN, size);
    } else {
        for (ptrdiff_t i = 0; i < axis.count; i++)
            copy_axes(target + i * axis.target_step, source + i * axis.source_step, axes + 1, rank - 1, size);
    }
}

/* Copies along `axes[1]` to `axes[rank]`, which it joins into as few as reach the same entries. */
static void copy_strided(char *target, const char *source, Axis *axes, int rank, ptrdiff_t size) {
    int last = 0;
    axes[0] = (Axis){1, 0, 0};
    for (int i = 1; i <= rank; i++) {
        Axis axis = axes[i];
        if (axis.count == 1) continue;
        if (last && axes[last].target_step == axis.count * axis.target_step &&
            axes[last].source_step == axis.count * axis.source_step)
            axis.count *= axes[last--].count;
        axes[++last] = axis;
    }
    if (axes[last].target_step == size && axes[last].source_step == size) size *= axes[last--].count;
    copy_axes(target, source, axes + (last > 0), last + !last, size);
}

/* Masks take the place of a branch, which pixels would make hard to predict. */
#define CHOOSE(type, first, second) \
    for (ptrdiff_t i = 0; i < count; i++) { \
        type a, b, mask = flags[i] ? (type)-1 : 0; \
        memcpy(&a, ifs + (first) * sizeof a, sizeof a); \
        memcpy(&b, elses + (second) * sizeof b, sizeof b); \
        ((type *)out)[i] = (a & mask) | (b & ~mask); \
    }
#define CHOICES(type) \
    if (has_ifs && has_elses) CHOOSE(type, i, i) \
    else if (has_ifs) CHOOSE(type, i, 0) \
    else if (has_elses) CHOOSE(type, 0, i) \
    else CHOOSE(type, 0, 0)

/* Each entry from `ifs` or `elses`, which either has one for each flag or one for all. */
LOOP void choose_line(char *__restrict out, const uint8_t *flags, const char *ifs, int has_ifs,
                      const char *elses, int has_elses, ptrdiff_t count, size_t size) {
    if (size == 1) { CHOICES(uint8_t) }
    else if (size == 2) { CHOICES(uint16_t) }
    else if (size == 4) { CHOICES(uint32_t) }
    else { CHOICES(uint64_t) }
}
