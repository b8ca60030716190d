#include <hip/hip_runtime.h>

#define KERNEL extern "C" __global__ void

struct Point {
  float x, y;
  int tags[3];
  unsigned flag : 3;
  int trim : 5;
  Point *next;
};
enum Colour { RED, GREEN };
__device__ int table[4] = {1, 2, 3, 4};
namespace ns {
__constant__ float scale = 2.5f;
}

__device__ __attribute__((noinline)) int twice(int v, int *log) {
  int doubled = v * 2;  // twice
  log[threadIdx.x] = doubled;  // logs
  return doubled;
}

__device__ __forceinline__ int plus(int a, int b) {
  int sum = a + b;  // plus
  return sum * b;
}

KERNEL tour(int *out, int *log, Point *points) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;  // first
  Point p = points[i];  // loads
  Colour colour = i % 2 ? GREEN : RED;
  double half = i * 0.5;
  int total = plus(i, table[i & 3]);  // inlines
  total += twice(total, log);  // calls
  if (threadIdx.x < 5) {  // branches
    total += 1000;  // diverges
    out[i] = -1;
  }
  total += p.tags[1] + colour + int(half * ns::scale);  // rejoins
  out[i] = total;  // stores
}

KERNEL steps(int *out, int n) {
  __shared__ int seen[64];
  int i = threadIdx.x, total = 0;  // begins
  for (int k = 0; k < n; k++) {
    total += k + i;  // accumulates
    seen[i] = total;  // shares
    atomicAdd(&out[i], seen[i]);  // adds
  }
}

KERNEL reverse(int *data) {
  __shared__ int tile[128];
  int i = blockIdx.x * 128 + threadIdx.x;
  tile[threadIdx.x] = data[i];  // fills
  __syncthreads();  // waits
  int other = tile[127 - threadIdx.x];  // reads
  data[i] = other;  // writes back
}

KERNEL chase(int **pointers, int *out) {
  int *p = pointers[threadIdx.x];
  out[threadIdx.x] = *p;  // faults
}

KERNEL races(int *out) {
  __shared__ int tile[128];
  int i = threadIdx.x;
  tile[i] = i;
  out[i] = tile[127 - i];  // races
}

__device__ int factorial(int n) {
  if (n <= 1) return 1;  // bottom
  return n * factorial(n - 1);  // recurses
}

KERNEL recurse(int *out, int n) { *out = factorial(n); }

KERNEL talk(int *flag) {
  if (blockIdx.x) return void(atomicExch(flag, 1));
  printf("lane %d\n", threadIdx.x);  // prints
  while (!atomicAdd(flag, 0)) {}  // spins
  flag[1] = 7;  // goes on
}

KERNEL heavy(float *data, int rounds) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = data[i];
  for (int k = 0; k < rounds; k++)
    x = x * 0.5f + k;  // iterates
  data[i] = x;  // finishes
}
