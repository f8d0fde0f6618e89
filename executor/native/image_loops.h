/* What the loops over pixels share. They are C, since Cython cannot mark a function for cloning. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A product and a sum are rounded apart, as in TensorFlow: a cast to uint8 shows the last bit. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#define VECTORISED
#elif defined(__GNUC__)
#pragma GCC optimize("fp-contract=off", "no-trapping-math")
#define VECTORISED __attribute__((optimize("O3", "fp-contract=off", "no-trapping-math")))
#else
#define VECTORISED
#endif

/* A loop is compiled twice, and the loader picks the form that the processor can run. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define LOOP static __attribute__((target_clones("avx2", "default"), unused)) VECTORISED
#else
#define LOOP static VECTORISED
#endif

#if defined(__GNUC__)
#define PART static inline __attribute__((always_inline))
#else
#define PART static __forceinline
#endif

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
