// HIP's older bfloat16, which ROCm's libraries use. <hip/hip_bf16.h> has the one with half's functions.
#pragma once
#include <wavepool/rounding.h>

#ifndef __cplusplus
typedef struct { uint16_t data; } hip_bfloat16;
#else
#if __WP_HAS_DEVICE_CODE
#include <hip/hip_runtime.h>
#endif

struct hip_bfloat16 {
  uint16_t data;
  enum truncate_t { truncate };

  hip_bfloat16() = default;
  __WP_FOLDABLE explicit hip_bfloat16(float __x) : data(__wp_to_bfloat16(__x)) {}
  // A NaN stays one, though all its set bits be cut off.
  __WP_FOLDABLE explicit hip_bfloat16(float __x, truncate_t) : data((uint16_t)(__WP_BIT_CAST(uint32_t, __x) >> 16 | (__x != __x) << 6)) {}
  __WP_FOLDABLE hip_bfloat16 &operator=(const float &__x) { return *this = hip_bfloat16(__x); }
  __WP_FOLDABLE operator float() const { return __WP_BIT_CAST(float, (uint32_t)data << 16); }
  static __WP_FOLDABLE hip_bfloat16 round_to_bfloat16(float __x) { return hip_bfloat16(__x); }
  static __WP_FOLDABLE hip_bfloat16 round_to_bfloat16(float __x, truncate_t) { return hip_bfloat16(__x, truncate); }
};

// Comparisons are float's, by conversion.
#define __WP_BFLOAT16_OPERATOR(sign)                                                                                      \
  __WP_FOLDABLE hip_bfloat16 operator sign(hip_bfloat16 __a, hip_bfloat16 __b) { return hip_bfloat16((float)__a sign (float)__b); } \
  __WP_FOLDABLE hip_bfloat16 &operator sign##=(hip_bfloat16 &__a, hip_bfloat16 __b) { return __a = __a sign __b; }
__WP_BFLOAT16_OPERATOR(+) __WP_BFLOAT16_OPERATOR(-) __WP_BFLOAT16_OPERATOR(*) __WP_BFLOAT16_OPERATOR(/)

#define __WP_BFLOAT16_STEP(sign, step)                                                       \
  __WP_FOLDABLE hip_bfloat16 &operator sign(hip_bfloat16 &__a) { return __a = __a + step; }  \
  __WP_FOLDABLE hip_bfloat16 operator sign(hip_bfloat16 &__a, int) { hip_bfloat16 __before = __a; return sign __a, __before; }
__WP_BFLOAT16_STEP(++, 1.f) __WP_BFLOAT16_STEP(--, -1.f)

__WP_FOLDABLE hip_bfloat16 operator+(hip_bfloat16 __a) { return __a; }
__WP_FOLDABLE hip_bfloat16 operator-(hip_bfloat16 __a) { return __a.data ^= 0x8000, __a; }

namespace std {
constexpr bool isinf(hip_bfloat16 __a) { return (__a.data & 0x7fff) == 0x7f80; }
constexpr bool isnan(hip_bfloat16 __a) { return (__a.data & 0x7fff) > 0x7f80; }
constexpr bool iszero(hip_bfloat16 __a) { return (__a.data & 0x7fff) == 0; }
}
#endif
