#include <hip/hip_runtime.h>

// NAMES_1 and NAMES_2 list the functions of one and of two arguments. Row n of `out` gets the n-th.
template <class T> __device__ void apply(const T *xs, const T *ys, T *out, unsigned count) {
  unsigned id = blockIdx.x * blockDim.x + threadIdx.x, row = 0;
#define ONE(name) out[row++ * count + id] = name(xs[id]);
#define TWO(name) out[row++ * count + id] = name(xs[id], ys[id]);
  NAMES_1 NAMES_2
}

__global__ void float32(const float *xs, const float *ys, float *out, unsigned count) { apply(xs, ys, out, count); }
__global__ void float64(const double *xs, const double *ys, double *out, unsigned count) { apply(xs, ys, out, count); }
