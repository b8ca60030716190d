// Kernels that go wrong in ways that are hard to place.
#include <hip/hip_runtime.h>

#define KERNEL extern "C" __global__ void

template <class T> __global__ void left(const T *in, T *out, unsigned by) { out[threadIdx.x] = in[threadIdx.x - by]; }
template __global__ void left(const char *, char *, unsigned);
template __global__ void left(const int *, int *, unsigned);
template __global__ void left(const double *, double *, unsigned);

KERNEL hoisted(float *__restrict__ out, const float *__restrict__ in, int n) {
  for (int i = 0; i < n; i++)  // hoisted from
    out[threadIdx.x + 1] += in[i];
}

KERNEL merged(float *out, const float *in, int n) {
  if (in[threadIdx.x] > n)  // merged from
    out[threadIdx.x + 1] = sqrtf(in[threadIdx.x]);
  else
    out[threadIdx.x + 1] = expf(in[threadIdx.x]);
}

KERNEL never_equal(unsigned *p, unsigned n) {
  unsigned sum = 0;
  if (threadIdx.x < 64)
    for (unsigned i = 0; i != n; i += 2) sum += p[(i + threadIdx.x) % 64] * sum + 1;  // loops
  __syncthreads();  // waits
  p[threadIdx.x % 64] = sum;
}

KERNEL poll_add(int *p) { while (atomicAdd(p, 0) < 5) {} }  // poll_add
KERNEL poll_or(int *p) { while (!atomicOr(p, 0)) {} }  // poll_or
KERNEL poll_max(int *p) { while (atomicMax(p, -1) < 5) {} }  // poll_max
KERNEL poll_cas(int *p) { while (atomicCAS(p, 1, 2) != 1) {} }  // poll_cas
KERNEL poll_volatile(volatile int *p) { while (!*p) __builtin_amdgcn_s_sleep(1); }  // poll_volatile

KERNEL take(void **p, unsigned long size) { p[blockIdx.x * blockDim.x + threadIdx.x] = malloc(size); }
KERNEL give(void **p) { free(p[blockIdx.x * blockDim.x + threadIdx.x]); }
