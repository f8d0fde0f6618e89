/* The steps of a resize, each on one row of floats. */
#include "image_loops.h"

PART void load_pixels(float *__restrict out, const char *__restrict row, ptrdiff_t width,
                      ptrdiff_t channels, ptrdiff_t pixel_step, ptrdiff_t channel_step, int is_byte) {
    for (ptrdiff_t x = 0; x < width; x++)
        for (ptrdiff_t c = 0; c < channels; c++)
            out[x * channels + c] = value_at(row + x * pixel_step + c * channel_step, is_byte);
}

PART void load_row_of(float *out, const char *row, const Images *in, int is_byte) {
    ptrdiff_t item = is_byte ? 1 : sizeof(float);
    if (in->channel_step == item && in->pixel_step == in->channels * item)
        load_pixels(out, row, in->width * in->channels, 1, item, 0, is_byte);
    else if (in->channel_step == item && in->channels == 3)
        load_pixels(out, row, in->width, 3, in->pixel_step, item, is_byte);
    else
        load_pixels(out, row, in->width, in->channels, in->pixel_step, in->channel_step, is_byte);
}

LOOP void load_row(float *out, const char *row, const Images *in) {
    if (in->item_bytes == 1) load_row_of(out, row, in, 1);
    else load_row_of(out, row, in, 0);
}

/* The weighted sum of `taps` rows, added up in their order, times `scale`. */
LOOP void weigh_rows(float *__restrict out, float *const *rows, const float *weights,
                     ptrdiff_t taps, ptrdiff_t size, float scale) {
    ptrdiff_t tap = taps >= 4 ? 4 : taps >= 2 ? 2 : 0;
    if (tap == 4) {
        const float *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
        float u = weights[0], v = weights[1], w = weights[2], z = weights[3];
        for (ptrdiff_t i = 0; i < size; i++) out[i] = a[i] * u + b[i] * v + c[i] * w + d[i] * z;
    } else if (tap == 2) {
        const float *a = rows[0], *b = rows[1];
        float u = weights[0], v = weights[1];
        for (ptrdiff_t i = 0; i < size; i++) out[i] = a[i] * u + b[i] * v;
    } else {
        memset(out, 0, size * sizeof(float));
    }
    for (; tap < taps; tap++) {
        const float *row = rows[tap];
        float weight = weights[tap];
        for (ptrdiff_t i = 0; i < size; i++) out[i] += row[i] * weight;
    }
    if (scale != 1)
        for (ptrdiff_t i = 0; i < size; i++) out[i] *= scale;
}

LOOP void blend_rows(float *__restrict out, const float *first, const float *second, float share,
                     ptrdiff_t size) {
    for (ptrdiff_t i = 0; i < size; i++) out[i] = first[i] + (second[i] - first[i]) * share;
}

/* One new pixel, with `load` giving an old one as a float or as a vector of them. */
#define MIX(type, load)                                                          \
    type sum = load(places[0]);                                                  \
    if (blends) sum += (load(places[1]) - sum) * weights[0];                     \
    else sum *= weights[0];                                                      \
    for (ptrdiff_t tap = 1; tap < taps && !blends; tap++) sum += load(places[tap]) * weights[tap]

#if defined(__GNUC__)
typedef float Quad __attribute__((vector_size(16), aligned(4), may_alias));
#endif

PART void mix_columns_by(float *out, const float *row, const int32_t *places, const float *weights,
                         ptrdiff_t taps, ptrdiff_t width, ptrdiff_t channels, int blends) {
    ptrdiff_t x = 0;
#if defined(__GNUC__)
#define QUAD(place) (*(const Quad *)(row + (place) * channels))
    /* Of three channels, the spare lane falls on the next pixel, so the last is left out. */
    if (channels == 3 || channels == 4)
        for (; x < width - 1; x++, places += taps, weights += taps) {
            MIX(Quad, QUAD);
            *(Quad *)(out + x * channels) = sum;
        }
#endif
#define VALUE(place) row[(place) * channels + c]
    for (; x < width; x++, places += taps, weights += taps)
        for (ptrdiff_t c = 0; c < channels; c++) {
            MIX(float, VALUE);
            out[x * channels + c] = sum;
        }
}

/* Each new pixel from `taps` of the row. The row has a spare float after its last pixel. */
LOOP void mix_columns(float *out, const float *row, const int32_t *places, const float *weights,
                      ptrdiff_t taps, ptrdiff_t width, ptrdiff_t channels, int blends) {
    if (blends && channels == 3) mix_columns_by(out, row, places, weights, 2, width, 3, 1);
    else if (blends && channels == 1) mix_columns_by(out, row, places, weights, 2, width, 1, 1);
    else if (blends) mix_columns_by(out, row, places, weights, 2, width, channels, 1);
    else if (channels == 1) mix_columns_by(out, row, places, weights, taps, width, 1, 0);
    else if (channels != 3) mix_columns_by(out, row, places, weights, taps, width, channels, 0);
    else if (taps == 3) mix_columns_by(out, row, places, weights, 3, width, 3, 0);
    else if (taps == 4) mix_columns_by(out, row, places, weights, 4, width, 3, 0);
    else mix_columns_by(out, row, places, weights, taps, width, 3, 0);
}
