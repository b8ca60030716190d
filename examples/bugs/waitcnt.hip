// The compiler does not know that inline assembly loads, so it adds no wait for it.
#include <hip/hip_runtime.h>

#if defined(__GFX7__) || defined(__GFX8__)
#define LOAD "flat_load_dword %0, %1"
#else
#define LOAD "global_load_dword %0, %1, off"
#endif

extern "C" __global__ void buggy(const int *in, int *out) {
  int value;
  asm volatile(LOAD : "=&v"(value) : "v"(in + threadIdx.x));  // reported
  out[threadIdx.x] = value * 3;  // reported
}

extern "C" __global__ void mended(const int *in, int *out) {
  int value;
  asm volatile(LOAD : "=&v"(value) : "v"(in + threadIdx.x));
  asm volatile("s_waitcnt vmcnt(0) lgkmcnt(0)" : "+v"(value));
  out[threadIdx.x] = value * 3;
}
