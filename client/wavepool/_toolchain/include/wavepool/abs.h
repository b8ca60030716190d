// Absolute values, which both <stdlib.h> and C++'s <cmath> have.
#pragma once
#include <wavepool/base.h>

__WP_INLINE int abs(int __x) { return __x < 0 ? -(unsigned)__x : __x; }
__WP_INLINE long labs(long __x) { return __x < 0 ? -(unsigned long)__x : __x; }
__WP_INLINE long long llabs(long long __x) { return labs(__x); }

#ifdef __cplusplus
__WP_INLINE long abs(long __x) { return labs(__x); }
__WP_INLINE long long abs(long long __x) { return llabs(__x); }
__WP_INLINE float abs(float __x) { return __builtin_fabsf(__x); }
__WP_INLINE double abs(double __x) { return __builtin_fabs(__x); }
#endif
