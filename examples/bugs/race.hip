// Reverses 256 values through LDS. Without the barrier, a wave reads what another may not have written yet.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(int *values) {
  __shared__ int tile[256];
  tile[threadIdx.x] = values[threadIdx.x];  // reported
  values[threadIdx.x] = tile[255 - threadIdx.x];  // reported
}

extern "C" __global__ void mended(int *values) {
  __shared__ int tile[256];
  tile[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = tile[255 - threadIdx.x];
}
