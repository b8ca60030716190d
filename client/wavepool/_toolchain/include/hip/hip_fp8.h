// Floats of 8 bits: the Open Compute Project's two formats, and the two "fnuz" ones of gfx942, which have no infinity or
// negative zero, and one NaN. All four work on every target, and on the host.
#pragma once
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>

#define HIP_FP8_TYPE_OCP 1
#define HIP_FP8_TYPE_FNUZ 1

enum __hip_fp8_interpretation_t { __HIP_E4M3, __HIP_E5M2, __HIP_E4M3_FNUZ, __HIP_E5M2_FNUZ };
enum __hip_saturation_t { __HIP_NOSAT, __HIP_SATFINITE };
typedef unsigned char __hip_fp8_storage_t;
typedef unsigned short __hip_fp8x2_storage_t;
typedef unsigned __hip_fp8x4_storage_t;

struct __wp_fp8_format { int __fraction_bits, __bias; unsigned __largest; bool __fnuz; };

constexpr __wp_fp8_format __wp_format_of(__hip_fp8_interpretation_t __type) {
  return __type == __HIP_E4M3        ? __wp_fp8_format{3, 7, 0x7e, false}
         : __type == __HIP_E5M2      ? __wp_fp8_format{2, 15, 0x7b, false}
         : __type == __HIP_E4M3_FNUZ ? __wp_fp8_format{3, 8, 0x7f, true}
                                     : __wp_fp8_format{2, 16, 0x7f, true};
}

// Only finite numbers saturate. What lies past the largest is infinity where there is one, and otherwise NaN.
__WP_ANYWHERE __hip_fp8_storage_t __hip_cvt_double_to_fp8(double __x, __hip_saturation_t __saturation, __hip_fp8_interpretation_t __type) {
  __wp_fp8_format __format = __wp_format_of(__type);
  uint64_t __fields = __wp_narrow(__x, __format.__fraction_bits, __format.__bias, __WP_TO_NEAREST);
  if (__fields > __format.__largest) __fields = __format.__largest + !(__saturation == __HIP_SATFINITE && __builtin_isfinite(__x));
  if (__x != __x && !__format.__fnuz) __fields = 0x7f;
  return (__hip_fp8_storage_t)(__fields | (__builtin_signbit(__x) && (__fields || !__format.__fnuz) ? 0x80 : 0));
}

__WP_ANYWHERE float __wp_from_fp8(__hip_fp8_storage_t __bits, __hip_fp8_interpretation_t __type) {
  __wp_fp8_format __format = __wp_format_of(__type);
  unsigned __fields = __bits & 0x7fu;
  float __size = __wp_widen(__fields, __format.__fraction_bits, __format.__bias);
  if (__format.__fnuz ? __bits == 0x80 : __fields > __format.__largest) __size = __fields == 0x7c ? __builtin_inff() : __builtin_nanf("");
  return __bits >> 7 ? -__size : __size;
}

#define __WP_TO_FP8(one, One, widened, two, Two, Part)                                                                     \
  __WP_ANYWHERE __hip_fp8_storage_t __hip_cvt_##one##_to_fp8(One __x, __hip_saturation_t __saturation, __hip_fp8_interpretation_t __type) { \
    return __hip_cvt_double_to_fp8(widened, __saturation, __type);                                                         \
  }                                                                                                                        \
  __WP_TO_FP8X2(one, two, Two, Part)
#define __WP_TO_FP8X2(one, two, Two, Part)                                                                                 \
  __WP_ANYWHERE __hip_fp8x2_storage_t __hip_cvt_##two##_to_fp8x2(Two __x, __hip_saturation_t __saturation, __hip_fp8_interpretation_t __type) { \
    return (__hip_fp8x2_storage_t)(__hip_cvt_##one##_to_fp8(Part{__x.x}, __saturation, __type) |                           \
                                   __hip_cvt_##one##_to_fp8(Part{__x.y}, __saturation, __type) << 8);                      \
  }
__WP_TO_FP8X2(double, double2, double2, double)
__WP_TO_FP8(float, float, __x, float2, float2, float)
__WP_TO_FP8(halfraw, __half_raw, __wp_decode(__x), halfraw2, __half2_raw, __half_raw)
__WP_TO_FP8(bfloat16raw, __hip_bfloat16_raw, __wp_decode(__x), bfloat16raw2, __hip_bfloat162_raw, __hip_bfloat16_raw)

__WP_ANYWHERE __half_raw __hip_cvt_fp8_to_halfraw(__hip_fp8_storage_t __bits, __hip_fp8_interpretation_t __type) {
  return __half(__wp_from_fp8(__bits, __type));
}

__WP_ANYWHERE __half2_raw __hip_cvt_fp8x2_to_halfraw2(__hip_fp8x2_storage_t __bits, __hip_fp8_interpretation_t __type) {
  return {__hip_cvt_fp8_to_halfraw(__bits & 0xff, __type).x, __hip_cvt_fp8_to_halfraw(__bits >> 8, __type).x};
}

// What one, two or four of them have in common. Making one from a number saturates.
template <class __Storage, __hip_fp8_interpretation_t __type> struct __wp_fp8_lanes {
  __Storage __x;
  static constexpr __hip_saturation_t __default_saturation = __HIP_SATFINITE;
  static constexpr __hip_fp8_interpretation_t __default_interpret = __type;

  __host__ __device__ float __get(int __at) const { return __wp_from_fp8((__hip_fp8_storage_t)(__x >> 8 * __at), __type); }
  __host__ __device__ void __set(double __a, double __b = 0, double __c = 0, double __d = 0) {
    const double __values[] = {__a, __b, __c, __d};
    __x = 0;
    for (unsigned __at = 0; __at < sizeof __x; __at++)
      __x |= (__Storage)((unsigned)__hip_cvt_double_to_fp8(__values[__at], __HIP_SATFINITE, __type) << 8 * __at);
  }
};

template <__hip_fp8_interpretation_t __type> struct __wp_fp8 : __wp_fp8_lanes<__hip_fp8_storage_t, __type> {
  __wp_fp8() = default;
  __host__ __device__ __wp_fp8(double __x) { this->__set(__x); }
  __host__ __device__ __wp_fp8(__half __x) { this->__set((float)__x); }
  __host__ __device__ __wp_fp8(__hip_bfloat16 __x) { this->__set((float)__x); }
  template <class __T, class = __wp_only_if<__wp_is_number<__T>::__value && !__is_class(__T)>>
  __host__ __device__ __wp_fp8(__T __x) { this->__set((double)__x); }

  __host__ __device__ operator float() const { return this->__get(0); }
  __host__ __device__ explicit operator bool() const { return this->__get(0) != 0; }
  template <class __T, class = __wp_only_if<__wp_is_number<__T>::__value && (__T).5 == 0>>
  __host__ __device__ explicit operator __T() const { return __WP_SATURATE(__T, this->__get(0)); }
};

template <__hip_fp8_interpretation_t __type> struct __wp_fp8x2 : __wp_fp8_lanes<__hip_fp8x2_storage_t, __type> {
  __wp_fp8x2() = default;
  __host__ __device__ __wp_fp8x2(double2 __x) { this->__set(__x.x, __x.y); }
  __host__ __device__ __wp_fp8x2(float2 __x) { this->__set(__x.x, __x.y); }
  __host__ __device__ __wp_fp8x2(__half2 __x) : __wp_fp8x2(__half22float2(__x)) {}
  __host__ __device__ __wp_fp8x2(__hip_bfloat162 __x) : __wp_fp8x2(__bfloat1622float2(__x)) {}
  __host__ __device__ operator float2() const { return {this->__get(0), this->__get(1)}; }
  __host__ __device__ operator __half2() const { return __floats2half2_rn(this->__get(0), this->__get(1)); }
};

template <__hip_fp8_interpretation_t __type> struct __wp_fp8x4 : __wp_fp8_lanes<__hip_fp8x4_storage_t, __type> {
  __wp_fp8x4() = default;
  __host__ __device__ __wp_fp8x4(double4 __x) { this->__set(__x.x, __x.y, __x.z, __x.w); }
  __host__ __device__ __wp_fp8x4(float4 __x) { this->__set(__x.x, __x.y, __x.z, __x.w); }
  template <class __Two> __host__ __device__ __wp_fp8x4(__Two __low, __Two __high) {
    this->__set((float)__low.x, (float)__low.y, (float)__high.x, (float)__high.y);
  }
  __host__ __device__ operator float4() const { return {this->__get(0), this->__get(1), this->__get(2), this->__get(3)}; }
};

// Structs rather than aliases, so that kernels' symbols are as ROCm's headers make them. Half and bfloat16 take one as
// they take any other number.
#define __WP_FP8_TYPES(name, type)                                                                   \
  struct __hip_fp8_##name : __wp_fp8<type> { using __wp_fp8::__wp_fp8; };                            \
  struct __hip_fp8x2_##name : __wp_fp8x2<type> { using __wp_fp8x2::__wp_fp8x2; };                    \
  struct __hip_fp8x4_##name : __wp_fp8x4<type> { using __wp_fp8x4::__wp_fp8x4; };                    \
  template <> struct __wp_is_number<__hip_fp8_##name> { static constexpr bool __value = true; };     \
  __WP_ANYWHERE float __wp_toward_narrow(__hip_fp8_##name __x) { return __x; }
__WP_FP8_TYPES(e4m3, __HIP_E4M3) __WP_FP8_TYPES(e5m2, __HIP_E5M2)
__WP_FP8_TYPES(e4m3_fnuz, __HIP_E4M3_FNUZ) __WP_FP8_TYPES(e5m2_fnuz, __HIP_E5M2_FNUZ)
