// A barrier across the grid works only while every workgroup fits on the agent at once.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(unsigned *arrived, int *finished) {
  if (threadIdx.x != 0) return;
  atomicAdd(arrived, 1u);
  while (*(volatile unsigned *)arrived < gridDim.x) {}  // reported
  *finished = 1;
}

// Nobody waits: the last workgroup to arrive does what needs them all.
extern "C" __global__ void mended(unsigned *arrived, int *finished) {
  if (threadIdx.x != 0) return;
  if (atomicAdd(arrived, 1u) == gridDim.x - 1) *finished = 1;
}
