/* Several floats that are worked on at once, where the compiler has such a type. */
#pragma once

#include "vector_loops.h"

#if defined(__GNUC__)
#define LANES 8
typedef float Lanes __attribute__((vector_size(32), aligned(4), may_alias));
#else
#define LANES 1
typedef float Lanes;
#endif
