// Only the work-items that fill the tile wait for it to be full.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(int *out) {
  __shared__ int tile[16];
  if (threadIdx.x < 16) {
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();  // reported
  }
  out[threadIdx.x] = tile[threadIdx.x % 16];  // reported
}

extern "C" __global__ void mended(int *out) {
  __shared__ int tile[16];
  if (threadIdx.x < 16) tile[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = tile[threadIdx.x % 16];
}
