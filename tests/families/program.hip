// A whole HIP program, for any chip.
#include <hip/hip_runtime.h>

#include <cstdio>

__global__ void total(int *sum) {
  int value = threadIdx.x;
  for (int distance = warpSize / 2; distance; distance /= 2) value += __shfl_down(value, distance);
  if (threadIdx.x % warpSize == 0) atomicAdd(sum, value);
}

int main() {
  hipDeviceProp_t device;
  int *sum, result = 0;
  if (hipGetDeviceProperties(&device, 0) || hipMalloc(&sum, sizeof *sum) || hipMemset(sum, 0, sizeof *sum)) return 1;
  total<<<2, 128>>>(sum);
  if (hipMemcpy(&result, sum, sizeof result, hipMemcpyDeviceToHost)) return 2;
  printf("%s %d %d\n", device.gcnArchName, device.warpSize, result);
}
