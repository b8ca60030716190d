// C++ adds to each function an overload for floats, and one that takes any other mixture of numbers as doubles.
#pragma once

template <bool, class> struct __wp_if {};
template <class __T> struct __wp_if<true, __T> { typedef __T __type; };
#define __WP_NUMBERS(result, condition) typename __wp_if<condition, result>::__type
#define __WP_ANY_NUMBER(result) template <class __T> __WP_INLINE __WP_NUMBERS(result, __is_arithmetic(__T))

#define __WP_OVERLOAD(name, for_float, for_others)                \
  __WP_INLINE for_float name(float __x) { return name##f(__x); } \
  __WP_ANY_NUMBER(for_others) name(__T __x) { return name((double)__x); }
#define __WP_OVERLOAD_1(name) __WP_OVERLOAD(name, float, double)
#define __WP_OVERLOAD_2(name)                                                                             \
  __WP_INLINE float name(float __x, float __y) { return name##f(__x, __y); }                              \
  template <class __T, class __U>                                                                         \
  __WP_INLINE __WP_NUMBERS(double, __is_arithmetic(__T) && __is_arithmetic(__U)) name(__T __x, __U __y) { \
    return name((double)__x, (double)__y);                                                                \
  }
#define __WP_OVERLOAD_WITH(name, Other)                                           \
  __WP_INLINE float name(float __x, Other __y) { return name##f(__x, __y); }      \
  __WP_ANY_NUMBER(double) name(__T __x, Other __y) { return name((double)__x, __y); }

#define __WP_UNARY_FUNCTIONS(each)                                                                                  \
  each(fabs) each(sqrt) each(floor) each(ceil) each(trunc) each(round) each(rint) each(nearbyint) each(logb)        \
  each(exp) each(exp2) each(exp10) each(expm1) each(log) each(log2) each(log10) each(log1p) each(cbrt) each(rsqrt)  \
  each(sin) each(cos) each(tan) each(sinpi) each(cospi) each(asin) each(acos) each(atan) each(sinh) each(cosh)      \
  each(tanh) each(asinh) each(acosh) each(atanh) each(erf) each(erfc) each(lgamma) each(tgamma)
#define __WP_BINARY_FUNCTIONS(each) \
  each(fmin) each(fmax) each(copysign) each(fdim) each(nextafter) each(fmod) each(remainder) each(pow) each(atan2) each(hypot)
__WP_UNARY_FUNCTIONS(__WP_OVERLOAD_1)
__WP_BINARY_FUNCTIONS(__WP_OVERLOAD_2)
__WP_OVERLOAD(ilogb, int, int) __WP_OVERLOAD(lrint, long, long) __WP_OVERLOAD(lround, long, long)
__WP_OVERLOAD(llrint, long long, long long) __WP_OVERLOAD(llround, long long, long long)
__WP_OVERLOAD_WITH(ldexp, int) __WP_OVERLOAD_WITH(scalbn, int) __WP_OVERLOAD_WITH(scalbln, long) __WP_OVERLOAD_WITH(frexp, int *)

__WP_INLINE float fma(float __x, float __y, float __z) { return fmaf(__x, __y, __z); }
template <class __T, class __U, class __V>
__WP_INLINE __WP_NUMBERS(double, __is_arithmetic(__T) && __is_arithmetic(__U) && __is_arithmetic(__V))
fma(__T __x, __U __y, __V __z) { return fma((double)__x, (double)__y, (double)__z); }
__WP_INLINE float modf(float __x, float *__whole) { return modff(__x, __whole); }
__WP_INLINE float remquo(float __x, float __y, int *__low_bits) { return remquof(__x, __y, __low_bits); }
__WP_INLINE void sincos(float __x, float *__sine, float *__cosine) { sincosf(__x, __sine, __cosine); }

#define __WP_PREDICATE(result, name, test)                      \
  __WP_INLINE result name(float __x) { return test(__x); }      \
  __WP_INLINE result name(double __x) { return test(__x); }     \
  __WP_ANY_NUMBER(result) name(__T __x) { return test((double)__x); }
__WP_PREDICATE(bool, isnan, __builtin_isnan) __WP_PREDICATE(bool, isinf, __builtin_isinf)
__WP_PREDICATE(bool, isfinite, __builtin_isfinite) __WP_PREDICATE(bool, isnormal, __builtin_isnormal)
__WP_PREDICATE(bool, signbit, __builtin_signbit) __WP_PREDICATE(int, fpclassify, __WP_CLASSIFY)

#ifdef __HIP__
#define __WP_UNARY_EXTENSIONS(each)                                                                            \
  each(rcbrt) each(erfcx) each(erfinv) each(erfcinv) each(normcdf) each(normcdfinv) each(j0) each(j1) each(y0) \
  each(y1) each(cyl_bessel_i0) each(cyl_bessel_i1)
__WP_UNARY_EXTENSIONS(__WP_OVERLOAD_1)
__WP_OVERLOAD_2(rhypot)
__WP_INLINE void sincospi(float __x, float *__sine, float *__cosine) { sincospif(__x, __sine, __cosine); }
#endif

#ifdef __WP_HOSTED  // In ROCm an int for the power leaves a float a float, and programs depend on the type.
template <class __T> __WP_INLINE __WP_NUMBERS(float, __is_same(__T, float)) pow(__T __x, int __y) { return powif(__x, __y); }
#endif
