// What every device header needs, in C, C++ and HIP alike.
#pragma once
#include <hip/hip_common.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __HIP__
#define __WP_DEVICE __attribute__((device))
#else
#define __WP_DEVICE
#endif

// The library lives in its headers, so a code object holds only what it uses and the compiler sees all of it.
// Being static also keeps clang from swapping a function for a built-in that the back end cannot lower.
#define __WP_FUNCTION static __WP_DEVICE __inline__
#define __WP_INLINE static __WP_DEVICE __inline__ __attribute__((always_inline))
#define __WP_OUTLINE static __WP_DEVICE __attribute__((noinline, unused))

// A __WP_VARIABLE is one of which a code object has a single copy. A __WP_LINKED function is found by its symbol.
#ifdef __cplusplus
#define __WP_LINKED __WP_DEVICE inline
#define __WP_VARIABLE __WP_DEVICE inline
#define __WP_BEGIN_C extern "C" {
#define __WP_END_C }
#define __WP_AUTO auto
#define __WP_TYPE_OF(value) __decay(__typeof__(value))
#else
#define __WP_LINKED __WP_FUNCTION
#define __WP_VARIABLE __attribute__((weak))
#define __WP_BEGIN_C
#define __WP_END_C
#define __WP_AUTO __auto_type
#define __WP_TYPE_OF(value) __typeof_unqual__(value)
#endif

// wavepool's compile steps define macros from the traits of the chip's family. For a chip that only the compiler knows
// there are none, and the headers use forms that suit every chip.

// Lanes per wave. Clang 22 has no macro for it, so the compile steps define the one that ROCm has.
#ifndef __AMDGCN_WAVEFRONT_SIZE
#if __has_builtin(__builtin_amdgcn_permlanex16)  // which came with waves of 32
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#endif
#define __WP_LANES __AMDGCN_WAVEFRONT_SIZE

#ifndef __WP_CODE_OBJECT_VERSION  // The compile steps define this too, if it is asked for.
#define __WP_CODE_OBJECT_VERSION 6
#endif

// The active lanes in which the condition holds.
__WP_INLINE uint64_t __wp_ballot(int __condition) {
#if __WP_LANES == 64
  return __builtin_amdgcn_ballot_w64(__condition != 0);
#else
  return __builtin_amdgcn_ballot_w32(__condition != 0);
#endif
}

// How many of the mask's bits lie below this lane.
__WP_INLINE uint32_t __wp_rank(uint64_t __mask) {
  uint32_t __low = __builtin_amdgcn_mbcnt_lo((uint32_t)__mask, 0);
  return __WP_LANES == 32 ? __low : __builtin_amdgcn_mbcnt_hi((uint32_t)(__mask >> 32), __low);
}

__WP_INLINE uint32_t __wp_lane(void) { return __wp_rank(~(uint64_t)0); }
__WP_INLINE uint32_t __wp_first(uint32_t __value) { return (uint32_t)__builtin_amdgcn_readfirstlane((int)__value); }
__WP_INLINE int __wp_is_first(void) { return __wp_lane() == (uint32_t)__builtin_ctzll(__wp_ballot(1)); }

__WP_INLINE void __wp_barrier(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__WP_FUNCTION size_t __wp_length(const char *__text, size_t __limit) {
  size_t __size = 0;
  while (__size < __limit && __text[__size]) __size++;
  return __size;
}
