/* A product with a matrix whose columns each have a short run of weights, as mel filters do. */
#include "float_lanes.h"

enum { ROWS = 8 };

/* `weights` has groups of columns, each `[inner, LANES]`, with zeros outside its band. */
LOOP void banded_product(float *__restrict out, const float *in, int64_t count, int64_t inner,
                         int64_t columns, const float *weights, const int64_t *bands) {
    for (int64_t top = 0; top < count; top += ROWS) {
        int64_t height = count - top < ROWS ? count - top : ROWS;
        const float *rows[ROWS];
        int is_finite = 1; /* or else a zero weight makes a NaN */
        for (int row = 0; row < ROWS; row++) rows[row] = in + (top + (row < height ? row : 0)) * inner;
        for (int64_t i = 0; i < height * inner; i++) is_finite &= rows[0][i] - rows[0][i] == 0;
        for (int64_t left = 0; left < columns; left += LANES) {
            const int64_t *band = bands + left / LANES * 2;
            const Lanes *group = (const Lanes *)(weights + left * inner);
            Lanes sums[ROWS] = {0};
            for (int64_t at = is_finite ? band[0] : 0, stop = is_finite ? band[1] : inner; at < stop; at++)
                for (int row = 0; row < ROWS; row++) sums[row] += rows[row][at] * group[at];
            for (int row = 0; row < ROWS; row++) {
                Lanes sum = sums[row];
                float *target = out + (top + row) * columns + left;
                if (row < height && left + LANES <= columns) *(Lanes *)target = sum;
                else if (row < height) memcpy(target, &sum, (columns - left) * sizeof(float));
            }
        }
    }
}
