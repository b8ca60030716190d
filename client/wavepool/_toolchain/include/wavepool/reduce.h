// Reductions over the active lanes of a wave and over a workgroup. Every caller gets the result.
#pragma once
#include <wavepool/builtins.h>
#include <wavepool/shuffle.h>

// This workgroup's own size, which is smaller than blockDim at the edge of a grid that blockDim does not divide.
__WP_INLINE dim3 __wp_group_size(void) {
  dim3 __size = __wp_block_dim(), __id = __wp_block_idx();
  __size.x = __builtin_elementwise_min(__size.x, __wp_packet_word(3) - __id.x * __size.x);
  __size.y = __builtin_elementwise_min(__size.y, __wp_packet_word(4) - __id.y * __size.y);
  __size.z = __builtin_elementwise_min(__size.z, __wp_packet_word(5) - __id.z * __size.z);
  return __size;
}

__WP_INLINE uint32_t __wp_linear(dim3 __id, dim3 __size) { return (__id.z * __size.y + __id.y) * __size.x + __id.x; }
__WP_INLINE uint32_t __wp_thread_rank(void) { return __wp_linear(__wp_thread_idx(), __wp_group_size()); }
__WP_INLINE uint32_t __wp_block_rank(void) { return __wp_linear(__wp_block_idx(), __wp_grid_dim()); }

// This wave's number in its workgroup, and how many waves the workgroup has.
__WP_INLINE uint32_t wp_wave_id(void) { return __wp_thread_rank() / __WP_LANES; }
__WP_INLINE uint32_t wp_wave_count(void) {
  dim3 __size = __wp_group_size();
  return (__size.x * __size.y * __size.z + __WP_LANES - 1) / __WP_LANES;
}

// Neighbouring groups of lanes merge, doubling in size. Every active lane holds its group's total, so any one of
// them can speak for the group, and a group with none is skipped. `combine` gets the lower lanes' value first.
#define wp_wave_reduce(value, combine) __WP_REDUCE_LANES(__wp_ballot(1), value, combine)
#define __WP_REDUCE_LANES(lanes, value, combine)                                                        \
  __extension__({                                                                                       \
    __WP_AUTO __given = (value);                                                                        \
    __WP_TYPE_OF(__given) __total = __given;                                                       \
    uint64_t __active = (lanes);                                                                        \
    for (uint32_t __span = 1; __span < __WP_LANES; __span *= 2) {                                       \
      uint64_t __others = __active & (((uint64_t)1 << __span) - 1) << ((__wp_lane() ^ __span) & -__span); \
      __typeof__(__total) __theirs = __total;                                                           \
      __wp_bytes_from(&__theirs, sizeof __theirs, __others ? __builtin_ctzll(__others) : __wp_lane());  \
      if (__others) __total = __wp_lane() & __span ? combine(__theirs, __total) : combine(__total, __theirs); \
    }                                                                                                   \
    __total;                                                                                            \
  })

// Like a barrier, this must be reached by the whole workgroup.
#define wp_block_reduce(value, combine)                                                     \
  __extension__({                                                                           \
    __WP_AUTO __mine = wp_wave_reduce(value, combine);                                      \
    __shared__ uint32_t __parts[1024 / __WP_LANES][(sizeof __mine + 3) / 4];                \
    if (__wp_is_first()) __builtin_memcpy((void *)__parts[wp_wave_id()], &__mine, sizeof __mine); \
    __wp_barrier();                                                                         \
    for (uint32_t __wave = 0; __wave < wp_wave_count(); __wave++) {                         \
      __typeof__(__mine) __part = __mine;                                                   \
      __builtin_memcpy(&__part, (void *)__parts[__wave], sizeof __part);                    \
      __mine = __wave ? combine(__mine, __part) : __part;                                   \
    }                                                                                       \
    __wp_barrier();                                                                         \
    __mine;                                                                                 \
  })

#define __WP_SUM(a, b) ((a) + (b))
#define __WP_MIN(a, b) ((b) < (a) ? (b) : (a))
#define __WP_MAX(a, b) ((a) < (b) ? (b) : (a))
#define __WP_AND(a, b) ((a) & (b))
#define __WP_OR(a, b) ((a) | (b))
#define __WP_XOR(a, b) ((a) ^ (b))
#define wp_wave_sum(value) wp_wave_reduce(value, __WP_SUM)
#define wp_wave_min(value) wp_wave_reduce(value, __WP_MIN)
#define wp_wave_max(value) wp_wave_reduce(value, __WP_MAX)
#define wp_block_sum(value) wp_block_reduce(value, __WP_SUM)
#define wp_block_min(value) wp_block_reduce(value, __WP_MIN)
#define wp_block_max(value) wp_block_reduce(value, __WP_MAX)

__WP_FUNCTION int __syncthreads_count(int __condition) { return wp_block_sum((int)(__condition != 0)); }
__WP_FUNCTION int __syncthreads_or(int __condition) { return __syncthreads_count(__condition) != 0; }
__WP_FUNCTION int __syncthreads_and(int __condition) { return __syncthreads_count(!__condition) == 0; }
