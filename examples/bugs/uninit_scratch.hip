// A private table is filled up to, but not including, the entry that is then looked up.
#include <hip/hip_runtime.h>

extern "C" __global__ void buggy(int *out, int n) {
  int squares[200];
  for (int i = 0; i < n; i++) squares[i] = i * i;
  out[threadIdx.x] = squares[n - threadIdx.x];  // reported
}

extern "C" __global__ void mended(int *out, int n) {
  int squares[200];
  for (int i = 0; i <= n; i++) squares[i] = i * i;
  out[threadIdx.x] = squares[n - threadIdx.x];
}
