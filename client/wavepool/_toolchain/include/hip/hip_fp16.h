// IEEE half precision. In C, use the compiler's _Float16.
#pragma once
#include <wavepool/narrow_macros.h>

#ifdef __clang__
typedef _Float16 _Float16_2 __attribute__((ext_vector_type(2)));
#define __WP_VECTOR2 _Float16_2
#endif

struct __half_raw {
  union {
    unsigned short x;
#ifdef __clang__
    _Float16 data;
#endif
  };
};
struct alignas(4) __half2_raw { unsigned short x, y; };

#if __WP_ON_DEVICE
__WP_FOLDABLE unsigned short __wp_encode(float __x, __half_raw *) { return __builtin_bit_cast(unsigned short, (_Float16)__x); }
__WP_FOLDABLE float __wp_decode(__half_raw __a) { return __builtin_bit_cast(_Float16, __a.x); }
__WP_ANYWHERE __half_raw __wp_fused(__half_raw __a, __half_raw __b, __half_raw __c) {
  return __builtin_bit_cast(__half_raw, __builtin_elementwise_fma(__a.data, __b.data, __c.data));
}
#else  // The host's support library may lack _Float16.
__WP_FOLDABLE unsigned short __wp_encode(float __x, __half_raw *) { return __wp_to_16_bits(__x, 10, __WP_TO_NEAREST); }
__WP_FOLDABLE float __wp_decode(__half_raw __a) {
  unsigned __fields = __a.x & 0x7fffu;
  float __size = __fields < 0x7c00 ? __wp_widen(__fields, 10, 15) : __fields == 0x7c00 ? __builtin_inff() : __builtin_nanf("");
  return __a.x >> 15 ? -__size : __size;
}
__WP_ANYWHERE __half_raw __wp_fused(__half_raw __a, __half_raw __b, __half_raw __c) {
  return {__wp_to_16_bits((double)__wp_decode(__a) * __wp_decode(__b) + __wp_decode(__c), 10, __WP_TO_NEAREST)};
}
#endif

#define __WP_H __half
#define __WP_H2 __half2
#define __WP_RAW __half_raw
#define __WP_RAW2 __half2_raw
#define __WP_NAME(before, after) before##half##after
#define __WP_FRACTION_BITS 10
#ifdef __HIP_NO_HALF_CONVERSIONS__
#define __WP_IMPLICIT explicit
#else
#define __WP_IMPLICIT
#endif
#ifdef __HIP_NO_HALF_OPERATORS__
#define __WP_NO_OPERATORS
#endif
#include <wavepool/narrow_float.h>

typedef __half half;
typedef __half2 half2;

__WP_ANYWHERE __half2 __half2half2(__half __a) { return {__a, __a}; }

#ifdef __HIP__
__WP_INLINE float amd_mixed_dot(__half2 __a, __half2 __b, float __sum, bool __saturate) {
  return __ockl_fdot2(__a, __b, __sum, __saturate);
}
#endif

#define HIPRT_ZERO_FP16 __ushort_as_half(0x0000)
#define HIPRT_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define HIPRT_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define HIPRT_ONE_FP16 __ushort_as_half(0x3c00)
#define HIPRT_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define HIPRT_INF_FP16 __ushort_as_half(0x7c00)
#define HIPRT_NAN_FP16 __ushort_as_half(0x7fff)
