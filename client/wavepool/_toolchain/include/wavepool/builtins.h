// HIP's coordinates, barriers, votes and clocks. They work in plain C and C++ too.
#pragma once
#include <wavepool/base.h>

// blockDim is the launch's even in a partial workgroup at the grid's edge, so that
// blockIdx * blockDim + threadIdx is always the global id. gridDim counts partial workgroups.
__WP_INLINE uint32_t __wp_packet_word(int __index) {
  return ((const __attribute__((address_space(4))) uint32_t *)__builtin_amdgcn_dispatch_ptr())[__index];
}
__WP_INLINE dim3 __wp_block_dim(void) {
  dim3 __size = {__wp_packet_word(1) & 0xffff, __wp_packet_word(1) >> 16, __wp_packet_word(2) & 0xffff};
  return __size;
}
__WP_INLINE dim3 __wp_grid_dim(void) {
  dim3 __block = __wp_block_dim();
  dim3 __size = {(__wp_packet_word(3) - 1) / __block.x + 1, (__wp_packet_word(4) - 1) / __block.y + 1,
                 (__wp_packet_word(5) - 1) / __block.z + 1};
  return __size;
}
__WP_INLINE dim3 __wp_thread_idx(void) {
  dim3 __id = {__builtin_amdgcn_workitem_id_x(), __builtin_amdgcn_workitem_id_y(), __builtin_amdgcn_workitem_id_z()};
  return __id;
}
__WP_INLINE dim3 __wp_block_idx(void) {
  dim3 __id = {__builtin_amdgcn_workgroup_id_x(), __builtin_amdgcn_workgroup_id_y(), __builtin_amdgcn_workgroup_id_z()};
  return __id;
}

#ifdef __HIP__
// Objects rather than macros, since programs also use these names for parameters and members.
#define __WP_COORDINATES(name, source)                                                       \
  struct __wp_##name {                                                                       \
    __declspec(property(get = __x)) uint32_t x;                                              \
    __declspec(property(get = __y)) uint32_t y;                                              \
    __declspec(property(get = __z)) uint32_t z;                                              \
    __WP_INLINE uint32_t __x() { return source().x; }                                        \
    __WP_INLINE uint32_t __y() { return source().y; }                                        \
    __WP_INLINE uint32_t __z() { return source().z; }                                        \
    __device__ __forceinline__ operator dim3() const { return source(); }                    \
  };                                                                                         \
  static constexpr __wp_##name name = {};
__WP_COORDINATES(threadIdx, __wp_thread_idx)
__WP_COORDINATES(blockIdx, __wp_block_idx)
__WP_COORDINATES(blockDim, __wp_block_dim)
__WP_COORDINATES(gridDim, __wp_grid_dim)
#else
#define threadIdx __wp_thread_idx()
#define blockIdx __wp_block_idx()
#define blockDim __wp_block_dim()
#define gridDim __wp_grid_dim()
#endif

#ifdef __cplusplus
static constexpr int warpSize = __WP_LANES;
#else
enum { warpSize = __WP_LANES };
#endif

__WP_INLINE void __syncthreads(void) { __wp_barrier(); }
__WP_INLINE void __threadfence_block(void) { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
__WP_INLINE void __threadfence(void) { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
__WP_INLINE void __threadfence_system(void) { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, ""); }

__WP_INLINE void __wp_sync_wave(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

__WP_INLINE unsigned __lane_id(void) { return __wp_lane(); }
__WP_INLINE unsigned long long __ballot(int __condition) { return __wp_ballot(__condition); }
__WP_INLINE unsigned long long __activemask(void) { return __wp_ballot(1); }
__WP_INLINE int __any(int __condition) { return __wp_ballot(__condition) != 0; }
__WP_INLINE int __all(int __condition) { return __wp_ballot(!__condition) == 0; }
__WP_INLINE unsigned long long __ballot64(int __condition) { return __wp_ballot(__condition); }
__WP_INLINE unsigned __mbcnt_lo(unsigned __mask, unsigned __base) { return __builtin_amdgcn_mbcnt_lo(__mask, __base); }
__WP_INLINE unsigned __mbcnt_hi(unsigned __mask, unsigned __base) { return __builtin_amdgcn_mbcnt_hi(__mask, __base); }
__WP_INLINE uint64_t __lanemask_eq(void) { return (uint64_t)1 << __wp_lane(); }
__WP_INLINE uint64_t __lanemask_lt(void) { return __lanemask_eq() - 1; }
__WP_INLINE uint64_t __lanemask_gt(void) { return ~(uint64_t)1 << __wp_lane() & ~(uint64_t)0 >> (64 - __WP_LANES); }

#ifndef __cplusplus  // C++ has these in masks.h, where the masks are checked.
#define __syncwarp(...) __wp_sync_wave()
__WP_INLINE unsigned long long __ballot_sync(uint64_t __mask, int __condition) { return __ballot(__condition) & __mask; }
__WP_INLINE int __any_sync(uint64_t __mask, int __condition) { return __ballot_sync(__mask, __condition) != 0; }
__WP_INLINE int __all_sync(uint64_t __mask, int __condition) { return __ballot_sync(__mask, !__condition) == 0; }
#endif

__WP_INLINE long long clock64(void) { return (long long)__builtin_readcyclecounter(); }
__WP_INLINE long long __clock64(void) { return clock64(); }
__WP_INLINE long long __clock(void) { return clock64(); }
#ifdef __WP_STEADY_CLOCK
__WP_INLINE long long wall_clock64(void) { return (long long)__builtin_readsteadycounter(); }
#else
__WP_INLINE long long wall_clock64(void) { return clock64(); }
#endif

// The number of this wave's compute unit, from the bits of the hardware's id register that name it and its engine.
__WP_INLINE unsigned __smid(void) {
#ifdef __WP_HW_ID1
  unsigned __id = __builtin_amdgcn_s_getreg(31 << 11 | __WP_HW_ID1);
  return (__id >> 18 & 7) << 5 | (__id >> 16 & 1) << 4 | (__id >> 10 & 15);
#else
  unsigned __id = __builtin_amdgcn_s_getreg(31 << 11 | 4);
  return (__id >> 13 & 7) << 4 | (__id >> 8 & 15);
#endif
}
