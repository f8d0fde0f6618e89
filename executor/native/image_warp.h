/* The steps of a warp or a nearest-neighbour resize, each on one row of the result. */
#include "image_loops.h"

/* Where a projective transform takes each pixel of row `y` from; NaN if that is at infinity. */
LOOP void project_row(float *__restrict xs, float *__restrict ys, const float *t, float y,
                      int32_t width) {
    float a = t[0], b = t[1] * y, c = t[2], d = t[3], e = t[4] * y, f = t[5], g = t[6], h = t[7] * y;
    for (int32_t x = 0; x < width; x++) {
        float depth = g * x + h + 1;
        depth = depth == 0 ? NAN : depth;
        xs[x] = (a * x + b + c) / depth;
        ys[x] = (d * x + e + f) / depth;
    }
}

/* The nearest pixel to each place, with halves rounded away from zero; -1 outside the axis. */
LOOP void round_places(int32_t *__restrict out, const float *places, ptrdiff_t count, int32_t size) {
    float end = size - 0.5f;
    for (ptrdiff_t i = 0; i < count; i++) {
        float place = (places[i] > -0.5f) & (places[i] < end) ? places[i] : -2;
        int32_t nearest = (int32_t)(place + 0.49999997f);
        out[i] = nearest < size ? nearest : -1;
    }
}

PART void pick_sized(char *out, const char *image, const Images *in, const int32_t *xs,
                     const int32_t *ys, ptrdiff_t count, const char *fill, size_t bytes) {
    ptrdiff_t row_step = in->row_step, pixel_step = in->pixel_step;
    if (ys)
        for (ptrdiff_t i = 0; i < count; i++) {
            const char *pixel = (xs[i] | ys[i]) < 0 ? fill : image + ys[i] * row_step + xs[i] * pixel_step;
            memcpy(out + i * bytes, pixel, bytes);
        }
    else
        for (ptrdiff_t i = 0; i < count; i++) memcpy(out + i * bytes, image + xs[i] * pixel_step, bytes);
}

/* Copies the pixels at `xs` and `ys`, or `fill` for a negative place. Without `ys`, from one row. */
LOOP void pick_pixels(char *out, const char *image, const Images *in, const int32_t *xs,
                      const int32_t *ys, ptrdiff_t count, const char *fill) {
    size_t bytes = in->channels * in->item_bytes;
    switch (bytes) {
    case 1: pick_sized(out, image, in, xs, ys, count, fill, 1); break;
    case 3: pick_sized(out, image, in, xs, ys, count, fill, 3); break;
    case 4: pick_sized(out, image, in, xs, ys, count, fill, 4); break;
    case 12: pick_sized(out, image, in, xs, ys, count, fill, 12); break;
    case 16: pick_sized(out, image, in, xs, ys, count, fill, 16); break;
    default: pick_sized(out, image, in, xs, ys, count, fill, bytes);
    }
}

PART void blend_sized(char *__restrict out, const char *image, const Images *in, const float *xs,
                      const float *ys, ptrdiff_t count, const char *fill, ptrdiff_t channels,
                      int is_byte) {
    ptrdiff_t item = is_byte ? 1 : sizeof(float), width = in->width, height = in->height;
    ptrdiff_t row_step = in->row_step, pixel_step = in->pixel_step;
    for (ptrdiff_t i = 0; i < count; i++, out += channels * item) {
        float x = xs[i], y = ys[i], left = floorf(x), top = floorf(y);
        const char *corners[4] = {fill, fill, fill, fill};
        if (x != x || y != y) {
            memcpy(out, fill, channels * item);
            continue;
        }
        if (left >= -1 && left < width && top >= -1 && top < height)
            for (int corner = 0; corner < 4; corner++) {
                ptrdiff_t column = (ptrdiff_t)left + (corner & 1), row = (ptrdiff_t)top + (corner >> 1);
                if ((size_t)column < (size_t)width && (size_t)row < (size_t)height)
                    corners[corner] = image + row * row_step + column * pixel_step;
            }
        float to_right = left + 1 - x, to_left = x - left, to_bottom = top + 1 - y, to_top = y - top;
        for (ptrdiff_t c = 0; c < channels; c++) {
#define CORNER(n) value_at(corners[n] + c * item, is_byte)
            float upper = to_right * CORNER(0) + to_left * CORNER(1);
            float lower = to_right * CORNER(2) + to_left * CORNER(3);
            float value = to_bottom * upper + to_top * lower;
            if (is_byte) ((uint8_t *)out)[c] = (uint8_t)(int32_t)value;
            else ((float *)out)[c] = value;
        }
    }
}

/* Blends the four pixels around each place, of which those outside the image are `fill`. */
LOOP void blend_pixels(char *out, const char *image, const Images *in, const float *xs,
                       const float *ys, ptrdiff_t count, const char *fill) {
    ptrdiff_t channels = in->channels;
    if (in->item_bytes == 1 && channels == 3) blend_sized(out, image, in, xs, ys, count, fill, 3, 1);
    else if (in->item_bytes == 1) blend_sized(out, image, in, xs, ys, count, fill, channels, 1);
    else if (channels == 3) blend_sized(out, image, in, xs, ys, count, fill, 3, 0);
    else blend_sized(out, image, in, xs, ys, count, fill, channels, 0);
}
