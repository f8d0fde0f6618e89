/* The Fourier transform of many rows of floats. Each lane of a vector works on a row of its own,
   so a row's result does not depend on the rows beside it. */
#pragma once

#include "float_lanes.h"

#if defined(__GNUC__)
#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
typedef int Places __attribute__((vector_size(32)));
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (Places){__VA_ARGS__})
#endif

/* Interleaves two vectors within each half, which takes one instruction for each result. */
PART void interleave(Lanes *out, const Lanes *a, const Lanes *b) {
    out[0] = SHUFFLE(*a, *b, 0, 8, 1, 9, 4, 12, 5, 13);
    out[1] = SHUFFLE(*a, *b, 2, 10, 3, 11, 6, 14, 7, 15);
}

/* Copies a square of floats, turning its rows into columns. */
PART void transpose(float *const *out, ptrdiff_t out_at, float *const *in, ptrdiff_t in_at) {
    Lanes v[LANES], w[LANES];
    for (int i = 0; i < LANES; i++) v[i] = *(const Lanes *)(in[i] + in_at);
    for (int i = 0; i < 4; i++) interleave(w + 2 * i, v + i + (i & 2), v + i + (i & 2) + 2);
    for (int i = 0; i < 4; i++) interleave(v + 2 * i, w + i + (i & 2), w + i + (i & 2) + 2);
    for (int i = 0; i < 4; i++) {
        *(Lanes *)(out[i] + out_at) = SHUFFLE(v[i], v[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        *(Lanes *)(out[i + 4] + out_at) = SHUFFLE(v[i], v[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}
#else
PART void transpose(float *const *out, ptrdiff_t out_at, float *const *in, ptrdiff_t in_at) {
    out[0][out_at] = in[0][in_at];
}
#endif

typedef struct { Lanes re, im; } Complex;
typedef struct { float re, im; } Root;

/* The transform of `radix` numbers, in place. `roots[k * step]` is the k-th root of unity. */
PART void butterfly(Complex *z, int radix, const Root *roots, ptrdiff_t step) {
    Complex sums[2], differences[2];
    int pairs = radix / 2;
    for (int j = 0; j < pairs; j++) {
        Complex a = z[radix % 2 ? j + 1 : j], b = z[radix % 2 ? radix - 1 - j : j + pairs];
        sums[j] = (Complex){a.re + b.re, a.im + b.im};
        differences[j] = (Complex){a.re - b.re, a.im - b.im};
    }
    if (radix == 2) {
        z[0] = sums[0], z[1] = differences[0];
    } else if (radix == 4) {
        z[0] = (Complex){sums[0].re + sums[1].re, sums[0].im + sums[1].im};
        z[2] = (Complex){sums[0].re - sums[1].re, sums[0].im - sums[1].im};
        Complex a = differences[0], b = differences[1];
        z[1] = (Complex){a.re + b.im, a.im - b.re}, z[3] = (Complex){a.re - b.im, a.im + b.re};
    } else {
        for (int k = 1; k <= pairs; k++) {
            Complex even = z[0], odd = {0};
            for (int j = 0; j < pairs; j++) {
                Root root = roots[(j + 1) * k % radix * step];
                even.re += root.re * sums[j].re, even.im += root.re * sums[j].im;
                odd.re += root.im * differences[j].re, odd.im += root.im * differences[j].im;
            }
            z[k] = (Complex){even.re - odd.im, even.im + odd.re};
            z[radix - k] = (Complex){even.re + odd.im, even.im - odd.re};
        }
        for (int j = 0; j < pairs; j++) z[0].re += sums[j].re, z[0].im += sums[j].im;
    }
}

/* One pass of Stockham's method, after passes whose radices multiply to `done`. */
PART void pass(Complex *__restrict out, const Complex *in, ptrdiff_t half, ptrdiff_t done,
               int radix, const Root *roots) {
    ptrdiff_t apart = half / radix;
    for (ptrdiff_t group = 0; group < apart; group += done) {
        for (ptrdiff_t i = 0; i < done; i++) {
            Complex z[5], *target = out + radix * group + i;
            for (int k = 0; k < radix; k++) {
                const Complex *source = in + group + i + k * apart;
                z[k].re = source->re, z[k].im = source->im;
            }
            butterfly(z, radix, roots, 2 * apart);
            target->re = z[0].re, target->im = z[0].im;
            for (int k = 1; k < radix; k++) {
                Root turn = roots[2 * group * k];
                target[k * done].re = z[k].re * turn.re - z[k].im * turn.im;
                target[k * done].im = z[k].re * turn.im + z[k].im * turn.re;
            }
        }
    }
}

/* The spectrum of real numbers, from that of the same numbers read as complex pairs. */
PART void untangle(Complex *__restrict out, const Complex *in, ptrdiff_t half, const Root *roots) {
    out[0] = (Complex){in[0].re + in[0].im};
    out[half] = (Complex){in[0].re - in[0].im};
    for (ptrdiff_t k = 1; 2 * k <= half; k++) {
        const Complex *a = in + k, *b = in + half - k;
        Lanes even_re = (a->re + b->re) * 0.5f, even_im = (a->im - b->im) * 0.5f;
        Lanes odd_re = (a->im + b->im) * 0.5f, odd_im = (b->re - a->re) * 0.5f;
        Lanes re = odd_re * roots[k].re - odd_im * roots[k].im;
        Lanes im = odd_re * roots[k].im + odd_im * roots[k].re;
        out[k].re = even_re + re, out[k].im = even_im + im;
        out[half - k].re = even_re - re, out[half - k].im = im - even_im;
    }
}

/* Moves `size` floats between each of some rows and a lane of `vectors`. The last row fills the
   spare lanes, and the last square may overlap the one before. */
PART void exchange(float *rows, ptrdiff_t count, ptrdiff_t step, ptrdiff_t size, Complex *vectors,
                   int into_lanes) {
    float *row[LANES], *vector[LANES];
    for (int i = 0; i < LANES; i++) {
        row[i] = rows + (i < count ? i : count - 1) * step;
        vector[i] = (float *)vectors + i * LANES;
    }
    for (ptrdiff_t next = 0; next < size; next += LANES) {
        ptrdiff_t at = next + LANES <= size ? next : size - LANES;
        if (into_lanes) transpose(vector, at * LANES, row, at);
        else transpose(row, at, vector, at * LANES);
    }
}

/* Transforms the first `length` floats of `count` rows that are `step` apart. `length` is even, at
   least LANES, and has no prime factor above 5. `roots` has its roots of unity, clockwise, and
   `scratch` has room for `length + 2` of Complex. */
LOOP void transform_rows(float *out, const float *in, ptrdiff_t count, ptrdiff_t step,
                         ptrdiff_t length, const Root *roots, void *scratch) {
    ptrdiff_t half = length / 2;
    for (ptrdiff_t first = 0; first < count; first += LANES) {
        Complex *now = scratch, *next = now + half + 1, *spent;
        exchange((float *)in + first * step, count - first, step, length, now, 1);
        for (ptrdiff_t done = 1; done < half; spent = now, now = next, next = spent) {
            ptrdiff_t left = half / done;
            if (left % 4 == 0) pass(next, now, half, done, 4, roots), done *= 4;
            else if (left % 2 == 0) pass(next, now, half, done, 2, roots), done *= 2;
            else if (left % 3 == 0) pass(next, now, half, done, 3, roots), done *= 3;
            else pass(next, now, half, done, 5, roots), done *= 5;
        }
        untangle(next, now, half, roots);
        exchange(out + first * (length + 2), count - first, length + 2, length + 2, next, 0);
    }
}

/* The magnitudes of complex numbers. One whose square float32 cannot hold well is NaN, and gives 0. */
LOOP int take_magnitudes(float *__restrict out, const float *pairs, ptrdiff_t count) {
    int is_sound = 1;
    for (ptrdiff_t i = 0; i < count; i++) {
        float real = pairs[2 * i], imaginary = pairs[2 * i + 1], sum = real * real + imaginary * imaginary;
        int fits = ((sum > 1e-30f) & (sum < 1e30f)) | ((real == 0) & (imaginary == 0));
        out[i] = sqrtf(fits ? sum : NAN), is_sound &= fits;
    }
    return is_sound;
}
