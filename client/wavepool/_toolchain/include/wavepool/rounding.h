// IEEE 754's roundings, and numbers narrower than a float. Any host compiler may read this.
#pragma once
#include <hip/hip_common.h>

enum __wp_rounding { __WP_TO_NEAREST, __WP_TO_ZERO, __WP_UPWARD, __WP_DOWNWARD };

// Calls `define(suffix, mode, ...)` for each rounding, with the suffix that HIP gives it.
#define __WP_EACH_ROUNDING(define, ...)                                              \
  define(_rn, __WP_TO_NEAREST, __VA_ARGS__) define(_rz, __WP_TO_ZERO, __VA_ARGS__)   \
  define(_ru, __WP_UPWARD, __VA_ARGS__) define(_rd, __WP_DOWNWARD, __VA_ARGS__)

#define __WP_ANYWHERE static __host__ __device__ __forceinline__
#if defined(__clang__) && __cplusplus >= 201402L
#define __WP_FOLDABLE constexpr __host__ __device__ __forceinline__
#else
#define __WP_FOLDABLE __host__ __device__ __forceinline__
#endif

#ifdef __clang__
#define __WP_BIT_CAST(type, value) __builtin_bit_cast(type, value)
#else
#define __WP_BIT_CAST(type, value) \
  __extension__({ __typeof__(value) __from = (value); type __to; __builtin_memcpy(&__to, &__from, sizeof __to); __to; })
#endif

// The exponent and fraction fields that a finite double's size takes in a narrower format. The exponent may overflow.
static __WP_FOLDABLE uint64_t __wp_narrow(double __x, int __fraction_bits, int __bias, enum __wp_rounding __mode) {
  uint64_t __bits = __WP_BIT_CAST(uint64_t, __x);
  int __field = (int)(__bits >> 52 & 0x7ff), __exponent = __field - 1023 + __bias;
  uint64_t __significand = (__bits & 0xfffffffffffff) | (uint64_t)(__field != 0) << 52;
  int __dropped = 52 - __fraction_bits + (__exponent < 1 ? 1 - __exponent : 0);
  if (__dropped > 60) __dropped = 60;
  uint64_t __unit = (uint64_t)1 << __dropped;
  if (__mode == __WP_TO_NEAREST) __significand += __unit / 2 - 1 + (__significand >> __dropped & 1);
  else if (__mode == (__bits >> 63 ? __WP_DOWNWARD : __WP_UPWARD)) __significand += __unit - 1;
  // The leading one adds to the exponent field, as does a carry out of the fraction.
  return ((uint64_t)(__exponent < 1 ? 0 : __exponent - 1) << __fraction_bits) + (__significand >> __dropped);
}

// The value of those fields.
static __WP_FOLDABLE float __wp_widen(unsigned __fields, int __fraction_bits, int __bias) {
  unsigned __exponent = __fields >> __fraction_bits, __one = 1u << __fraction_bits;
  unsigned __significand = (__fields & (__one - 1)) | (__exponent ? __one : 0);
  return (float)__significand * __WP_BIT_CAST(float, ((__exponent ? __exponent : 1) - __bias - __fraction_bits + 127) << 23);
}

// The bits of a half (10 bits of fraction) or a bfloat16 (7).
static __WP_FOLDABLE unsigned short __wp_to_16_bits(double __x, int __fraction_bits, enum __wp_rounding __mode) {
  unsigned __sign = __WP_BIT_CAST(uint64_t, __x) >> 63 ? 0x8000 : 0, __infinity = 0x7fffu >> __fraction_bits << __fraction_bits;
  if (!__builtin_isfinite(__x)) return (unsigned short)(__sign | __infinity | (__x != __x) << (__fraction_bits - 1));
  uint64_t __fields = __wp_narrow(__x, __fraction_bits, (int)(__infinity >> __fraction_bits) / 2, __mode);
  int __overflows = __mode == __WP_TO_NEAREST || __mode == (__sign ? __WP_DOWNWARD : __WP_UPWARD);
  return (unsigned short)(__sign | (__fields < __infinity ? __fields : __infinity - !__overflows));
}

// A bfloat16 is the top of a float, so the nearest one is quick to find.
static __WP_FOLDABLE unsigned short __wp_to_bfloat16(float __x) {
  uint32_t __bits = __WP_BIT_CAST(uint32_t, __x);
  return (unsigned short)((__x != __x ? __bits | 0x400000 : __bits + 0x7fff + (__bits >> 16 & 1)) >> 16);
}

// A double that rounds to any of those formats as the integer would: bits that it has no room for make it odd.
__WP_ANYWHERE double __wp_sticky(uint64_t __size, int __negative) {
  if (__size >> 53) __size = (__size | ((__size & 0x7ff) + 0x7ff)) & ~(uint64_t)0x7ff;
  return __negative ? -(double)__size : (double)__size;
}
#define __WP_SIZE_AND_SIGN(integer) ((integer) < 0 ? -(uint64_t)(integer) : (uint64_t)(integer)), (integer) < 0

// Converts a whole number as the GPU's instructions do: to the nearest value that the type has, and NaN to zero.
#define __WP_SATURATE(type, whole)                                                                          \
  __extension__({                                                                                           \
    const type __top = (type)(~0ull >> (64 - 8 * sizeof(type) + ((type)-1 < 0))), __bottom = (type)~__top;  \
    __typeof__(whole) __whole = (whole);                                                                    \
    (type)(__whole != __whole ? 0 : __whole <= __bottom ? __bottom : __whole >= (__typeof__(whole))__top ? __top : (type)__whole); \
  })
