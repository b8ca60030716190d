// bfloat16, with half's functions. <hip/hip_bfloat16.h> has HIP's older type. In C, use the compiler's __bf16.
#pragma once
#include <wavepool/narrow_macros.h>

struct __hip_bfloat16_raw { unsigned short x; };
struct alignas(4) __hip_bfloat162_raw { unsigned short x, y; };

__WP_FOLDABLE unsigned short __wp_encode(float __x, __hip_bfloat16_raw *) { return __wp_to_bfloat16(__x); }
__WP_FOLDABLE float __wp_decode(__hip_bfloat16_raw __a) { return __WP_BIT_CAST(float, (unsigned)__a.x << 16); }
__WP_ANYWHERE __hip_bfloat16_raw __wp_fused(__hip_bfloat16_raw __a, __hip_bfloat16_raw __b, __hip_bfloat16_raw __c) {
  return {__wp_encode(__builtin_fmaf(__wp_decode(__a), __wp_decode(__b), __wp_decode(__c)), &__a)};
}

#define __WP_H __hip_bfloat16
#define __WP_H2 __hip_bfloat162
#define __WP_RAW __hip_bfloat16_raw
#define __WP_RAW2 __hip_bfloat162_raw
#define __WP_NAME(before, after) before##bfloat16##after
#define __WP_FRACTION_BITS 7
#define __WP_IMPLICIT
#include <wavepool/narrow_float.h>

__WP_ANYWHERE __hip_bfloat162 __bfloat162bfloat162(__hip_bfloat16 __a) { return {__a, __a}; }

#define HIPRT_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define HIPRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define HIPRT_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define HIPRT_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define HIPRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define HIPRT_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define HIPRT_NAN_BF16 __ushort_as_bfloat16(0x7fff)
