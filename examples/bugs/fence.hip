// The kernel is right. Its packet releases to its own agent only, and then the host reads: see run.py.
#include <hip/hip_runtime.h>

extern "C" __global__ void squares(int *out) {
  out[threadIdx.x] = threadIdx.x * threadIdx.x;  // reported
}
