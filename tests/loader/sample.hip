#include <hip/hip_runtime.h>

__device__ int table[3] = {7, 8, 9};
__device__ int *second = &table[1];

namespace ns {
template <class T>
__global__ void __launch_bounds__(128) scale(T *values, char by, double shift) {
  __shared__ volatile int tile[10];
  tile[threadIdx.x % 10] = by;
  values[blockDim.x] = tile[3] + shift;
}
template __global__ void scale<_Float16>(_Float16 *, char, double);
}  // namespace ns

extern "C" __global__ void count(int *total) {
  atomicAdd(total + threadIdx.x, *second);  // the atomic
}
