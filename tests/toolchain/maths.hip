#include <hip/hip_runtime.h>

// CALLS lists expressions in x and y, of the type REAL. Row n of `out` gets the n-th.
__global__ void apply(const REAL *xs, const REAL *ys, REAL *out, unsigned count) {
  unsigned id = blockIdx.x * blockDim.x + threadIdx.x, row = 0;
  REAL x = xs[id], y = ys[id], first, second;
#define ROW(...) out[row++ * count + id] = (__VA_ARGS__);
  CALLS
}
