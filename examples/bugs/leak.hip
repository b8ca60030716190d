// The early return forgets the block.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(int *out) {
  int *cell = (int *)malloc(sizeof(int));  // reported
  out[threadIdx.x] = *cell = threadIdx.x;
  if (threadIdx.x % 2) return;
  free(cell);
}

extern "C" __global__ void mended(int *out) {
  int *cell = (int *)malloc(sizeof(int));
  out[threadIdx.x] = *cell = threadIdx.x;
  free(cell);
}
