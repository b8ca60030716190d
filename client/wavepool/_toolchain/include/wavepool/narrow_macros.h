// The helpers with which narrow_float.h defines its families of functions.
#pragma once
#include <hip/hip_vector_types.h>
#include <wavepool/rounding.h>
#if __WP_HAS_DEVICE_CODE
#include <hip/hip_runtime.h>
#endif

template <bool> struct __wp_holds {};
template <> struct __wp_holds<true> { typedef void __type; };
template <bool __condition> using __wp_only_if = typename __wp_holds<__condition>::__type;
template <class __T, class __U> struct __wp_is_same { static constexpr bool __value = false; };
template <class __T> struct __wp_is_same<__T, __T> { static constexpr bool __value = true; };
// Neither a class nor a pointer.
template <class __T, class = void> struct __wp_is_number { static constexpr bool __value = false; };
template <class __T> struct __wp_is_number<__T, decltype(void(static_cast<double>(__T())))> { static constexpr bool __value = !__is_class(__T); };

// A float that rounds to half or bfloat16 as the number itself would: if it is not exact, it is odd.
template <class __T> __WP_FOLDABLE float __wp_toward_narrow(__T __x) {
  if (sizeof __x <= 2) return (float)__x;
  float __nearest = (float)__x;
  if (__nearest != __nearest) return __nearest;
  bool __whole = (__T).5 == (__T)0;  // An integer is compared as one, since a double may not hold it.
  int __excess = __whole ? ((__int128)__nearest > (__int128)__x) - ((__int128)__nearest < (__int128)__x)
                         : ((double)__nearest > (double)__x) - ((double)__nearest < (double)__x);
  unsigned __bits = __WP_BIT_CAST(unsigned, __nearest);
  return __excess ? __WP_BIT_CAST(float, (__bits - ((__excess > 0) == !(__bits >> 31))) | 1) : __nearest;
}

#if __WP_HAS_DEVICE_CODE
// Atomically replaces a value of 2 or 4 bytes with a function of it, and returns the old one.
template <class __T, class __F> __WP_INLINE __T __wp_update(__T *__pointer, __F __change) {
  typedef __typeof__(__builtin_choose_expr(sizeof(__T) == 2, (unsigned short)0, 0u)) __Bits;
  __Bits __old = __scoped_atomic_load_n((__Bits *)__pointer, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE), __seen;
  do __seen = __old, __old = atomicCAS((__Bits *)__pointer, __seen, __builtin_bit_cast(__Bits, __change(__builtin_bit_cast(__T, __seen))));
  while (__old != __seen);
  return __builtin_bit_cast(__T, __old);
}
#endif

// Programs define for themselves the functions that their release of ROCm lacks, and those win over a template.
#define __WP_REPLACEABLE template <class = void> __WP_ANYWHERE

// A template for exactly one type. So a program's own operator takes precedence, and so does the built-in one when the
// other operand is an ordinary number.
#define __WP_FOR(type) \
  template <class __T, typename __wp_holds<__wp_is_same<__T, type>::__value>::__type * = nullptr> __WP_ANYWHERE

#define __WP_NARROW_INTEGER(suffix, mode, integer, word)                                                        \
  __WP_REPLACEABLE __WP_H __WP_NAME(__##word##2, suffix)(integer __x) {                                            \
    return mode != __WP_TO_NEAREST ? __WP_H(__WP_RAW{__wp_to_16_bits(__wp_sticky(__WP_SIZE_AND_SIGN(__x)), __WP_FRACTION_BITS, mode)}) : __WP_H(__x); \
  }                                                                                                             \
  __WP_REPLACEABLE integer __WP_NAME(__, 2##word##suffix)(__WP_H __a) {                                            \
    float __x = (float)__a;                                                                                     \
    return __WP_SATURATE(integer, mode == __WP_TO_NEAREST ? __builtin_rintf(__x) : mode == __WP_TO_ZERO ? __builtin_truncf(__x) \
                                  : mode == __WP_UPWARD   ? __builtin_ceilf(__x) : __builtin_floorf(__x));      \
  }
#define __WP_NARROW_CONVERSIONS(suffix, mode, ...)                                                        \
  __WP_REPLACEABLE __WP_H __WP_NAME(__float2, suffix)(float __x) {                                           \
    return mode != __WP_TO_NEAREST ? __WP_H(__WP_RAW{__wp_to_16_bits(__x, __WP_FRACTION_BITS, mode)}) : __WP_H(__x);         \
  }                                                                                                       \
  __WP_NARROW_INTEGER(suffix, mode, short, short) __WP_NARROW_INTEGER(suffix, mode, unsigned short, ushort) \
  __WP_NARROW_INTEGER(suffix, mode, int, int) __WP_NARROW_INTEGER(suffix, mode, unsigned, uint)           \
  __WP_NARROW_INTEGER(suffix, mode, long long, ll) __WP_NARROW_INTEGER(suffix, mode, unsigned long long, ull)

// The form for pairs of a function for one.
#define __WP_ON_BOTH_1(name, one) \
  __WP_REPLACEABLE __WP_H2 name(__WP_H2 __a) { return {__WP_H(one(__a.x)), __WP_H(one(__a.y))}; }
#define __WP_ON_BOTH_2(name, one) \
  __WP_REPLACEABLE __WP_H2 name(__WP_H2 __a, __WP_H2 __b) { return {__WP_H(one(__a.x, __b.x)), __WP_H(one(__a.y, __b.y))}; }
#define __WP_ON_BOTH_3(name, one) \
  __WP_REPLACEABLE __WP_H2 name(__WP_H2 __a, __WP_H2 __b, __WP_H2 __c) { return {one(__a.x, __b.x, __c.x), one(__a.y, __b.y, __c.y)}; }

#define __WP_NARROW_BINARY(name, name2, value)                                                                  \
  __WP_REPLACEABLE __WP_H name(__WP_H __a, __WP_H __b) { float __x = (float)__a, __y = (float)__b; return __WP_H(value); } \
  __WP_ON_BOTH_2(name2, name)
#define __WP_NARROW_ARITHMETIC(name, sign)                                                                      \
  __WP_NARROW_BINARY(__h##name, __h##name##2, __x sign __y)                                                     \
  __WP_NARROW_BINARY(__h##name##_sat, __h##name##2_sat, __wp_saturate(__WP_H(__x sign __y)))

#define __WP_NARROW_TEST(name, test)                                                                            \
  __WP_REPLACEABLE bool __h##name(__WP_H __a, __WP_H __b) { float __x = (float)__a, __y = (float)__b; return test; } \
  __WP_REPLACEABLE bool __hb##name##2(__WP_H2 __a, __WP_H2 __b) { return __h##name(__a.x, __b.x) && __h##name(__a.y, __b.y); } \
  __WP_ON_BOTH_2(__h##name##2, __h##name)
#define __WP_NARROW_TESTS(name, test) __WP_NARROW_TEST(name, test) __WP_NARROW_TEST(name##u, test || __builtin_isunordered(__x, __y))

#define __WP_NARROW_OPERATOR(sign, one, both)                                                                   \
  __WP_FOR(__WP_H) __T operator sign(__T __a, __T __b) { return one(__a, __b); }                                \
  __WP_FOR(__WP_H2) __T operator sign(__T __a, __T __b) { return both(__a, __b); }                              \
  __WP_FOR(__WP_H) __T &operator sign##=(__T &__a, __WP_H __b) { return __a = one(__a, __b); }                  \
  __WP_FOR(__WP_H2) __T &operator sign##=(__T &__a, __WP_H2 __b) { return __a = both(__a, __b); }
#define __WP_NARROW_STEP(sign, one)                                                                             \
  __WP_FOR(__WP_H) __T &operator sign(__T &__a) { return __a = one(__a, __T(1.f)); }                            \
  __WP_FOR(__WP_H2) __T &operator sign(__T &__a) { return sign __a.x, sign __a.y, __a; }                        \
  __WP_FOR(__WP_H) __T operator sign(__T &__a, int) { __T __before = __a; return sign __a, __before; }          \
  __WP_FOR(__WP_H2) __T operator sign(__T &__a, int) { __T __before = __a; return sign __a, __before; }
#define __WP_NARROW_ORDER(sign, one, both)                                                                      \
  __WP_FOR(__WP_H) bool operator sign(__T __a, __T __b) { return one(__a, __b); }                               \
  __WP_FOR(__WP_H2) bool operator sign(__T __a, __T __b) { return both(__a, __b); }

#define __WP_NARROW_MATH(name, value)                                                                           \
  __WP_INLINE __WP_H h##name(__WP_H __a) { float __x = (float)__a; return __WP_H(value); }                      \
  __WP_INLINE __WP_H2 h2##name(__WP_H2 __a) { return {h##name(__a.x), h##name(__a.y)}; }
#define __WP_NARROW_ATOMIC(name, type) \
  template <class = void> __WP_INLINE type name(type *__pointer, type __a) { return __wp_atomic_add(__pointer, __a); }
