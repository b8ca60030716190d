#include <hip/hip_runtime.h>

extern "C" __global__ void square(int *values) {
  int i = threadIdx.x;
  values[i] *= values[i];
  printf("work-item %d computed %d\n", i, values[i]);
}
