/* The steps of a chain of entrywise ops, each on a stretch of floats. */
#include "vector_loops.h"

enum { ADD, MULTIPLY, SUBTRACT, SUBTRACT_FROM, DIVIDE, DIVIDE_INTO, MAXIMUM, MINIMUM, SQUARE, NEGATE };

#define EACH(result) \
    for (ptrdiff_t i = 0; i < count; i++) x[i] = (result); \
    break

LOOP void apply(int code, float *__restrict x, const float *y, ptrdiff_t count) {
    switch (code) {
    case ADD: EACH(x[i] + y[i]);
    case MULTIPLY: EACH(x[i] * y[i]);
    case SUBTRACT: EACH(x[i] - y[i]);
    case SUBTRACT_FROM: EACH(y[i] - x[i]);
    case DIVIDE: EACH(x[i] / y[i]);
    case DIVIDE_INTO: EACH(y[i] / x[i]);
    /* A NaN on either side stays, as in numpy. */
    case MAXIMUM: EACH((x[i] > y[i]) | (x[i] != x[i]) ? x[i] : y[i]);
    case MINIMUM: EACH((x[i] < y[i]) | (x[i] != x[i]) ? x[i] : y[i]);
    case SQUARE: EACH(x[i] * x[i]);
    default: EACH(-x[i]);
    }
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
