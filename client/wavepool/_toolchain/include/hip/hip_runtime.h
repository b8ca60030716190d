// The device side of HIP.
#pragma once
#include <assert.h>
#include <float.h>
#include <hip/hip_vector_types.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wavepool/atomics.h>
#include <wavepool/builtins.h>
#include <wavepool/intrinsics.h>
#include <wavepool/new.h>
#include <wavepool/reduce.h>
#include <wavepool/shuffle.h>

#ifdef __cplusplus
#include <cmath>
#endif

#define __HIP_PLATFORM_AMD__ 1
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];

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

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
