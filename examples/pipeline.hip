#include <hip/hip_runtime.h>

__global__ void produce(float *buffer, int batch) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  buffer[i] = batch + i;
}

__global__ void consume(const float *buffer, float *totals) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  totals[i] += buffer[i];
}
