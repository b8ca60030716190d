// The last work-item reads one past `left`, which is still inside the workgroup's LDS, so nothing faults.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(int *out) {
  __shared__ int left[64], right[64];
  left[threadIdx.x] = right[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = left[threadIdx.x + 1] - right[threadIdx.x];  // reported
}

extern "C" __global__ void mended(int *out) {
  __shared__ int left[64], right[64];
  left[threadIdx.x] = right[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = left[(threadIdx.x + 1) % 64] - right[threadIdx.x];
}
