// The grid is rounded up to whole workgroups, so its last work-items have no element.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i;  // reported
}

extern "C" __global__ void mended(int *out, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i;
}
