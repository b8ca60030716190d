// Barriers across the workgroups of a cooperative launch, and across the devices of one.
#pragma once
#include <wavepool/reduce.h>
#include <wavepool/rpc.h>

// The low half of the state counts arrivals, and the high half how often the barrier has opened.
struct __wp_counting_barrier { uint32_t __state, __unused_word; };

// What a HIP runtime passes to a cooperative launch, in ROCm's layout.
struct __wp_cooperative_launch {
  __wp_counting_barrier *__all_grids;
  uint32_t __grid, __grids;
  uint64_t __threads_before, __threads;
  __wp_counting_barrier __this_grid;
  uint32_t __workgroups;
};

// Null after any other launch. It is the hidden argument that code objects call hidden_multigrid_sync_arg.
__WP_INLINE __wp_cooperative_launch *__wp_cooperation() {
  typedef const __attribute__((address_space(4))) uint64_t *__Words;
  return (__wp_cooperative_launch *)((__Words)__builtin_amdgcn_implicitarg_ptr())[__WP_CODE_OBJECT_VERSION < 5 ? 6 : 11];
}

__WP_INLINE uint32_t __wp_block_count() { return __wp_grid_dim().x * __wp_grid_dim().y * __wp_grid_dim().z; }
__WP_INLINE uint32_t __wp_block_size() { return __wp_block_dim().x * __wp_block_dim().y * __wp_block_dim().z; }
__WP_INLINE uint32_t __wp_grid_rank() { return __wp_block_rank() * __wp_block_size() + __wp_thread_rank(); }

// One work-item of each party calls this. The last to arrive clears the count and opens the barrier in one step.
template <int __scope> __WP_INLINE void __wp_arrive_and_wait(__wp_counting_barrier *__barrier, uint32_t __parties) {
  uint32_t *__state = &__barrier->__state, __found = __scoped_atomic_fetch_add(__state, 1, __ATOMIC_ACQ_REL, __scope);
  if ((__found & 0xffff) == __parties - 1) __scoped_atomic_fetch_add(__state, 0x10000 - __parties, __ATOMIC_ACQ_REL, __scope);
  while (__scoped_atomic_load_n(__state, __ATOMIC_ACQUIRE, __scope) >> 16 == __found >> 16) __builtin_amdgcn_s_sleep(1);
}

__WP_VARIABLE __wp_counting_barrier __wp_module_barrier;

__WP_FUNCTION void __wp_grid_sync() {
  __wp_cooperative_launch *__launch = __wp_cooperation();
#ifdef __WP_HOSTED
  if (!__launch) __wp_abort("a grid can synchronise only after hipLaunchCooperativeKernel"), __builtin_trap();
  __wp_counting_barrier *__barrier = &__launch->__this_grid;
#else  // A launch from Python passes nothing, so such launches of one module must not overlap.
  __wp_counting_barrier *__barrier = __launch ? &__launch->__this_grid : &__wp_module_barrier;
#endif
  __threadfence(), __wp_barrier();
  if (!__wp_thread_rank()) __wp_arrive_and_wait<__MEMORY_SCOPE_DEVICE>(__barrier, __wp_block_count());
  __wp_barrier(), __threadfence();
}

__WP_FUNCTION void __wp_multi_grid_sync() {
  __wp_cooperative_launch *__launch = __wp_cooperation();
  if (!__launch || !__launch->__all_grids)
    __wp_abort("grids can synchronise only after hipLaunchCooperativeKernelMultiDevice"), __builtin_trap();
  __threadfence_system(), __wp_grid_sync();
  if (!__wp_grid_rank()) __wp_arrive_and_wait<__MEMORY_SCOPE_SYSTEM>(__launch->__all_grids, __launch->__grids);
  __wp_grid_sync(), __threadfence_system();
}
