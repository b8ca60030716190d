#include "check.h"

typedef unsigned char Byte;

static std::vector<Byte> noise(size_t size) {
  std::vector<Byte> bytes(size);
  unsigned state = size;
  for (Byte &byte : bytes) byte = (state = state * 1664525 + 1013904223) >> 24;
  return bytes;
}

// A runtime picks among staging, pinning and its own kernels by size and alignment.
CASE(each_direction_size_and_alignment) {
  for (size_t size : {1, 100, 4096, 70001, 5 << 20}) {
    for (size_t offset : {0, 3}) {
      std::vector<Byte> in = noise(size), middle(size), out(size);
      Buffer<Byte> first(size + 8), second(size + 8);
      OK(hipMemcpy(first.data + offset, in.data(), size, hipMemcpyHostToDevice));
      OK(hipMemcpy(second.data + 2 * offset, first.data + offset, size, hipMemcpyDeviceToDevice));
      OK(hipMemcpy(middle.data(), second.data + 2 * offset, size, hipMemcpyDefault));
      OK(hipMemcpy(out.data(), middle.data(), size, hipMemcpyHostToHost));
      REQUIRE(out == in);
      REQUIRE(download(second.data + 2 * offset + size, 1)[0] == 0);
    }
  }
}

CASE(asynchronous_through_pinned_memory) {
  Stream stream;
  Buffer<int> first(4096), second(4096);
  int *pinned;
  OK(hipHostMalloc((void **)&pinned, first.bytes(), hipHostMallocDefault));
  for (int i = 0; i < 4096; i++) pinned[i] = i;
  OK(hipMemcpyHtoDAsync(first.data, pinned, first.bytes(), stream));
  affine<<<16, 256, 0, stream>>>(first.data, 3, 1);
  OK(hipMemcpyDtoDAsync(second.data, first.data, first.bytes(), stream));
  OK(hipMemcpyDtoHAsync(pinned, second.data, first.bytes(), stream));
  OK(hipStreamSynchronize(stream));
  REQUIRE(std::vector<int>(pinned, pinned + 4096) == sequence<int>(4096, 1, 3));
  OK(hipHostFree(pinned));
}

CASE(two_dimensions) {
  const size_t width = 100, height = 37, host_pitch = 104;
  std::vector<Byte> in = noise(host_pitch * height), out(width * height);
  Byte *first;
  size_t pitch;
  OK(hipMallocPitch((void **)&first, &pitch, width, height));
  Buffer<Byte> second(120 * height);
  OK(hipMemcpy2D(first, pitch, in.data(), host_pitch, width, height, hipMemcpyHostToDevice));
  OK(hipMemcpy2D(second.data, 120, first, pitch, width, height, hipMemcpyDeviceToDevice));
  OK(hipMemcpy2D(out.data(), width, second.data, 120, width, height, hipMemcpyDeviceToHost));
  for (size_t y = 0; y < height; y++) REQUIRE(memcmp(&out[y * width], &in[y * host_pitch], width) == 0);
  OK(hipFree(first));
}

CASE(three_dimensions) {
  const size_t width = 32, height = 6, depth = 5;
  std::vector<Byte> in = noise(width * height * depth), out(8 * 3 * 2);
  hipPitchedPtr volume;
  OK(hipMalloc3D(&volume, make_hipExtent(width, height, depth)));
  hipMemcpy3DParms up = {}, down = {};
  up.srcPtr = make_hipPitchedPtr(in.data(), width, width, height);
  up.dstPtr = down.srcPtr = volume;
  up.extent = make_hipExtent(width, height, depth);
  up.kind = hipMemcpyHostToDevice;
  OK(hipMemcpy3D(&up));
  down.srcPos = make_hipPos(4, 2, 1);
  down.dstPtr = make_hipPitchedPtr(out.data(), 8, 8, 3);
  down.extent = make_hipExtent(8, 3, 2);
  down.kind = hipMemcpyDeviceToHost;
  OK(hipMemcpy3D(&down));
  for (size_t z = 0; z < 2; z++)
    for (size_t y = 0; y < 3; y++)
      REQUIRE(memcmp(&out[(z * 3 + y) * 8], &in[((z + 1) * height + y + 2) * width + 4], 8) == 0);
  OK(hipFree(volume.ptr));
}

CASE(fills_of_each_width) {
  Buffer<Byte> device(10000);
  std::vector<Byte> wanted(10000);
  OK(hipMemset(device.data + 1, 0x11, 9998));
  OK(hipMemsetD8(device.data + 7, 0x22, 13));
  OK(hipMemsetD16(device.data + 102, 0x3433, 51));
  OK(hipMemsetD32Async(device.data + 1004, 0x47464544, 333, nullptr));
  memset(&wanted[1], 0x11, 9998);
  memset(&wanted[7], 0x22, 13);
  for (int i = 0; i < 2 * 51; i++) wanted[102 + i] = 0x33 + i % 2;
  for (int i = 0; i < 4 * 333; i++) wanted[1004 + i] = 0x44 + i % 4;
  REQUIRE(device.get() == wanted);
}

CASE(fills_in_two_and_three_dimensions) {
  Buffer<Byte> plane(64 * 4), volume(64 * 4 * 3);
  OK(hipMemset2D(plane.data, 64, 7, 10, 3));
  OK(hipMemset3D(make_hipPitchedPtr(volume.data, 64, 64, 4), 9, make_hipExtent(10, 4, 2)));
  std::vector<Byte> flat = plane.get(), deep = volume.get();
  for (size_t i = 0; i < flat.size(); i++) REQUIRE(flat[i] == (i % 64 < 10 && i < 64 * 3 ? 7 : 0));
  for (size_t i = 0; i < deep.size(); i++) REQUIRE(deep[i] == (i % 64 < 10 && i < 64 * 4 * 2 ? 9 : 0));
}

__device__ int table[64];
__constant__ int offsets[2] = {5, 6};

__global__ void add_offset() { table[threadIdx.x] += offsets[threadIdx.x % 2]; }

CASE(symbols) {
  std::vector<int> values = sequence<int>(64);
  int replacement = 100, *address;
  size_t size;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(table), values.data(), sizeof table));
  OK(hipMemcpyToSymbol(HIP_SYMBOL(offsets), &replacement, sizeof(int), sizeof(int)));
  add_offset<<<1, 64>>>();
  OK(hipMemcpyFromSymbol(values.data(), HIP_SYMBOL(table), sizeof table));
  for (int i = 0; i < 64; i++) REQUIRE(values[i] == i + (i % 2 ? 100 : 5));
  OK(hipGetSymbolAddress((void **)&address, HIP_SYMBOL(table)));
  OK(hipGetSymbolSize(&size, HIP_SYMBOL(table)));
  REQUIRE(size == sizeof table && download(address, 64) == values);
}

__managed__ int tally = 40;

__global__ void count_items() { atomicAdd(&tally, 1); }

CASE(managed_variables) {
  REQUIRE(tally == 40);
  tally += 2;
  count_items<<<2, 50>>>();
  OK(hipDeviceSynchronize());
  REQUIRE(tally == 142);
}
