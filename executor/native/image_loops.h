/* What the loops over pixels share. */
#pragma once

#include "vector_loops.h"

/* A batch of images in any layout. Steps are in bytes. */
typedef struct {
    const char *data;
    ptrdiff_t count, height, width, channels;
    ptrdiff_t image_step, row_step, pixel_step, channel_step;
    ptrdiff_t item_bytes;
} Images;

/* A value of images that are uint8 or float32. */
PART float value_at(const char *at, int is_byte) {
    float value;
    if (is_byte) return *(const uint8_t *)at;
    memcpy(&value, at, sizeof value);
    return value;
}
