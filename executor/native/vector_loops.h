/* Marks for loops that must vectorise. Those are C, since Cython cannot give a function attributes. */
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
