/* Sums of float32 in double precision, in an order that depends on neither machine nor block. */
#pragma once

#include "vector_loops.h"

/* Sums the middle axis of `[outer, length, inner]`, and divides each sum. */
LOOP void sum_floats(float *__restrict out, const float *in, int64_t outer, int64_t length,
                     int64_t inner, double divisor) {
    enum { TOTALS = 16, COLUMNS = 256 };
    for (; outer && inner == 1; outer--, in += length) {
        double totals[TOTALS] = {0}, total = 0;
        int64_t at = 0;
        for (; at + TOTALS <= length; at += TOTALS)
            for (int i = 0; i < TOTALS; i++) totals[i] += in[at + i];
        for (int i = 0; at && i < TOTALS; i++) total += totals[i];
        for (; at < length; at++) total += in[at];
        *out++ = (float)(total / divisor);
    }
    for (; outer; outer--, in += length * inner) {
        for (int64_t first = 0; first < inner; first += COLUMNS) {
            int64_t count = inner - first < COLUMNS ? inner - first : COLUMNS;
            double totals[COLUMNS];
            for (int64_t i = 0; i < count; i++) totals[i] = 0;
            for (int64_t row = 0; row < length; row++)
                for (int64_t i = 0; i < count; i++) totals[i] += in[row * inner + first + i];
            for (int64_t i = 0; i < count; i++) *out++ = (float)(totals[i] / divisor);
        }
    }
}
