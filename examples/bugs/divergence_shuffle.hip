// The least of 20 values. The work-items that have none leave early, and the others still shuffle from them.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(const int *values, int *out, int count) {
  if (threadIdx.x >= count) return;
  int least = values[threadIdx.x];
  for (int step = 16; step; step /= 2) least = min(least, __shfl_down(least, step));  // reported
  if (threadIdx.x == 0) *out = least;
}

extern "C" __global__ void mended(const int *values, int *out, int count) {
  if (threadIdx.x >= count) return;
  int least = values[threadIdx.x];
  for (int step = 16; step; step /= 2) {
    int other = __shfl_down(least, step);
    if (threadIdx.x + step < count) least = min(least, other);
  }
  if (threadIdx.x == 0) *out = least;
}
