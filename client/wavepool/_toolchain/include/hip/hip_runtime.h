// All of HIP: the device language, and in a whole program the runtime's API too.
#pragma once
#include <hip/hip_common.h>
#include <hip/hip_vector_types.h>
#include <hip/hip_version.h>

#include <assert.h>
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef __cplusplus
#include <cmath>
#endif

#if defined(__WP_HOSTED) || !__WP_HAS_DEVICE_CODE
#ifdef __cplusplus
// Programs rely on ROCm's header to include these.
#include <algorithm>
#include <array>
#include <complex>  // and so <string> and <sstream>
#include <cstdint>
#include <cstring>
#include <limits>
#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>
#endif
#include <hip/hip_runtime_api.h>
#include <hip/library_types.h>
#endif

#if __WP_HAS_DEVICE_CODE
#include <wavepool/atomics.h>
#include <wavepool/builtins.h>
#include <wavepool/intrinsics.h>
#include <wavepool/new.h>
#include <wavepool/reduce.h>
#include <wavepool/shuffle.h>
#ifdef __cplusplus
#include <wavepool/masks.h>
#endif
#ifdef __HIP__
#include <wavepool/ockl.h>
#endif
#ifdef __WP_HOSTED
#include <wavepool/textures.h>
#endif
#endif

#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define HIP_DYNAMIC_SHARED_ATTRIBUTE
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#ifndef HIP_SYMBOL
#define HIP_SYMBOL(name) name
#endif

// The second macro takes the arguments apart only after HIP_KERNEL_NAME's commas are safe in parentheses.
#define hipLaunchKernelGGL(kernel, ...) hipLaunchKernelGGLInternal((kernel), __VA_ARGS__)
#define hipLaunchKernelGGLInternal(kernel, grid, block, lds, stream, ...) \
  do {                                                                    \
    kernel<<<(grid), (block), (lds), (stream)>>>(__VA_ARGS__);            \
  } while (0)

#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z

typedef int hipLaunchParm;
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
