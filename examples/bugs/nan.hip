// A softmax of large scores: both exponentials overflow, and their quotient is a NaN.
#include <hip/hip_runtime.h>

__device__ float share(float own, float other) {
  return expf(own) / (expf(own) + expf(other));  // reported
}

extern "C" __global__ void buggy(const float *scores, float *out) {
  out[threadIdx.x] = share(scores[threadIdx.x], scores[1 - threadIdx.x]);
}

extern "C" __global__ void mended(const float *scores, float *out) {
  float most = fmaxf(scores[0], scores[1]);
  out[threadIdx.x] = share(scores[threadIdx.x] - most, scores[1 - threadIdx.x] - most);
}
