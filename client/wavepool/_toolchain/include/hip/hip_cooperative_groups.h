// Cooperative groups: handles to the lanes of a wave, a workgroup, a grid, or the grids of several devices.
#pragma once
#include <hip/hip_runtime.h>

#ifdef __HIP__
#define __WP_METHOD __device__ __forceinline__
#define __WP_STATIC static __WP_METHOD

typedef __typeof__(__builtin_choose_expr(__WP_LANES == 32, 0u, 0ull)) lane_mask;

namespace cooperative_groups {
namespace internal {
enum group_type { cg_invalid, cg_multi_grid, cg_grid, cg_workgroup, cg_tiled_group, cg_coalesced_group };
}

class thread_group {
 public:
  __WP_METHOD unsigned size() const { return __size; }
  __WP_METHOD unsigned num_threads() const { return __size; }
  __WP_METHOD unsigned thread_rank() const { return __rank; }
  __WP_METHOD unsigned cg_type() const { return __kind; }

  __WP_METHOD bool is_valid() const {
    return __kind == internal::cg_multi_grid ? __ockl_multi_grid_is_valid() : __kind != internal::cg_grid || __ockl_grid_is_valid();
  }

  __WP_METHOD void sync() const {
    if (__kind == internal::cg_multi_grid) __wp_multi_grid_sync();
    else if (__kind == internal::cg_grid) __wp_grid_sync();
    else if (__kind == internal::cg_workgroup) __wp_barrier();
    else __wp_sync_wave();
  }

  // The caller's part, when the group is cut into runs of `__run` threads.
  __WP_METHOD thread_group __tile(unsigned __run) const {
    if (!__run || __run & (__run - 1) || __run > __WP_LANES || __kind < internal::cg_workgroup)
      __wp_abort("a tile is a part of a workgroup, and its size is a power of two no larger than a wave"), __builtin_trap();
    uint64_t __part = ~(uint64_t)0 >> (64 - __run) << (__wp_lane() & -__run);
    if (__kind == internal::cg_coalesced_group) __part = __lanes & __match_any(__rank / __run);
    return {__kind == internal::cg_coalesced_group ? __kind : internal::cg_tiled_group, (unsigned)__popcll(__part), __rank % __run,
            __part, __rank / __run, (__size + __run - 1) / __run};
  }

  internal::group_type __kind;
  unsigned __size, __rank;
  // Of a group within a wave: its lanes, which part of its parent it is, and how many parts that has.
  uint64_t __lanes;
  unsigned __meta_rank, __meta_size;
};

class multi_grid_group : public thread_group {
 public:
  __WP_METHOD multi_grid_group() : thread_group{internal::cg_multi_grid} {
    if (__wp_cooperation()) __size = __ockl_multi_grid_size(), __rank = __ockl_multi_grid_thread_rank();
  }
  __WP_STATIC unsigned num_grids() { return __ockl_multi_grid_num_grids(); }
  __WP_STATIC unsigned grid_rank() { return __ockl_multi_grid_grid_rank(); }
};

class grid_group : public thread_group {
 public:
  __WP_METHOD grid_group() : thread_group{internal::cg_grid, __wp_block_count() * __wp_block_size(), __wp_grid_rank()} {}
  __WP_STATIC void sync() { __wp_grid_sync(); }
  __WP_STATIC dim3 group_dim() { return gridDim; }
  __WP_STATIC dim3 dim_blocks() { return gridDim; }
  __WP_STATIC dim3 block_index() { return blockIdx; }
  __WP_STATIC unsigned num_blocks() { return __wp_block_count(); }
  __WP_STATIC unsigned block_rank() { return __wp_block_rank(); }
};

class thread_block : public thread_group {
 public:
  __WP_METHOD thread_block() : thread_group{internal::cg_workgroup, size(), thread_rank()} {}
  __WP_STATIC void sync() { __wp_barrier(); }
  __WP_STATIC unsigned size() { return __wp_block_size(); }
  __WP_STATIC unsigned thread_rank() { return __wp_thread_rank(); }
  __WP_STATIC dim3 group_index() { return blockIdx; }
  __WP_STATIC dim3 thread_index() { return threadIdx; }
  __WP_STATIC dim3 group_dim() { return blockDim; }
  __WP_STATIC dim3 dim_threads() { return blockDim; }
};

// Any lanes of one wave. Ranks, and the bits of the masks that it returns, count its own lanes.
class __wp_lane_group : public thread_group {
 public:
  __WP_METHOD explicit __wp_lane_group(const thread_group &__group) : thread_group(__group) {}
  __WP_STATIC void sync() { __wp_sync_wave(); }
  __WP_METHOD unsigned meta_group_rank() const { return __meta_rank; }
  __WP_METHOD unsigned meta_group_size() const { return __meta_size; }

  template <class __T> __WP_METHOD __T shfl(__T __value, int __from) const { return __read(__value, (unsigned)__from % __size); }
  template <class __T> __WP_METHOD __T shfl_up(__T __value, unsigned __by) const { return __read(__value, __by <= __rank ? __rank - __by : __rank); }
  template <class __T> __WP_METHOD __T shfl_down(__T __value, unsigned __by) const {
    return __read(__value, __by < __size - __rank ? __rank + __by : __rank);
  }
  template <class __T> __WP_METHOD __T shfl_xor(__T __value, unsigned __bits) const {
    return __read(__value, (__rank ^ __bits) < __size ? __rank ^ __bits : __rank);
  }

  __WP_METHOD unsigned long long ballot(int __condition) const { return __by_rank(__ballot(__condition)); }
  __WP_METHOD int any(int __condition) const { return (__ballot(__condition) & __lanes) != 0; }
  __WP_METHOD int all(int __condition) const { return !any(!__condition); }
  template <class __T> __WP_METHOD unsigned long long match_any(__T __value) const { return __by_rank(__match_any(__value)); }
  template <class __T> __WP_METHOD unsigned long long match_all(__T __value, int &__all_same) const {
    uint64_t __same = match_any(__value);
    return (__all_same = __same == ballot(1)) ? __same : 0;
  }

 private:
  template <class __T> __WP_METHOD __T __read(__T __value, unsigned __from) const {
    return __shfl(__value, __kind == internal::cg_tiled_group ? __wp_lane() - __rank + __from : __fns64(__lanes, 0, __from + 1));
  }

  __WP_METHOD uint64_t __by_rank(uint64_t __mask) const {
    if (__kind == internal::cg_tiled_group) return (__mask & __lanes) >> __builtin_ctzll(__lanes);
    uint64_t __packed = 0;
    for (uint64_t __left = __lanes, __bit = 1; __left; __left &= __left - 1, __bit *= 2)
      if (__mask & __left & -__left) __packed |= __bit;
    return __packed;
  }
};

class tiled_group : public __wp_lane_group {
 public:
  using __wp_lane_group::__wp_lane_group;
};

class coalesced_group : public __wp_lane_group {
 public:
  using __wp_lane_group::__wp_lane_group;
  __WP_METHOD explicit coalesced_group(uint64_t __members, unsigned __part = 0, unsigned __parts = 1)
      : __wp_lane_group({internal::cg_coalesced_group, __popcll(__members), __wp_rank(__members), __members, __part, __parts}) {}
};

template <unsigned __Size, class __Parent = void> class thread_block_tile : public tiled_group {
  static_assert(__Size && !(__Size & (__Size - 1)), "the size of a tile must be a power of two");
#ifdef __HIP_DEVICE_COMPILE__
  static_assert(__Size <= __WP_LANES, "a tile can be no larger than a wave");
#endif

 public:
  __WP_METHOD explicit thread_block_tile(const thread_group &__parent) : tiled_group(__parent.__tile(__Size)) {}
  template <class __Other> __WP_METHOD thread_block_tile(const thread_block_tile<__Size, __Other> &__same) : tiled_group(__same) {}
  static constexpr unsigned size() { return __Size; }
  static constexpr unsigned num_threads() { return __Size; }
};

__WP_METHOD multi_grid_group this_multi_grid() { return {}; }
__WP_METHOD grid_group this_grid() { return {}; }
__WP_METHOD thread_block this_thread_block() { return {}; }
__WP_METHOD coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned __Size, class __Parent> __WP_METHOD thread_block_tile<__Size, __Parent> tiled_partition(const __Parent &__parent) {
  return thread_block_tile<__Size, __Parent>((const thread_group &)__parent);
}
__WP_METHOD thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }
// With a size that is given at run time, the last tile counts only the threads that its parent has left.
__WP_METHOD thread_group tiled_partition(const thread_group &__parent, unsigned __size) {
  thread_group __part = __parent.__tile(__size);
  unsigned __left = __parent.size() - __part.__meta_rank * __size;
  if (__left < __part.__size) __part.__size = __left;
  return __part;
}
__WP_METHOD tiled_group tiled_partition(const tiled_group &__parent, unsigned __size) { return tiled_group(__parent.__tile(__size)); }
__WP_METHOD coalesced_group tiled_partition(const coalesced_group &__parent, unsigned __size) { return coalesced_group(__parent.__tile(__size)); }

__WP_METHOD coalesced_group binary_partition(const __wp_lane_group &__parent, bool __side) {
  uint64_t __chosen = __ballot(__side), __members = __parent.__lanes & __activemask();
  return coalesced_group(__members & (__side ? __chosen : ~__chosen), __side, 2);
}

template <class __Label> __WP_METHOD coalesced_group labeled_partition(const __wp_lane_group &__parent, __Label __label) {
  uint64_t __members = __parent.__lanes & __match_any(__label), __leaders = __parent.__lanes & __ballot(!__wp_rank(__members));
  return coalesced_group(__members, __popcll(__leaders & ((__members & -__members) - 1)), __popcll(__leaders));
}

template <class __Group> __WP_METHOD unsigned group_size(const __Group &__group) { return __group.size(); }
template <class __Group> __WP_METHOD unsigned thread_rank(const __Group &__group) { return __group.thread_rank(); }
template <class __Group> __WP_METHOD bool is_valid(const __Group &__group) { return __group.is_valid(); }
template <class __Group> __WP_METHOD void sync(const __Group &__group) { __group.sync(); }

#define __WP_COMBINER(name, combine) \
  template <class __T> struct name { __WP_METHOD __T operator()(__T __a, __T __b) const { return combine(__a, __b); } };
__WP_COMBINER(plus, __WP_SUM) __WP_COMBINER(less, __WP_MIN) __WP_COMBINER(greater, __WP_MAX)
__WP_COMBINER(bit_and, __WP_AND) __WP_COMBINER(bit_or, __WP_OR) __WP_COMBINER(bit_xor, __WP_XOR)

template <class __T, class __Combine> __WP_METHOD __T reduce(const __wp_lane_group &__group, __T __value, __Combine __combine) {
  return __WP_REDUCE_LANES(__group.__lanes & __activemask(), __value, __combine);
}
}  // namespace cooperative_groups
#endif
