// The last workgroup to finish adds up the others' parts. A block fence does not make a part visible to another block.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(int *parts, unsigned *finished, int *total) {
  parts[blockIdx.x] = blockIdx.x + 1;  // reported
  __threadfence_block();
  if (atomicAdd(finished, 1) != gridDim.x - 1) return;
  __threadfence_block();
  for (unsigned i = 0; i < gridDim.x; i++) *total += parts[i];  // reported
}

extern "C" __global__ void mended(int *parts, unsigned *finished, int *total) {
  parts[blockIdx.x] = blockIdx.x + 1;
  __threadfence();
  if (atomicAdd(finished, 1) != gridDim.x - 1) return;
  __threadfence();
  for (unsigned i = 0; i < gridDim.x; i++) *total += parts[i];
}
