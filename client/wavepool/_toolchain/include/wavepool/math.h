// The device's maths. The files in math/ are read twice, so each function is written once and computed in its own type.
#pragma once
#include <wavepool/base.h>
#include <wavepool/rounding.h>

// Error-free sums and products work only if the compiler leaves them as written.
#define __WP_EXACT _Pragma("clang fp contract(off) reassociate(off)")
// Helpers have one name for both types, in C too.
#define __WP_HELPER __WP_FUNCTION __attribute__((overloadable))
#define __WP_PRIMITIVE __WP_INLINE __attribute__((overloadable))

// In those files __WP_T is the type, __WP_F(sin) is sinf or sin, and __WP_BY(a, b) is a for float and b for double.
#define __WP_K(constant) ((__WP_T)(constant))
#define __WP_INFINITY __WP_K(__builtin_inff())
#define __WP_NAN __WP_K(__builtin_nanf(""))
#define __WP_PRECISION __WP_BY(24, 53)

#define __WP_T float
#define __WP_F(name) name##f
#define __WP_BY(for_float, for_double) for_float
#include <wavepool/math/all.h>
#define __WP_T double
#define __WP_F(name) name
#define __WP_BY(for_float, for_double) for_double
#include <wavepool/math/all.h>

#ifdef __cplusplus
#include <wavepool/math/overloads.h>
#else
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define fpclassify(x) __WP_CLASSIFY(x)
#endif
