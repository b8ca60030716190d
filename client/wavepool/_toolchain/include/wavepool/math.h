// C's maths, in float and double. Float functions that the GPU has no instruction for are computed in double.
#pragma once
#include <wavepool/math_core.h>

// C++ adds an overload for floats, and one that takes any other mixture of numbers as doubles.
#ifdef __cplusplus
template <bool, class> struct __wp_if {};
template <class __T> struct __wp_if<true, __T> { typedef __T __type; };
#define __WP_NUMBERS(result, condition) typename __wp_if<condition, result>::__type
#define __WP_OVERLOAD_1(name)                                \
  __WP_INLINE float name(float __x) { return name##f(__x); } \
  template <class __T> __WP_INLINE __WP_NUMBERS(double, __is_integral(__T)) name(__T __x) { return name((double)__x); }
#define __WP_OVERLOAD_2(name)                                                                        \
  __WP_INLINE float name(float __x, float __y) { return name##f(__x, __y); }                         \
  template <class __T, class __U>                                                                    \
  __WP_INLINE __WP_NUMBERS(double, __is_arithmetic(__T) && __is_arithmetic(__U)) name(__T __x, __U __y) { \
    return name((double)__x, (double)__y);                                                           \
  }
#else
#define __WP_OVERLOAD_1(name)
#define __WP_OVERLOAD_2(name)
#endif

// The float form of a function defined for doubles.
#define __WP_FLOAT_1(name, value) \
  __WP_FUNCTION float name##f(float __x) { return value; } __WP_OVERLOAD_1(name)
#define __WP_NARROW_1(name) __WP_FLOAT_1(name, (float)name((double)__x))
#define __WP_NARROW_2(name) \
  __WP_FUNCTION float name##f(float __x, float __y) { return (float)name((double)__x, (double)__y); } __WP_OVERLOAD_2(name)

// Functions that the compiler can turn into instructions, for both types.
#define __WP_NATIVE_1(name) \
  __WP_INLINE double name(double __x) { return __builtin_##name(__x); } __WP_FLOAT_1(name, __builtin_##name##f(__x))
#define __WP_NATIVE_2(name)                                                                  \
  __WP_INLINE double name(double __x, double __y) { return __builtin_##name(__x, __y); }     \
  __WP_INLINE float name##f(float __x, float __y) { return __builtin_##name##f(__x, __y); } __WP_OVERLOAD_2(name)

__WP_NATIVE_1(fabs) __WP_NATIVE_1(sqrt) __WP_NATIVE_1(floor) __WP_NATIVE_1(ceil) __WP_NATIVE_1(trunc)
__WP_NATIVE_1(round) __WP_NATIVE_1(rint) __WP_NATIVE_1(nearbyint)
__WP_NATIVE_2(fmin) __WP_NATIVE_2(fmax) __WP_NATIVE_2(copysign)

__WP_INLINE double fma(double __x, double __y, double __z) { return __builtin_fma(__x, __y, __z); }
__WP_INLINE float fmaf(float __x, float __y, float __z) { return __builtin_fmaf(__x, __y, __z); }
__WP_INLINE double ldexp(double __x, int __power) { return __builtin_ldexp(__x, __power); }
__WP_INLINE float ldexpf(float __x, int __power) { return __builtin_ldexpf(__x, __power); }
__WP_INLINE double scalbn(double __x, int __power) { return ldexp(__x, __power); }
__WP_INLINE float scalbnf(float __x, int __power) { return ldexpf(__x, __power); }
__WP_INLINE double frexp(double __x, int *__power) { return __builtin_frexp(__x, __power); }
__WP_INLINE float frexpf(float __x, int *__power) { return __builtin_frexpf(__x, __power); }
__WP_INLINE double nan(const char *__tag) { return __WP_NAN; }
__WP_INLINE float nanf(const char *__tag) { return __builtin_nanf(""); }

#define __WP_TO_INTEGER(type, name, rounding)                         \
  __WP_INLINE type name(double __x) { return (type)rounding(__x); } \
  __WP_INLINE type name##f(float __x) { return (type)rounding##f(__x); }
__WP_TO_INTEGER(long, lrint, rint) __WP_TO_INTEGER(long long, llrint, rint)
__WP_TO_INTEGER(long, lround, round) __WP_TO_INTEGER(long long, llround, round)

#define __WP_CLASSIFY(x) __builtin_fpclassify(0, 1, 4, 3, 2, x)
#ifdef __cplusplus
#define __WP_PREDICATE(name)                                                 \
  __WP_INLINE bool name(float __x) { return __builtin_##name(__x); }         \
  __WP_INLINE bool name(double __x) { return __builtin_##name(__x); }        \
  template <class __T> __WP_INLINE __WP_NUMBERS(bool, __is_integral(__T)) name(__T __x) { return name((double)__x); }
__WP_PREDICATE(isnan) __WP_PREDICATE(isinf) __WP_PREDICATE(isfinite) __WP_PREDICATE(isnormal) __WP_PREDICATE(signbit)
template <class __T> __WP_INLINE int fpclassify(__T __x) { return __WP_CLASSIFY(__x); }
#else
#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)
#define fpclassify(x) __WP_CLASSIFY(x)
#endif

__WP_FUNCTION double fdim(double __x, double __y) { return __x <= __y ? 0 : __x - __y; }
__WP_FUNCTION double rsqrt(double __x) { return 1 / sqrt(__x); }

__WP_FUNCTION double modf(double __x, double *__whole) {
  *__whole = trunc(__x);
  return copysign(__builtin_isinf(__x) ? 0. : __x - *__whole, __x);
}

__WP_FUNCTION float modff(float __x, float *__whole) {
  *__whole = truncf(__x);
  return copysignf(__builtin_isinf(__x) ? 0.f : __x - *__whole, __x);
}

__WP_FUNCTION double logb(double __x) {
  return __x == 0 ? -__WP_INFINITY : __builtin_isfinite(__x) ? __builtin_amdgcn_frexp_exp(__x) - 1 : fabs(__x);
}

__WP_FUNCTION int ilogb(double __x) { return __builtin_isinf(__x) ? INT32_MAX : fabs(__x) > 0 ? (int)logb(__x) : INT32_MIN; }
__WP_FUNCTION int ilogbf(float __x) { return ilogb(__x); }

#define __WP_NEXT_AFTER(name, type, bits, least)                                                       \
  __WP_FUNCTION type name(type __x, type __y) {                                                        \
    if (__x == __y || __builtin_isunordered(__x, __y)) return __x == __y ? __y : __x + __y;            \
    if (__x == 0) return __y > 0 ? least : -least;                                                     \
    return __builtin_bit_cast(type, __builtin_bit_cast(bits, __x) + ((__x < __y) == (__x > 0) ? 1 : -1)); \
  }
__WP_NEXT_AFTER(nextafter, double, int64_t, __DBL_DENORM_MIN__)
__WP_NEXT_AFTER(nextafterf, float, int32_t, __FLT_DENORM_MIN__)
__WP_OVERLOAD_2(nextafter)

__WP_FUNCTION double fmod(double __x, double __y) {
  if (!__builtin_isfinite(__x) || !(fabs(__y) > 0)) return __WP_NAN;
  unsigned __quotient;
  return copysign(__wp_modulo(fabs(__x), fabs(__y), &__quotient), __x);
}

__WP_FUNCTION double remquo(double __x, double __y, int *__low_bits) {
  *__low_bits = 0;
  if (!__builtin_isfinite(__x) || !(fabs(__y) > 0)) return __WP_NAN;
  unsigned __quotient;
  double __rest = __wp_modulo(fabs(__x), fabs(__y), &__quotient), __short = fabs(__y) - __rest;
  if (__rest > __short || (__rest == __short && __quotient & 1)) __rest = -__short, __quotient++;
  *__low_bits = (__x < 0) != (__y < 0) ? -(int)(__quotient & 127) : (int)(__quotient & 127);
  return __builtin_signbit(__x) ? -__rest : __rest;
}

__WP_FUNCTION float remquof(float __x, float __y, int *__low_bits) { return (float)remquo(__x, __y, __low_bits); }

__WP_FUNCTION double remainder(double __x, double __y) {
  int __low_bits;
  return remquo(__x, __y, &__low_bits);
}

__WP_FUNCTION double exp(double __x) { return __wp_exp(__wp_single(__x), 0); }
__WP_FUNCTION double exp2(double __x) { return __wp_exp(__wp_multiply(__wp_single(__x), __WP_LN2), 0); }

__WP_FUNCTION double exp10(double __x) {
  return __wp_exp(__wp_multiply(__wp_single(__x), __wp_make_pair(0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53)), 0);
}

__WP_FUNCTION double expm1(double __x) { return __x == 0 ? __x : fabs(__x) < 700 ? __wp_expm1(__x).__hi : exp(__x) - 1; }
__WP_FUNCTION double log(double __x) { return __wp_scaled_log(__x, __wp_single(1)); }
__WP_FUNCTION double log2(double __x) { return __wp_scaled_log(__x, __wp_make_pair(0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56)); }
__WP_FUNCTION double log10(double __x) { return __wp_scaled_log(__x, __wp_make_pair(0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57)); }

__WP_FUNCTION double log1p(double __x) {
  if (!(__x > -1 && __x < __WP_INFINITY)) return __x == -1 ? -__WP_INFINITY : __x < 0 ? __WP_NAN : __x;
  return __x == 0 ? __x : __wp_log_pair(__wp_sum(1, __x)).__hi;
}

__WP_FUNCTION double pow(double __x, double __y) {
  double __size = fabs(__x), __result;
  int __whole = trunc(__y) == __y, __odd = __whole && trunc(.5 * __y) != .5 * __y;
  if (__x == 1 || __y == 0) return 1;
  if (__builtin_isunordered(__x, __y)) return __x + __y;
  if (__size == 0 || __builtin_isinf(__size) || __builtin_isinf(__y))
    __result = __size == 1 ? 1 : (__size > 1) == (__y > 0) ? __WP_INFINITY : 0;
  else if (__x < 0 && !__whole) return __WP_NAN;
  else __result = __wp_exp(__wp_multiply(__wp_log(__size), __wp_single(__y)), 0);
  return __odd ? copysign(__result, __x) : __result;
}

__WP_FUNCTION double cbrt(double __x) {
  if (__x == 0 || !__builtin_isfinite(__x)) return __x;
  return copysign(__wp_exp(__wp_divide(__wp_log(fabs(__x)), __wp_single(3)), 0), __x);
}

__WP_FUNCTION double hypot(double __x, double __y) {
  if (__builtin_isinf(__x) || __builtin_isinf(__y)) return __WP_INFINITY;
  int __power = __builtin_amdgcn_frexp_exp(fmax(fabs(__x), fabs(__y)));
  __x = ldexp(__x, -__power), __y = ldexp(__y, -__power);
  return ldexp(sqrt(fma(__x, __x, __y * __y)), __power);
}

__WP_FUNCTION double sin(double __x) {
  if (__x == 0 || !__builtin_isfinite(__x)) return __x == 0 ? __x : __WP_NAN;
  int __quadrant;
  __wp_pair __r = __wp_reduce(fabs(__x), &__quadrant);
  return __wp_sine(__r, __quadrant + (__x < 0 ? 2 : 0)).__hi;
}

__WP_FUNCTION double cos(double __x) {
  if (!__builtin_isfinite(__x)) return __WP_NAN;
  int __quadrant;
  __wp_pair __r = __wp_reduce(fabs(__x), &__quadrant);
  return __wp_sine(__r, __quadrant + 1).__hi;
}

__WP_FUNCTION double tan(double __x) {
  if (__x == 0 || !__builtin_isfinite(__x)) return __x == 0 ? __x : __WP_NAN;
  int __quadrant;
  __wp_pair __r = __wp_reduce(fabs(__x), &__quadrant);
  return __wp_round(__wp_divide(__wp_sine(__r, __quadrant + (__x < 0 ? 2 : 0)), __wp_sine(__r, __quadrant + 1)));
}

__WP_FUNCTION double sinpi(double __x) { return __builtin_isfinite(__x) ? copysign(1., __x) * __wp_sine_of_turns(fabs(__x), 0) : __WP_NAN; }
__WP_FUNCTION double cospi(double __x) { return __builtin_isfinite(__x) ? __wp_sine_of_turns(__x, 1) : __WP_NAN; }

__WP_FUNCTION double atan2(double __y, double __x) {
  if (__builtin_isunordered(__x, __y)) return __x + __y;
  double __up = fabs(__y), __across = fabs(__x), __larger = fmax(__up, __across);
  int __power = __builtin_amdgcn_frexp_exp(__larger);
  if (__builtin_isinf(__larger)) __up = __up == __larger, __across = __across == __larger;
  else if (__larger == 0) __across = 1;
  else __up = ldexp(__up, 1 - __power), __across = ldexp(__across, 1 - __power);
  __wp_pair __angle = __wp_angle(__up, __across);
  return copysign(__builtin_signbit(__x) ? __wp_add(__WP_PI, __wp_negate(__angle)).__hi : __angle.__hi, __y);
}

__WP_FUNCTION double atan(double __x) { return atan2(__x, 1.); }
__WP_FUNCTION double asin(double __x) { return atan2(__x, sqrt(fma(-__x, __x, 1.))); }
__WP_FUNCTION double acos(double __x) { return atan2(sqrt(fma(-__x, __x, 1.)), __x); }

__WP_FUNCTION double sinh(double __x) {
  if (!(fabs(__x) < 40)) return copysign(__wp_exp(__wp_single(fabs(__x)), -1), __x);
  __wp_pair __e = __wp_expm1(fabs(__x));
  return copysign(.5 * __wp_add(__e, __wp_divide(__e, __wp_add(__e, __wp_single(1)))).__hi, __x);
}

__WP_FUNCTION double cosh(double __x) {
  double __half = __wp_exp(__wp_single(fabs(__x)), -1);
  return __half + .25 / __half;
}

__WP_FUNCTION double tanh(double __x) {
  if (!(fabs(__x) < 20)) return __builtin_isnan(__x) ? __x : copysign(1., __x);
  __wp_pair __e = __wp_expm1(2 * fabs(__x));
  return copysign(__wp_round(__wp_divide(__e, __wp_add(__e, __wp_single(2)))), __x);
}

__WP_FUNCTION double asinh(double __x) {
  double __a = fabs(__x);
  return copysign(__a > 0x1p28 ? log(__a) + __WP_LN2.__hi : log1p(__a + __a * __a / (1 + sqrt(fma(__a, __a, 1.)))), __x);
}

__WP_FUNCTION double acosh(double __x) {
  return __x < 1 ? __WP_NAN : __x > 0x1p28 ? log(__x) + __WP_LN2.__hi : log1p(__x - 1 + sqrt(fma(__x, __x, -1.)));
}

__WP_FUNCTION double atanh(double __x) { return copysign(.5 * log1p(2 * fabs(__x) / (1 - fabs(__x))), __x); }
__WP_FUNCTION double erf(double __x) { return copysign(fabs(__x) < 1 ? __wp_erf_small(__x) : 1 - __wp_erfc_large(fabs(__x)), __x); }
__WP_FUNCTION double erfc(double __x) { return __x >= .5 ? __wp_erfc_large(__x) : 1 - erf(__x); }

__WP_FUNCTION double lgamma(double __x) {
  if (__builtin_isnan(__x) || __x == 1 || __x == 2) return __x - __x;
  if (__x <= 0 && trunc(__x) == __x) return __WP_INFINITY;
  return __x < 0x1p1000 ? __wp_log_abs_gamma(__x).__hi : __x * (log(__x) - 1);
}

__WP_FUNCTION double tgamma(double __x) {
  if (__x == 0 || !(__x < 172)) return __x == 0 ? 1 / __x : __x * __WP_INFINITY;
  if (__x < 0 && trunc(__x) == __x) return __WP_NAN;
  return copysign(__wp_exp(__wp_log_abs_gamma(__x), 0), __x > 0 ? 1. : __wp_sine_of_turns(__x, 0));
}

__WP_FLOAT_1(exp, __builtin_expf(__x)) __WP_FLOAT_1(exp2, __builtin_exp2f(__x)) __WP_FLOAT_1(exp10, __builtin_exp10f(__x))
__WP_FLOAT_1(log, __builtin_logf(__x)) __WP_FLOAT_1(log2, __builtin_log2f(__x)) __WP_FLOAT_1(log10, __builtin_log10f(__x))
__WP_FLOAT_1(rsqrt, 1 / __builtin_sqrtf(__x))
__WP_NARROW_1(expm1) __WP_NARROW_1(log1p) __WP_NARROW_1(logb) __WP_NARROW_1(cbrt)
__WP_NARROW_1(sin) __WP_NARROW_1(cos) __WP_NARROW_1(tan) __WP_NARROW_1(sinpi) __WP_NARROW_1(cospi)
__WP_NARROW_1(asin) __WP_NARROW_1(acos) __WP_NARROW_1(atan) __WP_NARROW_1(sinh) __WP_NARROW_1(cosh) __WP_NARROW_1(tanh)
__WP_NARROW_1(asinh) __WP_NARROW_1(acosh) __WP_NARROW_1(atanh)
__WP_NARROW_1(erf) __WP_NARROW_1(erfc) __WP_NARROW_1(lgamma) __WP_NARROW_1(tgamma)
__WP_NARROW_2(pow) __WP_NARROW_2(atan2) __WP_NARROW_2(hypot) __WP_NARROW_2(fmod) __WP_NARROW_2(remainder) __WP_NARROW_2(fdim)

__WP_FUNCTION void sincos(double __x, double *__sine, double *__cosine) { *__sine = sin(__x), *__cosine = cos(__x); }
__WP_FUNCTION void sincosf(float __x, float *__sine, float *__cosine) { *__sine = sinf(__x), *__cosine = cosf(__x); }

#ifdef __cplusplus
__WP_INLINE float fma(float __x, float __y, float __z) { return fmaf(__x, __y, __z); }
template <class __T, class __U, class __V>
__WP_INLINE __WP_NUMBERS(double, __is_arithmetic(__T) && __is_arithmetic(__U) && __is_arithmetic(__V))
fma(__T __x, __U __y, __V __z) { return fma((double)__x, (double)__y, (double)__z); }
__WP_INLINE float ldexp(float __x, int __power) { return ldexpf(__x, __power); }
template <class __T> __WP_INLINE __WP_NUMBERS(double, __is_integral(__T)) ldexp(__T __x, int __power) { return ldexp((double)__x, __power); }
__WP_INLINE float scalbn(float __x, int __power) { return ldexpf(__x, __power); }
__WP_INLINE float frexp(float __x, int *__power) { return frexpf(__x, __power); }
__WP_INLINE float modf(float __x, float *__whole) { return modff(__x, __whole); }
__WP_INLINE void sincos(float __x, float *__sine, float *__cosine) { sincosf(__x, __sine, __cosine); }
#endif
