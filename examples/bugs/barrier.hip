// The last wave waits for a flag before the barrier, and the first sets it after.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(volatile int *ready) {
  if (threadIdx.x >= blockDim.x - warpSize)
    while (!*ready) {}
  __syncthreads();  // reported
  if (threadIdx.x == 0) *ready = 1;
}

extern "C" __global__ void mended(volatile int *ready) {
  if (threadIdx.x == 0) *ready = 1;
  if (threadIdx.x >= blockDim.x - warpSize)
    while (!*ready) {}
  __syncthreads();
}
