// What half and bfloat16 have in common. This is read once for each, by any C++ compiler, with these defined:
//   __WP_H, __WP_H2, __WP_RAW, __WP_RAW2   the type, a pair of it, and their raw forms
//   __WP_NAME(before, after)               a name with the type's word in the middle
//   __WP_VECTOR2                           the compiler's own pair, if built-in functions take one
//   __WP_FRACTION_BITS
//   __WP_IMPLICIT                          `explicit`, if conversions must be asked for
// and with __wp_encode(float, raw *) and __wp_decode(raw) to convert.
//
// A float has over twice the precision of either type, so its sum, product, quotient and root round right again.

struct __WP_H {
  unsigned short __x;

  __WP_H() = default;
  constexpr __WP_H(const __WP_RAW &__raw) : __x(__raw.x) {}
  __WP_FOLDABLE __WP_IMPLICIT __WP_H(float __value) : __x(__wp_encode(__value, (__WP_RAW *)0)) {}
  template <class __T, class = __wp_only_if<__wp_is_number<__T>::__value>>
  __WP_FOLDABLE __WP_IMPLICIT __WP_H(__T __value) : __WP_H(__wp_toward_narrow(__value)) {}
  template <class __T, class = __wp_only_if<__wp_is_number<__T>::__value>>
  __WP_FOLDABLE __WP_H &operator=(__T __value) { return *this = __WP_H(__value); }
  __WP_FOLDABLE __WP_H &operator=(const __WP_RAW &__raw) { return __x = __raw.x, *this; }
  // Being a template keeps this from being the copy constructor, so the type stays trivial.
  template <class = void> __host__ __device__ __WP_H(const volatile __WP_H &__other) : __x(__other.__x) {}
  __host__ __device__ void operator=(const __WP_RAW &__raw) volatile { __x = __raw.x; }

  __WP_FOLDABLE __WP_IMPLICIT operator float() const { return __wp_decode(__WP_RAW{__x}); }
  __host__ __device__ __WP_IMPLICIT operator float() const volatile { return __wp_decode(__WP_RAW{__x}); }
  constexpr operator __WP_RAW() const { return {__x}; }
  __host__ __device__ operator __WP_RAW() const volatile { return {__x}; }
};

struct alignas(4) __WP_H2 {
  __WP_H x, y;

  __WP_H2() = default;
  constexpr __WP_H2(const __WP_H &__x, const __WP_H &__y) : x(__x), y(__y) {}
  constexpr __WP_H2(const __WP_RAW2 &__raw) : x(__WP_RAW{__raw.x}), y(__WP_RAW{__raw.y}) {}
  template <class __T, class = __wp_only_if<__wp_is_number<__T>::__value>>
  __WP_FOLDABLE __WP_IMPLICIT __WP_H2(__T __both) : x(__both), y(__both) {}
#ifdef __WP_VECTOR2
  __host__ __device__ __WP_H2(__WP_VECTOR2 __vector) : __WP_H2(__builtin_bit_cast(__WP_RAW2, __vector)) {}
  __host__ __device__ operator __WP_VECTOR2() const { return __builtin_bit_cast(__WP_VECTOR2, *this); }
#endif
  constexpr operator __WP_RAW2() const { return {x.__x, y.__x}; }
  __host__ __device__ explicit operator float2() const { return {(float)x, (float)y}; }
};

__WP_REPLACEABLE __WP_H __WP_NAME(__ushort_as_, )(unsigned short __bits) { return __WP_RAW{__bits}; }
__WP_REPLACEABLE __WP_H __WP_NAME(__short_as_, )(short __bits) { return __WP_RAW{(unsigned short)__bits}; }
__WP_REPLACEABLE unsigned short __WP_NAME(__, _as_ushort)(__WP_H __a) { return __a.__x; }
__WP_REPLACEABLE short __WP_NAME(__, _as_short)(__WP_H __a) { return (short)__a.__x; }

__WP_REPLACEABLE float __WP_NAME(__, 2float)(__WP_H __a) { return (float)__a; }
__WP_REPLACEABLE __WP_H __WP_NAME(__float2, )(float __x) { return __WP_H(__x); }
__WP_REPLACEABLE __WP_H __WP_NAME(__double2, )(double __x) { return __WP_H(__x); }
__WP_EACH_ROUNDING(__WP_NARROW_CONVERSIONS, )

__WP_REPLACEABLE __WP_H2 __WP_NAME(make_, 2)(__WP_H __x, __WP_H __y) { return {__x, __y}; }
__WP_REPLACEABLE __WP_H2 __WP_NAME(__halves2, 2)(__WP_H __x, __WP_H __y) { return {__x, __y}; }
__WP_REPLACEABLE __WP_H2 __WP_NAME(__floats2, 2_rn)(float __x, float __y) { return {__WP_H(__x), __WP_H(__y)}; }
__WP_REPLACEABLE __WP_H2 __WP_NAME(__float2, 2_rn)(float __x) { return {__WP_H(__x), __WP_H(__x)}; }
__WP_REPLACEABLE __WP_H2 __WP_NAME(__float22, 2_rn)(float2 __x) { return {__WP_H(__x.x), __WP_H(__x.y)}; }
__WP_REPLACEABLE float2 __WP_NAME(__, 22float2)(__WP_H2 __a) { return (float2)__a; }
__WP_REPLACEABLE __WP_H __WP_NAME(__low2, )(__WP_H2 __a) { return __a.x; }
__WP_REPLACEABLE __WP_H __WP_NAME(__high2, )(__WP_H2 __a) { return __a.y; }
__WP_REPLACEABLE __WP_H2 __WP_NAME(__low2, 2)(__WP_H2 __a) { return {__a.x, __a.x}; }
__WP_REPLACEABLE __WP_H2 __WP_NAME(__high2, 2)(__WP_H2 __a) { return {__a.y, __a.y}; }
__WP_REPLACEABLE __WP_H2 __WP_NAME(__lows2, 2)(__WP_H2 __a, __WP_H2 __b) { return {__a.x, __b.x}; }
__WP_REPLACEABLE __WP_H2 __WP_NAME(__highs2, 2)(__WP_H2 __a, __WP_H2 __b) { return {__a.y, __b.y}; }
__WP_REPLACEABLE __WP_H2 __lowhigh2highlow(__WP_H2 __a) { return {__a.y, __a.x}; }
__WP_REPLACEABLE float __low2float(__WP_H2 __a) { return (float)__a.x; }
__WP_REPLACEABLE float __high2float(__WP_H2 __a) { return (float)__a.y; }

__WP_REPLACEABLE bool __hisnan(__WP_H __a) { return __builtin_isnan((float)__a); }
__WP_REPLACEABLE int __hisinf(__WP_H __a) { return __builtin_isinf((float)__a) != 0; }
__WP_REPLACEABLE __WP_H __hneg(__WP_H __a) { return __WP_RAW{(unsigned short)(__a.__x ^ 0x8000)}; }
__WP_REPLACEABLE __WP_H __habs(__WP_H __a) { return __WP_RAW{(unsigned short)(__a.__x & 0x7fff)}; }
__WP_REPLACEABLE __WP_H __wp_saturate(__WP_H __a) { return __WP_H(__builtin_fminf(__builtin_fmaxf((float)__a, 0), 1)); }
__WP_ON_BOTH_1(__hisnan2, __hisnan) __WP_ON_BOTH_1(__hisinf2, __hisinf) __WP_ON_BOTH_1(__hneg2, __hneg) __WP_ON_BOTH_1(__habs2, __habs)

__WP_NARROW_ARITHMETIC(add, +) __WP_NARROW_ARITHMETIC(sub, -) __WP_NARROW_ARITHMETIC(mul, *)
__WP_NARROW_BINARY(__hdiv, __h2div, __x / __y)
__WP_NARROW_BINARY(__hmin, __hmin2, __builtin_fminf(__x, __y)) __WP_NARROW_BINARY(__hmax, __hmax2, __builtin_fmaxf(__x, __y))
__WP_NARROW_BINARY(__hmin_nan, __hmin2_nan, __builtin_isunordered(__x, __y) ? __x + __y : __builtin_fminf(__x, __y))
__WP_NARROW_BINARY(__hmax_nan, __hmax2_nan, __builtin_isunordered(__x, __y) ? __x + __y : __builtin_fmaxf(__x, __y))

__WP_REPLACEABLE __WP_H __hfma(__WP_H __a, __WP_H __b, __WP_H __c) { return __wp_fused(__WP_RAW{__a.__x}, {__b.__x}, {__c.__x}); }
__WP_REPLACEABLE __WP_H __hfma_sat(__WP_H __a, __WP_H __b, __WP_H __c) { return __wp_saturate(__hfma(__a, __b, __c)); }
__WP_REPLACEABLE __WP_H __hfma_relu(__WP_H __a, __WP_H __b, __WP_H __c) { return __hmax_nan(__hfma(__a, __b, __c), __WP_H(0.f)); }
__WP_ON_BOTH_3(__hfma2, __hfma) __WP_ON_BOTH_3(__hfma2_sat, __hfma_sat) __WP_ON_BOTH_3(__hfma2_relu, __hfma_relu)

// With a u, a comparison also holds if either side is NaN.
__WP_NARROW_TESTS(eq, __x == __y) __WP_NARROW_TESTS(ne, __x < __y || __x > __y) __WP_NARROW_TESTS(lt, __x < __y)
__WP_NARROW_TESTS(le, __x <= __y) __WP_NARROW_TESTS(gt, __x > __y) __WP_NARROW_TESTS(ge, __x >= __y)

#ifndef __WP_NO_OPERATORS
__WP_NARROW_OPERATOR(+, __hadd, __hadd2) __WP_NARROW_OPERATOR(-, __hsub, __hsub2)
__WP_NARROW_OPERATOR(*, __hmul, __hmul2) __WP_NARROW_OPERATOR(/, __hdiv, __h2div)
__WP_NARROW_STEP(++, __hadd) __WP_NARROW_STEP(--, __hsub)
__WP_NARROW_ORDER(==, __heq, __hbeq2) __WP_NARROW_ORDER(!=, __hneu, !__hbeq2) __WP_NARROW_ORDER(<, __hlt, __hblt2)
__WP_NARROW_ORDER(<=, __hle, __hble2) __WP_NARROW_ORDER(>, __hgt, __hbgt2) __WP_NARROW_ORDER(>=, __hge, __hbge2)
__WP_FOR(__WP_H) __T operator+(__T __a) { return __a; }
__WP_FOR(__WP_H2) __T operator+(__T __a) { return __a; }
__WP_FOR(__WP_H) __T operator-(__T __a) { return __hneg(__a); }
__WP_FOR(__WP_H2) __T operator-(__T __a) { return __hneg2(__a); }
#endif

#if __WP_HAS_DEVICE_CODE
__WP_NARROW_MATH(sqrt, sqrtf(__x)) __WP_NARROW_MATH(rsqrt, rsqrtf(__x)) __WP_NARROW_MATH(rcp, 1 / __x)
__WP_NARROW_MATH(exp, expf(__x)) __WP_NARROW_MATH(exp2, exp2f(__x)) __WP_NARROW_MATH(exp10, exp10f(__x))
__WP_NARROW_MATH(log, logf(__x)) __WP_NARROW_MATH(log2, log2f(__x)) __WP_NARROW_MATH(log10, log10f(__x))
__WP_NARROW_MATH(sin, sinf(__x)) __WP_NARROW_MATH(cos, cosf(__x)) __WP_NARROW_MATH(floor, floorf(__x))
__WP_NARROW_MATH(ceil, ceilf(__x)) __WP_NARROW_MATH(trunc, truncf(__x)) __WP_NARROW_MATH(rint, rintf(__x))

__WP_INLINE __WP_H __wp_atomic_add(__WP_H *__pointer, __WP_H __a) { return __wp_update(__pointer, [=](__WP_H __old) { return __hadd(__old, __a); }); }
__WP_INLINE __WP_H2 __wp_atomic_add(__WP_H2 *__pointer, __WP_H2 __a) { return __wp_update(__pointer, [=](__WP_H2 __old) { return __hadd2(__old, __a); }); }
__WP_NARROW_ATOMIC(atomicAdd, __WP_H) __WP_NARROW_ATOMIC(atomicAdd, __WP_H2)
__WP_NARROW_ATOMIC(unsafeAtomicAdd, __WP_H) __WP_NARROW_ATOMIC(unsafeAtomicAdd, __WP_H2)
#endif

#undef __WP_H
#undef __WP_H2
#undef __WP_RAW
#undef __WP_RAW2
#undef __WP_VECTOR2
#undef __WP_NAME
#undef __WP_FRACTION_BITS
#undef __WP_IMPLICIT
#undef __WP_NO_OPERATORS
