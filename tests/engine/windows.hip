#include <hip/hip_runtime.h>

// Each work-item adds to words of its own, and then sums them.
__device__ void tally(unsigned *words, const unsigned *picks, unsigned *sums) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
#pragma nounroll
  for (unsigned n = 0; n < 32; n++) words[n] = n;
#pragma nounroll
  for (unsigned n = 0; n < 4; n++) words[picks[4 * i + n]] += i;
#pragma nounroll
  for (unsigned n = 0; n < 32; n++) sum += (n + 1) * words[n];
  sums[i] = sum;
}

// Hides from the compiler which memory it is in.
__device__ unsigned *generic(unsigned *pointer) {
  asm("" : "+v"(pointer));
  return pointer;
}

extern "C" __global__ void in_scratch(const unsigned *picks, unsigned *sums) {
  unsigned words[32];
  asm("" ::"v"(words));  // which keeps it out of registers
  tally(words, picks, sums);
}

extern "C" __global__ void in_generic_scratch(const unsigned *picks, unsigned *sums) {
  unsigned words[32];
  tally(generic(words), picks, sums);
}

extern "C" __global__ void in_generic_lds(const unsigned *picks, unsigned *sums) {
  __shared__ unsigned words[128][32];
  tally(generic(words[threadIdx.x]), picks, sums);
}
