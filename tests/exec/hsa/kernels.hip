#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>

__device__ int counter = 5;
extern __device__ __attribute__((weak, visibility("default"))) int supplied;

// Every kernel takes a pointer and a number, and runs as one workgroup.
#define KERNEL(name) extern "C" __global__ void name(int *data, long n)

KERNEL(add_one) {
  for (long i = threadIdx.x; i < n; i += 64) atomicAdd(data + i, 1);
}
KERNEL(mark_even_bytes) {
  for (long i = 2 * threadIdx.x; i < n; i += 128) ((char *)data)[i] = 'd';
}
KERNEL(use_globals) { *data = ++counter + supplied; }
KERNEL(store) { data[n] = 1; }
KERNEL(trap) { __builtin_trap(); }
KERNEL(leave) { exit(n); }
KERNEL(echo) {
  char line[32];
  if (fgets(line, sizeof line, stdin)) printf("device read %s", line);
}

// Reports through the signal `n` (1 means started), and goes on once the host has stored 2.
KERNEL(handshake) {
  long *value = (long *)(n + 8);
  data[0] = 11;
  __hip_atomic_store(value, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_SYSTEM);
  while (__hip_atomic_load(value, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_SYSTEM) != 2) __builtin_amdgcn_s_sleep(1);
  data[2] = ((volatile int *)data)[1] + 1;
}
