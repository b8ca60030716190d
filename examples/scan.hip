// A prefix sum with a bug, which docs/debugger.md finds. With all ones for input, sums[i] should be i + 1.
#include <hip/hip_runtime.h>

__global__ void scan(int *sums) {
  int lane = threadIdx.x;
  int total = 1;
  for (int distance = 1; distance < warpSize; distance *= 2) {
    int before = __shfl_up(total, distance);
    if (lane > distance)
      total += before;
  }
  sums[lane] = total;
}
