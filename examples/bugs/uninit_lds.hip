// This takes LDS to start as zeros. It holds whatever the last workgroup left there.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(int *out) {
  __shared__ int sums[16];
  sums[threadIdx.x] += threadIdx.x;  // reported
  __syncthreads();
  out[threadIdx.x] = sums[15 - threadIdx.x];
}

extern "C" __global__ void mended(int *out) {
  __shared__ int sums[16];
  sums[threadIdx.x] = 0;
  sums[threadIdx.x] += threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = sums[15 - threadIdx.x];
}
