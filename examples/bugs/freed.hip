// The kernel is right. The host frees an array whose address it has put in a table: see run.py.
#include <hip/hip_runtime.h>

extern "C" __global__ void first_of_each(int *const *rows, int *out) {
  const int *row = rows[threadIdx.x];
  out[threadIdx.x] = row[0];  // reported
}
