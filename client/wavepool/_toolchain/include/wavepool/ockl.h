// The names of ROCm's kernel library, which other libraries call directly, and HIP's dot products.
#pragma once
#include <hip/hip_vector_types.h>
#include <wavepool/grid.h>
#include <wavepool/ocml.h>
#include <wavepool/reduce.h>

__WP_INLINE size_t __wp_along(dim3 __size, unsigned __axis, size_t __beyond) {
  return __axis == 0 ? __size.x : __axis == 1 ? __size.y : __axis == 2 ? __size.z : __beyond;
}

// The sum of the products of two words' fields, and of `__sum`.
template <class __T> __WP_INLINE __T __wp_dot(int __bits, __T __a, __T __b, __T __sum, bool __saturate) {
  int64_t __total = __sum;
#pragma unroll
  for (int __at = 0; __at < 32; __at += __bits)
    __total += (__T)((__T)((unsigned)__a << __at) >> (32 - __bits)) * ((__T)((unsigned)__b << __at) >> (32 - __bits));
  return __saturate ? __WP_SATURATE(__T, __total) : (__T)__total;
}

__WP_BEGIN_C

__WP_INLINE size_t __ockl_get_local_id(unsigned __axis) { return __wp_along(__wp_thread_idx(), __axis, 0); }
__WP_INLINE size_t __ockl_get_group_id(unsigned __axis) { return __wp_along(__wp_block_idx(), __axis, 0); }
__WP_INLINE size_t __ockl_get_local_size(unsigned __axis) { return __wp_along(__wp_group_size(), __axis, 1); }
__WP_INLINE size_t __ockl_get_num_groups(unsigned __axis) { return __wp_along(__wp_grid_dim(), __axis, 1); }
__WP_INLINE size_t __ockl_get_global_size(unsigned __axis) { return __axis < 3 ? __wp_packet_word(3 + __axis) : 1; }
__WP_INLINE size_t __ockl_get_local_linear_id() { return __wp_thread_rank(); }
__WP_INLINE size_t __ockl_get_global_id(unsigned __axis) {
  return __ockl_get_group_id(__axis) * __wp_along(__wp_block_dim(), __axis, 1) + __ockl_get_local_id(__axis);
}

__WP_INLINE unsigned __ockl_lane_u32() { return __wp_lane(); }
__WP_INLINE unsigned __ockl_activelane_u32() { return __wp_rank(__wp_ballot(1)); }
__WP_INLINE bool __ockl_wfany_i32(int __condition) { return __any(__condition); }
__WP_INLINE bool __ockl_wfall_i32(int __condition) { return __all(__condition); }
__WP_INLINE bool __ockl_wfsame_i32(int __condition) { return __all(__condition) || !__any(__condition); }
__WP_INLINE uint64_t __ockl_cyclectr_u64() { return clock64(); }
__WP_INLINE uint64_t __ockl_steadyctr_u64() { return wall_clock64(); }

#define __WP_OCKL_REDUCTIONS(name, combine, T, letters)                                                \
  __WP_FUNCTION T __ockl_wfred_##name##_##letters(T __x) { return wp_wave_reduce(__x, combine); }      \
  __WP_FUNCTION T __ockl_wgred_##name##_##letters(T __x) { return wp_block_reduce(__x, combine); }
#define __WP_OCKL_NUMBERS(T, letters)                                                                  \
  __WP_OCKL_REDUCTIONS(add, __WP_SUM, T, letters) __WP_OCKL_REDUCTIONS(min, __WP_MIN, T, letters)      \
  __WP_OCKL_REDUCTIONS(max, __WP_MAX, T, letters)
#define __WP_OCKL_INTEGERS(T, letters)                                                                 \
  __WP_OCKL_NUMBERS(T, letters) __WP_OCKL_REDUCTIONS(and, __WP_AND, T, letters)                        \
  __WP_OCKL_REDUCTIONS(or, __WP_OR, T, letters) __WP_OCKL_REDUCTIONS(xor, __WP_XOR, T, letters)
__WP_OCKL_INTEGERS(int, i32) __WP_OCKL_INTEGERS(unsigned, u32) __WP_OCKL_INTEGERS(long, i64) __WP_OCKL_INTEGERS(unsigned long, u64)
__WP_OCKL_NUMBERS(float, f32) __WP_OCKL_NUMBERS(double, f64)

#define __WP_OCKL_BITS(bits)                                                                                        \
  __WP_INLINE uint##bits##_t __ockl_clz_u##bits(uint##bits##_t __x) { return __clzll(__x) - (64 - bits); }          \
  __WP_INLINE uint##bits##_t __ockl_ctz_u##bits(uint##bits##_t __x) { return __x ? __builtin_ctzll(__x) : bits; }   \
  __WP_INLINE uint##bits##_t __ockl_popcount_u##bits(uint##bits##_t __x) { return __popcll(__x); }
__WP_OCKL_BITS(8) __WP_OCKL_BITS(16) __WP_OCKL_BITS(32) __WP_OCKL_BITS(64)
__WP_INLINE int __ockl_mul24_i32(int __x, int __y) { return __mul24(__x, __y); }
__WP_INLINE unsigned __ockl_mul24_u32(unsigned __x, unsigned __y) { return __umul24(__x, __y); }
__WP_INLINE int __ockl_mul_hi_i32(int __x, int __y) { return __mulhi(__x, __y); }
__WP_INLINE unsigned __ockl_mul_hi_u32(unsigned __x, unsigned __y) { return __umulhi(__x, __y); }
__WP_INLINE unsigned __ockl_sadd_u32(unsigned __x, unsigned __y, unsigned __z) { return __usad(__x, __y, __z); }

#define __WP_OCKL_DOT(name, T, Operand, bits)                                         \
  __WP_INLINE T __ockl_##name(Operand __a, Operand __b, T __sum, bool __saturate) {   \
    return __wp_dot<T>(bits, __builtin_bit_cast(T, __a), __builtin_bit_cast(T, __b), __sum, __saturate); \
  }
__WP_OCKL_DOT(sdot2, int, short2::Native_vec_, 16) __WP_OCKL_DOT(udot2, unsigned, ushort2::Native_vec_, 16)
__WP_OCKL_DOT(sdot4, int, char4::Native_vec_, 8) __WP_OCKL_DOT(udot4, unsigned, uchar4::Native_vec_, 8)
__WP_OCKL_DOT(sdot8, int, int, 4) __WP_OCKL_DOT(udot8, unsigned, unsigned, 4)
__WP_INLINE float __ockl_fdot2(__wp_half2 __a, __wp_half2 __b, float __sum, bool __saturate) {
  __sum = fmaf(__a.y, __b.y, fmaf(__a.x, __b.x, __sum));
  return __saturate ? __saturatef(__sum) : __sum;
}

__WP_INLINE int __ockl_grid_is_valid() { return __wp_cooperation() != nullptr; }
__WP_INLINE void __ockl_grid_sync() { __wp_grid_sync(); }
__WP_INLINE int __ockl_multi_grid_is_valid() { return __wp_cooperation() && __wp_cooperation()->__all_grids; }
__WP_INLINE unsigned __ockl_multi_grid_num_grids() { return __wp_cooperation()->__grids; }
__WP_INLINE unsigned __ockl_multi_grid_grid_rank() { return __wp_cooperation()->__grid; }
__WP_INLINE unsigned __ockl_multi_grid_size() { return __wp_cooperation()->__threads; }
__WP_INLINE unsigned __ockl_multi_grid_thread_rank() { return __wp_cooperation()->__threads_before + __wp_grid_rank(); }
__WP_INLINE void __ockl_multi_grid_sync() { __wp_multi_grid_sync(); }

__WP_END_C

#define __WP_MIXED_DOT(Vector, T, name, part) \
  __WP_INLINE T amd_mixed_dot(Vector __a, Vector __b, T __sum, bool __saturate) { return __ockl_##name(__a part, __b part, __sum, __saturate); }
__WP_MIXED_DOT(short2, int, sdot2, .data) __WP_MIXED_DOT(ushort2, unsigned, udot2, .data)
__WP_MIXED_DOT(char4, int, sdot4, .data) __WP_MIXED_DOT(uchar4, unsigned, udot4, .data)
__WP_MIXED_DOT(int, int, sdot8, ) __WP_MIXED_DOT(unsigned, unsigned, udot8, )
