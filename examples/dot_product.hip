// A whole HIP program, with nothing of wavepool's in it: `wavepool run examples/dot_product.hip [COUNT]`.
#include <hip/hip_runtime.h>

#define CHECK(call)                                              \
  if (hipError_t error = (call)) {                               \
    fprintf(stderr, "%s: %s\n", #call, hipGetErrorString(error)); \
    return 1;                                                    \
  }

__global__ void dot(const int *x, const int *y, int count, unsigned long long *total) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long sum = i < count ? 1ull * x[i] * y[i] : 0;
  for (int distance = warpSize / 2; distance; distance /= 2) sum += __shfl_down(sum, distance);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, sum);
}

int main(int argc, char **argv) {
  int count = argc > 1 ? atoi(argv[1]) : 10000, *x, *y;
  unsigned long long *total, found, expected = 0;
  hipDeviceProp_t device;
  CHECK(hipGetDeviceProperties(&device, 0));
  CHECK(hipMallocManaged(&x, count * sizeof *x));
  CHECK(hipMallocManaged(&y, count * sizeof *y));
  CHECK(hipMalloc(&total, sizeof *total));
  CHECK(hipMemset(total, 0, sizeof *total));
  for (int i = 0; i < count; i++) x[i] = i, y[i] = i % 7, expected += 1ull * x[i] * y[i];

  dot<<<(count + 255) / 256, 256>>>(x, y, count, total);
  CHECK(hipGetLastError());
  CHECK(hipMemcpy(&found, total, sizeof found, hipMemcpyDeviceToHost));
  printf("A whole HIP program on %s: the dot product is %llu, and the host's is %llu\n", device.gcnArchName, found, expected);
  CHECK(hipFree(x));
  CHECK(hipFree(y));
  CHECK(hipFree(total));
  return found != expected;
}
