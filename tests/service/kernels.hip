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
