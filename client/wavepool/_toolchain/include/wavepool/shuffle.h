// Moving values of any type between the lanes of a wave. An inactive lane reads as zero.
#pragma once
#include <wavepool/base.h>

__WP_INLINE uint32_t __wp_word_from(uint32_t __word, uint32_t __lane) {
#if !defined(__WP_PERMUTE_REACH) || !__WP_PERMUTE_REACH
  uint32_t __result = 0;
#define __WP_OUT_OF_REACH 1
#else
  uint32_t __result = (uint32_t)__builtin_amdgcn_ds_bpermute((int)(__lane * 4), (int)__word);
#if __WP_PERMUTE_REACH < __WP_LANES
#define __WP_OUT_OF_REACH ((__lane ^ __wp_lane()) & __WP_PERMUTE_REACH)
#endif
#endif
#ifdef __WP_OUT_OF_REACH
  // Some chips permute only within each half of a wave64, and some not at all. Other lanes are read one by one.
  uint64_t __active = __wp_ballot(1);
  int __far = __WP_OUT_OF_REACH;
  if (__far) __result = 0;
  for (uint64_t __waiting = __wp_ballot(__far); __waiting;) {
    uint32_t __source = (uint32_t)__builtin_amdgcn_readlane((int)__lane, __builtin_ctzll(__waiting));
    uint32_t __value = (uint32_t)__builtin_amdgcn_readlane((int)__word, (int)__source);
    // A product, where a select would tell the `divergence` checker that an inactive lane's value is discarded.
    uint32_t __is_active = (uint32_t)(__active >> __source) & 1;
    __asm__("" : "+v"(__is_active));
    __value *= __is_active;
    if (__lane == __source) __result = __value;
    __waiting &= ~__wp_ballot(__lane == __source);
  }
#endif
  return __result;
}

__WP_INLINE void __wp_bytes_from(void *__value, size_t __size, uint32_t __lane) {
  for (size_t __at = 0; __at < __size; __at += 4) {
    size_t __piece = __size - __at < 4 ? __size - __at : 4;
    uint32_t __word = 0;
    __builtin_memcpy(&__word, (char *)__value + __at, __piece);
    __word = __wp_word_from(__word, __lane);
    __builtin_memcpy((char *)__value + __at, &__word, __piece);
  }
}

// Which lane each kind of shuffle reads, when the wave is cut into groups of `__width`.
__WP_INLINE uint32_t __wp_lane_at(uint32_t __index, uint32_t __width) {
  return (__wp_lane() & ~(__width - 1)) | (__index & (__width - 1));
}
__WP_INLINE uint32_t __wp_lane_up(uint32_t __delta, uint32_t __width) {
  return __wp_lane() - (__delta <= (__wp_lane() & (__width - 1)) ? __delta : 0);
}
__WP_INLINE uint32_t __wp_lane_down(uint32_t __delta, uint32_t __width) {
  return __wp_lane() + (__delta < __width - (__wp_lane() & (__width - 1)) ? __delta : 0);
}
__WP_INLINE uint32_t __wp_lane_xor(uint32_t __bits, uint32_t __width) {
  return (__wp_lane() ^ __bits) <= (__wp_lane() | (__width - 1)) ? __wp_lane() ^ __bits : __wp_lane();
}

#ifdef __cplusplus
#define __WP_SHUFFLE(name, lane)                                                                               \
  template <class __T> __WP_INLINE __T name(__T __value, int __which, int __width = __WP_LANES) {              \
    __wp_bytes_from(&__value, sizeof __value, lane(__which, __width) % __WP_LANES);                            \
    return __value;                                                                                            \
  }
__WP_SHUFFLE(__shfl, __wp_lane_at)
__WP_SHUFFLE(__shfl_up, __wp_lane_up)
__WP_SHUFFLE(__shfl_down, __wp_lane_down)
__WP_SHUFFLE(__shfl_xor, __wp_lane_xor)

// The instructions behind them, under ROCm's names. Their index is a lane's number times 4.
#if !defined(__HIP_DEVICE_COMPILE__) || !defined(__WP_PERMUTE_REACH) || __WP_PERMUTE_REACH
#define __WP_PERMUTE(name)                                                                                         \
  __WP_INLINE int __hip_##name(int __index, int __value) { return __builtin_amdgcn_##name(__index, __value); }     \
  __WP_INLINE float __hip_##name##f(int __index, float __value) {                                                  \
    return __builtin_bit_cast(float, __hip_##name(__index, __builtin_bit_cast(int, __value)));                     \
  }
__WP_PERMUTE(ds_bpermute) __WP_PERMUTE(ds_permute)
#endif
#define __hip_ds_swizzle(value, pattern) __builtin_amdgcn_ds_swizzle(value, pattern)
#define __hip_ds_swizzlef(value, pattern) __int_as_float(__hip_ds_swizzle(__float_as_int(value), pattern))
#define __hip_move_dpp(value, control, rows, banks, bound) __builtin_amdgcn_mov_dpp((int)(value), control, rows, banks, bound)
#else
#define __WP_SHUFFLE(lane, value, which, width, ...)                               \
  __extension__({                                                                  \
    __WP_TYPE_OF(value) __moved = (value);                                    \
    __wp_bytes_from(&__moved, sizeof __moved, lane(which, width) % __WP_LANES);    \
    __moved;                                                                       \
  })
#define __shfl(...) __WP_SHUFFLE(__wp_lane_at, __VA_ARGS__, __WP_LANES, )
#define __shfl_up(...) __WP_SHUFFLE(__wp_lane_up, __VA_ARGS__, __WP_LANES, )
#define __shfl_down(...) __WP_SHUFFLE(__wp_lane_down, __VA_ARGS__, __WP_LANES, )
#define __shfl_xor(...) __WP_SHUFFLE(__wp_lane_xor, __VA_ARGS__, __WP_LANES, )
#endif
