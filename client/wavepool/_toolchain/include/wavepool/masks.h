// The warp functions that take a mask of lanes, with ROCm's rules: a mask has 64 bits, of which wave32 ignores the upper
// half; it names the caller; and all the lanes that it names make the same call with it. NDEBUG turns the check off.
#pragma once
#include <wavepool/reduce.h>
#include <wavepool/rpc.h>

// The active lanes in which a value has the same bits as in this one.
template <class __T> __WP_INLINE unsigned long long __match_any(__T __value) {
  uint32_t __words[(sizeof __value + 3) / 4] = {};
  __builtin_memcpy(__words, &__value, sizeof __value);
  uint64_t __mine = 0;
  for (uint64_t __left = __wp_ballot(1), __same; __left; __left &= ~__same) {
    bool __equal = true;
    for (uint32_t __word : __words) __equal &= __word == (uint32_t)__builtin_amdgcn_readlane((int)__word, __builtin_ctzll(__left));
    __same = __wp_ballot(__equal);
    if (__equal) __mine = __same;
  }
  return __mine;
}

template <class __T> __WP_INLINE unsigned long long __match_all(__T __value, int *__all_same) {
  return (*__all_same = __match_any(__value) == __wp_ballot(1)) ? __wp_ballot(1) : 0;
}

#define __WP_WHOLE_WAVE (~(uint64_t)0 >> (64 - __WP_LANES))
#define __WP_NARROW_MASK "a mask of lanes must be a 64-bit integer: 0xffffffff leaves out half of a wave64"

template <class __Mask> __WP_INLINE uint64_t __wp_lanes(__Mask __given) {
#ifdef __WP_HOSTED
  static_assert(sizeof __given == 8, __WP_NARROW_MASK);
#else  // Device code on its own may have CUDA's masks, with a warning and no check.
  if (sizeof __given != 8) return (uint64_t)__given;
#endif
  uint64_t __mask = (uint64_t)__given & __WP_WHOLE_WAVE;
#ifndef NDEBUG
  if (__builtin_expect(__any(__mask != __wp_ballot(1)), 0) && __match_any(__mask) != __mask)
    __wp_abort("the lanes that the mask of a warp function names must be those that call it with that mask"), __builtin_trap();
#endif
  return __mask;
}

#define __WP_WITH_MASK(...) template <class __Mask, ##__VA_ARGS__> __WP_INLINE
#define __WP_WARN_IF_NARROW __attribute__((diagnose_if(sizeof(__Mask) != 8, __WP_NARROW_MASK, "warning")))

__WP_WITH_MASK() unsigned long long __ballot_sync(__Mask __mask, int __condition) __WP_WARN_IF_NARROW {
  return __wp_lanes(__mask) & __ballot(__condition);
}
__WP_WITH_MASK() int __any_sync(__Mask __mask, int __condition) __WP_WARN_IF_NARROW { return __ballot_sync(__mask, __condition) != 0; }
__WP_WITH_MASK() int __all_sync(__Mask __mask, int __condition) __WP_WARN_IF_NARROW { return __ballot_sync(__mask, !__condition) == 0; }

__WP_WITH_MASK(class __T) unsigned long long __match_any_sync(__Mask __mask, __T __value) __WP_WARN_IF_NARROW {
  return __wp_lanes(__mask) & __match_any(__value);
}
__WP_WITH_MASK(class __T) unsigned long long __match_all_sync(__Mask __mask, __T __value, int *__all_same) __WP_WARN_IF_NARROW {
  uint64_t __lanes = __wp_lanes(__mask) & __wp_ballot(1);
  return (*__all_same = (__match_any(__value) & __lanes) == __lanes) ? __lanes : 0;
}

#define __WP_MASKED_SHUFFLE(name)                                                                                        \
  __WP_WITH_MASK(class __T) __T name##_sync(__Mask __mask, __T __value, int __which, int __width = __WP_LANES) __WP_WARN_IF_NARROW { \
    return __wp_lanes(__mask), name(__value, __which, __width);                                                          \
  }
__WP_MASKED_SHUFFLE(__shfl) __WP_MASKED_SHUFFLE(__shfl_up) __WP_MASKED_SHUFFLE(__shfl_down) __WP_MASKED_SHUFFLE(__shfl_xor)

#define __WP_MASKED_REDUCTION(name, combine)                                                             \
  __WP_WITH_MASK(class __T) __T __reduce_##name##_sync(__Mask __mask, __T __value) __WP_WARN_IF_NARROW { \
    return __WP_REDUCE_LANES(__wp_lanes(__mask) & __wp_ballot(1), __value, combine);                     \
  }
__WP_MASKED_REDUCTION(add, __WP_SUM) __WP_MASKED_REDUCTION(min, __WP_MIN) __WP_MASKED_REDUCTION(max, __WP_MAX)
__WP_MASKED_REDUCTION(and, __WP_AND) __WP_MASKED_REDUCTION(or, __WP_OR) __WP_MASKED_REDUCTION(xor, __WP_XOR)

// Lanes run in lockstep, so this only orders their accesses.
template <class __Mask = uint64_t> __WP_INLINE void __syncwarp(__Mask = 0) { __wp_sync_wave(); }
