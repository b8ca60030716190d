// Kernels for the tests of the service, the fuzzers and the soak.
#include <hip/hip_runtime.h>

extern "C" __global__ void affine(int *data, int scale, int offset, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] = data[i] * scale + offset;
}

extern "C" __global__ void copy_word(int *to, const int *from) { *to = *from; }

// It keeps writing, so it is never parked.
extern "C" __global__ void endless(volatile unsigned *counters) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x;;) counters[i] = counters[i] * 5 + 1;
}

extern "C" __global__ void chatter(unsigned lines) {
  for (unsigned line = 0; line < lines; line++) printf("%1000u\n", line);
}

extern "C" __global__ void deep_scratch(int *data) {
  volatile int stack[16384];
  stack[data[0]] = 1;
  __syncthreads();
  data[1] = stack[data[0]];
}

extern "C" __global__ void hoard(unsigned long *taken, unsigned long block) {
  while (*taken < (1ul << 32) && malloc(block)) *taken += block;
}

// Replacing the constant in the code object makes a distinct hot loop.
extern "C" __global__ void hot(unsigned *data, unsigned rounds) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x, x = data[i];
#pragma nounroll
  for (unsigned n = 0; n < rounds; n++) x = (x ^ 0x5eed5eed) + n;
  data[i] = x;
}

extern "C" __global__ void take_blocks(void **blocks, unsigned long size) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  blocks[i] = malloc(size + i % 3 * 5000);
}

extern "C" __global__ void give_blocks(void **blocks) { free(blocks[blockIdx.x * blockDim.x + threadIdx.x]); }
