/* Changes of colour on runs of float pixels. They take no branch, so that they vectorise. */
#include "image_loops.h"

#define EACH_PIXEL for (ptrdiff_t i = 0; i < pixels; i++, in += 3, out += 3)

/* `?:` by a mask, since compilers turn several choices that depend on one another into jumps. */
PART float pick(int32_t condition, float a, float b) {
    uint32_t mask = -(uint32_t)condition, first, second;
    memcpy(&first, &a, sizeof a);
    memcpy(&second, &b, sizeof b);
    first = (first & mask) | (second & ~mask);
    memcpy(&a, &first, sizeof a);
    return a;
}

PART float larger(float a, float b) { return a < b ? b : a; }
PART float smaller(float a, float b) { return b < a ? b : a; }
PART float from_0_to_1(float x) { return pick(x < 1, pick(x > 0, x, 0), 1); }

/* The hue from 0 to 1. `unit` is a sixth over the range, and green and blue start at thirds. */
PART float hue_of(const float *in, float most, float range, float unit, double third) {
    float r = in[0], g = in[1], b = in[2];
    float lean = pick(r == most, g - b, pick(g == most, b - r, r - g));
    float thirds = pick(r == most, 0, pick(g == most, 1, 2));
    float hue = (float)(unit * lean + thirds * third);
    hue = pick(range > 0, hue, 0);
    return pick(hue < 0, hue + 1, hue);
}

/* Puts three levels in the order that this sixth of the colour wheel has them. */
PART void set_in_sixth(float *out, int32_t sixth, float most, float middle, float least) {
    out[0] = pick((sixth == 0) | (sixth == 5), most, pick((sixth == 1) | (sixth == 4), middle, least));
    out[1] = pick((sixth == 1) | (sixth == 2), most, pick((sixth == 0) | (sixth == 3), middle, least));
    out[2] = pick((sixth == 3) | (sixth == 4), most, pick((sixth == 2) | (sixth == 5), middle, least));
}

LOOP void rgb_to_hsv(float *__restrict out, const float *in, ptrdiff_t pixels) {
    EACH_PIXEL {
        float most = larger(in[0], larger(in[1], in[2]));
        float range = most - smaller(in[0], smaller(in[1], in[2]));
        out[0] = hue_of(in, most, range, 1 / range * (1.0f / 6), 1.0f / 3);
        out[1] = pick(most > 0, range / most, 0);
        out[2] = most;
    }
}

LOOP void hsv_to_rgb(float *__restrict out, const float *in, ptrdiff_t pixels) {
    EACH_PIXEL {
        float turn = in[0] * 6, saturation = in[1], grey = 1 - saturation, value = in[2];
        out[0] = (grey + saturation * from_0_to_1(fabsf(turn - 3) - 1)) * value;
        out[1] = (grey + saturation * from_0_to_1(2 - fabsf(turn - 2))) * value;
        out[2] = (grey + saturation * from_0_to_1(2 - fabsf(turn - 4))) * value;
    }
}

LOOP void scale_saturation(float *__restrict out, const float *in, ptrdiff_t pixels, float factor) {
    EACH_PIXEL {
        float most = larger(in[0], larger(in[1], in[2]));
        float range = most - smaller(in[0], smaller(in[1], in[2]));
        float turn = hue_of(in, most, range, 1 / (6 * range), 1.0 / 3) * 6;
        float chroma = from_0_to_1(pick(most > 0, range / most, 0) * factor) * most;
        int32_t sixth = (int32_t)turn;
        float rise = chroma * (1 - fabsf(turn - (sixth & ~1) - 1)), least = most - chroma;
        /* A hue just under 0 rounds up to a whole turn, which is red again. */
        set_in_sixth(out, sixth - 6 * (sixth == 6), chroma + least, rise + least, least);
    }
}

LOOP void turn_hue(float *__restrict out, const float *in, ptrdiff_t pixels, float delta) {
    float shift = fabsf(delta) <= 1 ? delta * 6 : fmodf(delta * 6, 6);
    EACH_PIXEL {
        float r = in[0], g = in[1], b = in[2];
        float high = larger(r, g), low = smaller(r, g);
        float most = larger(high, b), least = smaller(low, b), range = most - least;
        float share = (smaller(high, larger(low, b)) - least) / range;
        float greener = pick(b < r, 1, pick(b > g, 3, 2)), redder = pick(b < g, 0, pick(b > r, 4, 5));
        int32_t sixth = (int32_t)pick(r < g, greener, redder);
        float turn = pick(most == least, 0, sixth + pick(sixth & 1, 1 - share, share)) + shift;
        turn = pick(turn < 0, turn + 6, turn);
        turn = pick(turn >= 6, turn - 6, turn);
        turn = pick(turn >= 6, turn - 6, turn);
        sixth = (int32_t)turn;
        share = turn - sixth;
        set_in_sixth(out, sixth, most, least + pick(sixth & 1, 1 - share, share) * range, least);
    }
}

/* Moves each channel away from its mean. The result's own room serves for the sums. */
LOOP void scale_contrast(float *__restrict out, const float *in, ptrdiff_t pixels,
                         ptrdiff_t channels, float factor) {
    /* The second half is added to the first until a pixel is left, which keeps the error small. */
    ptrdiff_t size = pixels * channels, left = (pixels + 1) / 2 * channels;
    for (ptrdiff_t i = 0; i < size - left; i++) out[i] = in[i] + in[left + i];
    for (ptrdiff_t i = size - left; i < left; i++) out[i] = in[i];
    while (left > channels) {
        ptrdiff_t all = left;
        left = (all / channels + 1) / 2 * channels;
        for (ptrdiff_t i = 0; i < all - left; i++) out[i] += out[left + i];
    }
    /* The means are repeated over the first pixels, which are therefore changed last. */
    ptrdiff_t run = (pixels < 256 ? pixels : 256) * channels;
    for (ptrdiff_t i = 0; i < channels; i++) out[i] *= 1.0f / pixels;
    for (ptrdiff_t i = channels; i < run; i++) out[i] = out[i - channels];
    for (ptrdiff_t at = run; at < size; at += run) {
        ptrdiff_t count = size - at < run ? size - at : run;
        for (ptrdiff_t i = 0; i < count; i++) out[at + i] = out[i] + factor * (in[at + i] - out[i]);
    }
    for (ptrdiff_t i = 0; i < run; i++) out[i] += factor * (in[i] - out[i]);
}
