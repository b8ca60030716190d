// Each kernel is right until `slip` is 1, and then only its last workgroup goes wrong, on the same path as ever.
#include <hip/hip_runtime.h>

#define KERNEL(name) extern "C" __global__ void name(const float *in, float *out, float *spare, int slip)
#define SLIP (slip * (blockIdx.x == gridDim.x - 1))
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(race) {
  __shared__ float row[256];
  row[threadIdx.x ^ (SLIP * (threadIdx.x & 64))] = ID;
  __syncthreads();
  out[ID] = row[threadIdx.x & 63];
}

// The slip breaks a stride, so that the last workgroup leaves its phases after the barrier.
KERNEL(race_after_barrier) {
  __shared__ float row[256];
  row[threadIdx.x] = ID;
  __syncthreads();
  float sum = row[threadIdx.x] + row[threadIdx.x ^ 1];
  row[threadIdx.x - 100 * SLIP * (threadIdx.x == 200)] = sum;
  __syncthreads();
  out[ID] = row[255 - threadIdx.x];
}

KERNEL(global_race) { out[ID - 300 * SLIP] = in[ID] + ID; }

KERNEL(uninit) {
  __shared__ float row[512];
  row[threadIdx.x] = in[ID];
  __syncthreads();
  out[ID] = row[255 - threadIdx.x + 7 * SLIP];
}

KERNEL(global_uninit) { out[ID] = spare[ID + 5 * SLIP] * 2; }

KERNEL(bounds) { out[ID] = in[ID + 3 * SLIP]; }

KERNEL(nan_made) {
  float sum = 0;
  for (int i = 0; i < (int)in[ID] + 2; i++) sum += sqrtf(in[ID] + i - 2 * SLIP);
  out[ID] = sum;
}

KERNEL(missed_barrier) {
  __syncthreads();
  if (threadIdx.x != 1000 - 900 * SLIP) __syncthreads();
  __syncthreads();
  out[ID] = 1;
}

KERNEL(divergence) {
  float own = in[ID];
  if (threadIdx.x % 16 < 8) out[ID] = __shfl_xor(own, 1 + 8 * SLIP);
}
