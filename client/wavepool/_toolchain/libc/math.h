// C's maths.
#pragma once
#include <wavepool/math.h>

#define M_E 2.7182818284590452354
#define M_LOG2E 1.4426950408889634074
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#ifndef INFINITY
#define INFINITY __builtin_inff()
#endif
#ifndef NAN
#define NAN __builtin_nanf("")
#endif
#define FP_NAN 0
#define FP_INFINITE 1
#define FP_ZERO 2
#define FP_SUBNORMAL 3
#define FP_NORMAL 4

typedef float float_t;
typedef double double_t;
#define FP_ILOGB0 INT32_MIN
#define FP_ILOGBNAN INT32_MIN

#ifdef __cplusplus
#define __WP_COMPARISON(name) \
  template <class __T, class __U> __WP_INLINE bool name(__T __x, __U __y) { return __builtin_##name((double)__x, (double)__y); }
__WP_COMPARISON(isgreater) __WP_COMPARISON(isgreaterequal) __WP_COMPARISON(isless) __WP_COMPARISON(islessequal)
__WP_COMPARISON(islessgreater) __WP_COMPARISON(isunordered)
#else
#define isgreater __builtin_isgreater
#define isgreaterequal __builtin_isgreaterequal
#define isless __builtin_isless
#define islessequal __builtin_islessequal
#define islessgreater __builtin_islessgreater
#define isunordered __builtin_isunordered
#endif
