// What half and bfloat16 have in common: a wrapper around the compiler's type, a pair of them, and HIP's functions.
#pragma once
#include <hip/hip_runtime.h>

// The operators are exact overloads for two wrappers. With any other number, the wrapper converts to float.
#define __WP_NARROW_OPERATOR(T, T2, sign)                                                                   \
  __WP_FOR(T) __WP_INLINE __T operator sign(__T __a, __T __b) { return __a.__value sign __b.__value; }      \
  __WP_INLINE T &operator sign##=(T &__a, T __b) { return __a = __a sign __b; }                             \
  __WP_INLINE T2 operator sign(T2 __a, T2 __b) { return {__a.x sign __b.x, __a.y sign __b.y}; }             \
  __WP_INLINE T2 &operator sign##=(T2 &__a, T2 __b) { return __a = __a sign __b; }
#define __WP_FOR(T) template <class __T, typename __wp_if<__is_same(__T, T), T>::__type * = nullptr>

#define __WP_NARROW_BINARY(T, T2, name, value)         \
  __WP_INLINE T name(T __a, T __b) { return value; }   \
  __WP_INLINE T2 name##2(T2 __a, T2 __b) { return {name(__a.x, __b.x), name(__a.y, __b.y)}; }
#define __WP_NARROW_TEST(T, T2, name, sign)                                               \
  __WP_INLINE bool __h##name(T __a, T __b) { return __a.__value sign __b.__value; }       \
  __WP_INLINE T2 __h##name##2(T2 __a, T2 __b) { return {__h##name(__a.x, __b.x), __h##name(__a.y, __b.y)}; } \
  __WP_INLINE bool __hb##name##2(T2 __a, T2 __b) { return __h##name(__a.x, __b.x) && __h##name(__a.y, __b.y); }
#define __WP_NARROW_MATH(T, T2, name, value)                                    \
  __WP_INLINE T h##name(T __narrow) { float __x = __narrow; return value; }     \
  __WP_INLINE T2 h2##name(T2 __a) { return {h##name(__a.x), h##name(__a.y)}; }

#define __WP_NARROW_FLOAT(T, T2, native, word)                                                              \
  struct T {                                                                                                \
    native __value;                                                                                         \
    T() = default;                                                                                          \
    template <class __U, class = decltype((native)__U())> constexpr T(__U __x) : __value((native)__x) {}    \
    constexpr operator float() const { return (float)__value; }                                             \
    constexpr T operator-() const { return -__value; }                                                      \
  };                                                                                                        \
  struct alignas(4) T2 {                                                                                    \
    T x, y;                                                                                                 \
    T2() = default;                                                                                         \
    constexpr T2(T __x, T __y) : x(__x), y(__y) {}                                                          \
    constexpr T2 operator-() const { return {-x, -y}; }                                                     \
  };                                                                                                        \
  __WP_NARROW_OPERATOR(T, T2, +) __WP_NARROW_OPERATOR(T, T2, -)                                             \
  __WP_NARROW_OPERATOR(T, T2, *) __WP_NARROW_OPERATOR(T, T2, /)                                             \
  __WP_NARROW_BINARY(T, T2, __hadd, __a + __b) __WP_NARROW_BINARY(T, T2, __hsub, __a - __b)                 \
  __WP_NARROW_BINARY(T, T2, __hmul, __a * __b) __WP_NARROW_BINARY(T, T2, __hdiv, __a / __b)                 \
  __WP_NARROW_BINARY(T, T2, __hmin, fminf(__a, __b)) __WP_NARROW_BINARY(T, T2, __hmax, fmaxf(__a, __b))     \
  __WP_NARROW_TEST(T, T2, eq, ==) __WP_NARROW_TEST(T, T2, ne, !=) __WP_NARROW_TEST(T, T2, lt, <)            \
  __WP_NARROW_TEST(T, T2, le, <=) __WP_NARROW_TEST(T, T2, gt, >) __WP_NARROW_TEST(T, T2, ge, >=)            \
  __WP_NARROW_MATH(T, T2, sqrt, sqrtf(__x)) __WP_NARROW_MATH(T, T2, rsqrt, rsqrtf(__x))                     \
  __WP_NARROW_MATH(T, T2, rcp, 1 / __x) __WP_NARROW_MATH(T, T2, exp, expf(__x))                             \
  __WP_NARROW_MATH(T, T2, exp2, exp2f(__x)) __WP_NARROW_MATH(T, T2, exp10, exp10f(__x))                     \
  __WP_NARROW_MATH(T, T2, log, logf(__x)) __WP_NARROW_MATH(T, T2, log2, log2f(__x))                         \
  __WP_NARROW_MATH(T, T2, log10, log10f(__x)) __WP_NARROW_MATH(T, T2, sin, sinf(__x))                       \
  __WP_NARROW_MATH(T, T2, cos, cosf(__x)) __WP_NARROW_MATH(T, T2, floor, floorf(__x))                       \
  __WP_NARROW_MATH(T, T2, ceil, ceilf(__x)) __WP_NARROW_MATH(T, T2, trunc, truncf(__x))                     \
  __WP_NARROW_MATH(T, T2, rint, rintf(__x))                                                                 \
  __WP_INLINE T __hfma(T __a, T __b, T __c) { return __builtin_elementwise_fma(__a.__value, __b.__value, __c.__value); } \
  __WP_INLINE T2 __hfma2(T2 __a, T2 __b, T2 __c) { return {__hfma(__a.x, __b.x, __c.x), __hfma(__a.y, __b.y, __c.y)}; } \
  __WP_INLINE T2 __h2div(T2 __a, T2 __b) { return __a / __b; }                                              \
  __WP_INLINE T __hneg(T __a) { return -__a; }                                                              \
  __WP_INLINE T2 __hneg2(T2 __a) { return -__a; }                                                           \
  __WP_INLINE T __habs(T __a) { return fabsf(__a); }                                                        \
  __WP_INLINE T2 __habs2(T2 __a) { return {__habs(__a.x), __habs(__a.y)}; }                                 \
  __WP_INLINE bool __hisnan(T __a) { return isnan((float)__a); }                                            \
  __WP_INLINE bool __hisinf(T __a) { return isinf((float)__a); }                                            \
  __WP_INLINE T __float2##word(float __x) { return __x; }                                                   \
  __WP_INLINE T __float2##word##_rn(float __x) { return __x; }                                              \
  __WP_INLINE T __double2##word(double __x) { return __x; }                                                 \
  __WP_INLINE T __int2##word##_rn(int __x) { return __x; }                                                  \
  __WP_INLINE float __##word##2float(T __a) { return __a; }                                                 \
  __WP_INLINE int __##word##2int_rn(T __a) { return __float2int_rn(__a); }                                  \
  __WP_INLINE int __##word##2int_rz(T __a) { return __float2int_rz(__a); }                                  \
  __WP_INLINE T2 __float2##word##2_rn(float __x) { return {__x, __x}; }                                     \
  __WP_INLINE T2 __floats2##word##2_rn(float __x, float __y) { return {__x, __y}; }                         \
  __WP_INLINE T2 __float22##word##2_rn(float2 __x) { return {__x.x, __x.y}; }                               \
  __WP_INLINE float2 __##word##22float2(T2 __a) { return {(float)__a.x, (float)__a.y}; }                    \
  __WP_INLINE T2 __##word##2##word##2(T __a) { return {__a, __a}; }                                         \
  __WP_INLINE T2 __halves2##word##2(T __x, T __y) { return {__x, __y}; }                                    \
  __WP_INLINE T2 make_##word##2(T __x, T __y) { return {__x, __y}; }                                        \
  __WP_INLINE T __low2##word(T2 __a) { return __a.x; }                                                      \
  __WP_INLINE T __high2##word(T2 __a) { return __a.y; }                                                     \
  __WP_INLINE float __low2float(T2 __a) { return __a.x; }                                                   \
  __WP_INLINE float __high2float(T2 __a) { return __a.y; }                                                  \
  __WP_INLINE T2 __lowhigh2highlow(T2 __a) { return {__a.y, __a.x}; }                                       \
  __WP_REINTERPRET(short, __##word##_as_short, T) __WP_REINTERPRET(unsigned short, __##word##_as_ushort, T) \
  __WP_REINTERPRET(T, __short_as_##word, short) __WP_REINTERPRET(T, __ushort_as_##word, unsigned short)     \
  __WP_INLINE T atomicAdd(T *__pointer, T __a) { return atomicAdd(&__pointer->__value, __a.__value); }      \
  __WP_INLINE T2 atomicAdd(T2 *__pointer, T2 __a) { return {atomicAdd(&__pointer->x, __a.x), atomicAdd(&__pointer->y, __a.y)}; }
