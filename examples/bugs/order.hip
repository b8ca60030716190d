// All waves use what the first one stores. That passes for as long as the first wave happens to run first.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(volatile int *scale, int *out) {
  if (threadIdx.x == 0) *scale = 7;
  int found = *scale;
  assert(found != 0);  // reported
  out[threadIdx.x] = found;
}

extern "C" __global__ void mended(volatile int *scale, int *out) {
  if (threadIdx.x == 0) *scale = 7;
  __syncthreads();
  int found = *scale;
  assert(found != 0);
  out[threadIdx.x] = found;
}
