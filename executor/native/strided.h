/* Moves entries of any dtype, with a loop for each common size. */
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
