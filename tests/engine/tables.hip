#include <hip/hip_runtime.h>

#define ITEM unsigned i = blockIdx.x * 256 + threadIdx.x, x = keys[i]

// One of the table's dwords is changed and read back in every iteration.
extern "C" __global__ void changing(const unsigned *keys, unsigned *tables, unsigned *out, unsigned rounds) {
  ITEM, sum = 0;
  unsigned *table = tables + 64 * __builtin_amdgcn_readfirstlane(i / warpSize);
  for (unsigned k = 0; k < rounds; k++) {
    sum = 3 * sum + table[(x + k) & 63];
    __builtin_amdgcn_wave_barrier();
    table[k & 63] = k;
    __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "wavefront");
  }
  out[i] = sum;
}

extern "C" __global__ void crc(const unsigned *keys, const unsigned *table, unsigned *out) {
  __shared__ unsigned near[256];
  near[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  ITEM;
  for (int k = 0; k < 4; k++) x = near[x & 255] ^ x >> 8;
  out[i] = x;
}

extern "C" __global__ void by_bytes(const unsigned char *keys, const unsigned *table, unsigned *out) {
  ITEM;
  out[i] = table[x];
}

extern "C" __global__ void twins(const unsigned *keys, const uint4 *table, uint4 *out, unsigned mask) {
  __shared__ uint4 near[256];
  near[threadIdx.x] = table[threadIdx.x];
  __syncthreads();
  ITEM;
  uint4 v = near[x & mask];
  out[i] = make_uint4(3 * v.x, 3 * v.y, 3 * v.z, 3 * v.w);
}
