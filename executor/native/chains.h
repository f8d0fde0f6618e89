/* The steps of a chain of entrywise ops, each on a stretch of floats. */
#include "vector_loops.h"

enum { ADD, MULTIPLY, SUBTRACT, SUBTRACT_FROM, DIVIDE, DIVIDE_INTO, MAXIMUM, MINIMUM, SQUARE, NEGATE };

#define EACH(result)                          \
    for (ptrdiff_t i = 0; i < count; i++) {   \
        float x = in[i], y = operand[i * step]; \
        out[i] = (result);                    \
    }                                         \
    break

PART void apply_by(int code, float *out, const float *in, const float *__restrict operand,
                   ptrdiff_t step, ptrdiff_t count) {
    switch (code) {
    case ADD: EACH(x + y);
    case MULTIPLY: EACH(x * y);
    case SUBTRACT: EACH(x - y);
    case SUBTRACT_FROM: EACH(y - x);
    case DIVIDE: EACH(x / y);
    case DIVIDE_INTO: EACH(y / x);
    /* A NaN on either side stays, as in numpy. */
    case MAXIMUM: EACH((x > y) | (x != x) ? x : y);
    case MINIMUM: EACH((x < y) | (x != x) ? x : y);
    case SQUARE: EACH(((void)y, x * x));
    default: EACH(((void)y, -x));
    }
}

/* `out` may be `in`. With `is_one`, the operand is a single value. */
LOOP void apply(int code, float *out, const float *in, const float *operand, int is_one,
                ptrdiff_t count) {
    float one = *operand;
    if (is_one) apply_by(code, out, in, &one, 0, count);
    else apply_by(code, out, in, operand, 1, count);
}

LOOP void fill(float *x, float value, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) x[i] = value;
}

LOOP void floats_of_bytes(float *__restrict x, const uint8_t *bytes, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) x[i] = bytes[i];
}

LOOP void bytes_of_floats(uint8_t *__restrict bytes, const float *x, ptrdiff_t count) {
    for (ptrdiff_t i = 0; i < count; i++) bytes[i] = (uint8_t)(int32_t)x[i];
}
