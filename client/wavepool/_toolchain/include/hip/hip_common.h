// HIP's qualifiers, dim3 and feature macros, for any compiler. To a host compiler the qualifiers mean nothing.
#pragma once
#include <stdint.h>

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif

#if defined(__HIP__)
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#ifdef __WP_HOSTED
#define __managed__ __attribute__((managed))
#else
#define __managed__ __attribute__((device))
#endif
#elif defined(__AMDGCN__)  // C or C++ that is all for the device
#define __host__
#define __device__
#define __global__ __attribute__((amdgpu_kernel, visibility("protected")))
#define __shared__ static __attribute__((address_space(3), loader_uninitialized))
#define __noinline__ __attribute__((noinline))
#else
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#endif

#define __forceinline__ __inline__ __attribute__((always_inline))
#ifndef __align__
#define __align__(bytes) __attribute__((aligned(bytes)))
#endif

#if defined(__HIP__) || defined(__AMDGCN__)
#define __WP_HAS_DEVICE_CODE 1
#define __HIP_CLANG_ONLY__ 1
#define __WP_BOUNDS(threads, waves, ...) \
  __attribute__((amdgpu_flat_work_group_size(1, threads), amdgpu_waves_per_eu(waves)))
#define __launch_bounds__(...) __WP_BOUNDS(__VA_ARGS__, 1, )
#else
#define __WP_HAS_DEVICE_CODE 0
#define __HIP_CLANG_ONLY__ 0
#define __launch_bounds__(...)
#endif

// Whether this pass makes code for the GPU. In HIP the host's pass sees the GPU's macros too.
#if defined(__HIP_DEVICE_COMPILE__) || (defined(__AMDGCN__) && !defined(__HIP__))
#define __WP_ON_DEVICE 1
#else
#define __WP_ON_DEVICE 0
#endif

#define HIP_PUBLIC_API __attribute__((visibility("default")))

#define __HIP_ARCH_HAS_GLOBAL_INT32_ATOMICS__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_GLOBAL_FLOAT_ATOMIC_EXCH__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_SHARED_INT32_ATOMICS__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_SHARED_FLOAT_ATOMIC_EXCH__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_FLOAT_ATOMIC_ADD__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_GLOBAL_INT64_ATOMICS__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_SHARED_INT64_ATOMICS__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_DOUBLES__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_WARP_VOTE__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_WARP_BALLOT__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_WARP_SHUFFLE__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_THREAD_FENCE_SYSTEM__ __WP_ON_DEVICE
#define __HIP_ARCH_HAS_3DGRID__ __WP_ON_DEVICE
// ROCm reports these as absent, so programs take the same paths here as there.
#define __HIP_ARCH_HAS_WARP_FUNNEL_SHIFT__ 0
#define __HIP_ARCH_HAS_SYNC_THREAD_EXT__ 0
#define __HIP_ARCH_HAS_SURFACE_FUNCS__ 0
#define __HIP_ARCH_HAS_DYNAMIC_PARALLEL__ 0

#ifndef __WP_HAS_DIM3
#define __WP_HAS_DIM3
typedef struct dim3 {
  uint32_t x, y, z;
#ifdef __cplusplus
  constexpr dim3(uint32_t __x = 1, uint32_t __y = 1, uint32_t __z = 1) : x(__x), y(__y), z(__z) {}
#endif
} dim3;
#endif
