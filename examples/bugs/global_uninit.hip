// This takes its output to start as zeros. Memory from gpu.empty or hipMalloc holds whatever was there before.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(const int *rows, int *sums, int count) {
  for (int row = 0; row < count; row++) sums[threadIdx.x] += rows[row * 64 + threadIdx.x];  // reported
}

extern "C" __global__ void mended(const int *rows, int *sums, int count) {
  sums[threadIdx.x] = 0;
  for (int row = 0; row < count; row++) sums[threadIdx.x] += rows[row * 64 + threadIdx.x];
}
