#include "check.h"

__global__ void number_items(int *out) {
  unsigned group = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  unsigned item = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned index = group * blockDim.x * blockDim.y * blockDim.z + item;
  out[index] = index;
}

CASE(three_dimensions) {
  Buffer<int> out(2 * 3 * 4 * 5 * 3 * 2);
  number_items<<<dim3(2, 3, 4), dim3(5, 3, 2)>>>(out.data);
  REQUIRE(out.get() == sequence<int>(out.count));
}

CASE(every_way_to_launch) {
  Buffer<int> x(128);
  int factor = 10, term = 3;
  void *arguments[] = {&x.data, &factor, &term};
  affine<<<2, 64>>>(x.data, 10, 1);
  hipLaunchKernelGGL(affine, dim3(2), dim3(64), 0, 0, x.data, 10, 2);
  OK(hipLaunchKernel((const void *)affine, dim3(2), dim3(64), arguments, 0, nullptr));
  REQUIRE(x.get() == std::vector<int>(128, 123));
}

struct Mixed {
  char small;
  double wide;
  short pair[2];
};

__global__ void add_up(char first, Mixed mixed, float last, double *out) {
  *out = first + mixed.small + mixed.wide + mixed.pair[0] + mixed.pair[1] + last;
}

CASE(arguments_of_mixed_alignment) {
  Buffer<double> out(1);
  add_up<<<1, 1>>>(1, Mixed{2, 0.25, {300, 4000}}, 0.5f, out.data);
  REQUIRE(out.get()[0] == 4303.75);
}

__global__ void reverse(int *x) {
  extern __shared__ int staged[];
  staged[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  x[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

CASE(dynamic_shared_memory) {
  Buffer<int> x(sequence<int>(1024));
  reverse<<<1, 1024, x.bytes()>>>(x.data);
  REQUIRE(x.get() == sequence<int>(1024, 1023, -1));
}

__global__ void through_scratch(int *x) {
  volatile int table[100];
  for (int i = 0; i < 100; i++) table[i] = 2 * i;
  x[threadIdx.x] = table[x[threadIdx.x]];
}

CASE(private_memory) {
  Buffer<int> x(sequence<int>(100));
  through_scratch<<<1, 100>>>(x.data);
  REQUIRE(x.get() == sequence<int>(100, 0, 2));
}

CASE(a_thousand_in_a_row) {
  Buffer<int> x(64);
  for (int i = 0; i < 1000; i++) affine<<<1, 64>>>(x.data, 1, i);
  REQUIRE(x.get() == std::vector<int>(64, 999 * 1000 / 2));
}

CASE(a_wrong_launch_is_an_error) {
  Buffer<int> x(2048);
  affine<<<1, 2048>>>(x.data, 1, 1);
  REQUIRE(hipGetLastError() != hipSuccess);
  REQUIRE(x.get() == std::vector<int>(2048));
}

__global__ void wave_size(int *out) { *out = warpSize; }

CASE(the_device_describes_itself) {
  hipDeviceProp_t device;
  OK(hipGetDeviceProperties(&device, 0));
  Buffer<int> size(1);
  wave_size<<<1, 1>>>(size.data);
  REQUIRE(device.warpSize == size.get()[0]);
  REQUIRE(strncmp(device.gcnArchName, "gfx", 3) == 0 && device.maxThreadsPerBlock == 1024);
  size_t free, total;
  OK(hipMemGetInfo(&free, &total));
  REQUIRE(0 < free && free <= total && total == device.totalGlobalMem);
}

CASE(textures_are_refused) {
  if (runtime_is(6, 0)) REQUIRE(attribute(hipDeviceAttributeImageSupport) == 0);
  Buffer<float> texels(64);
  hipResourceDesc resource = {};
  resource.resType = hipResourceTypeLinear;
  resource.res.linear.devPtr = texels.data;
  resource.res.linear.desc = hipCreateChannelDesc(32, 0, 0, 0, hipChannelFormatKindFloat);
  resource.res.linear.sizeInBytes = texels.bytes();
  hipTextureDesc description = {};
  hipTextureObject_t texture;
  RETURNS(hipErrorNotSupported, hipCreateTextureObject(&texture, &resource, &description, nullptr));
  (void)hipGetLastError();
}
