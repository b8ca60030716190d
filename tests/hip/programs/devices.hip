// Needs two devices.
#include "check.h"

__device__ int mark;

__global__ void set_mark(int value) { mark = value; }

CASE(each_has_its_own_variables) {
  int count, value;
  OK(hipGetDeviceCount(&count));
  REQUIRE(count == 2);
  for (int device : {0, 1}) {
    OK(hipSetDevice(device));
    set_mark<<<1, 1>>>(10 + device);
  }
  for (int device : {0, 1}) {
    OK(hipSetDevice(device));
    OK(hipMemcpyFromSymbol(&value, HIP_SYMBOL(mark), sizeof value));
    REQUIRE(value == 10 + device);
  }
}

CASE(copies_between_them) {
  OK(hipSetDevice(0));
  Buffer<int> first(sequence<int>(50000));
  OK(hipSetDevice(1));
  Buffer<int> second(50000);
  OK(hipMemcpyPeer(second.data, 1, first.data, 0, first.bytes()));
  OK(hipDeviceSynchronize());
  REQUIRE(second.get() == sequence<int>(50000));
}

CASE(peer_access_ordered_by_an_event) {
  int reachable;
  hipEvent_t written;
  OK(hipSetDevice(0));
  Buffer<int> x(64);
  OK(hipEventCreate(&written));
  affine<<<1, 64>>>(x.data, 10, 1);
  OK(hipEventRecord(written));
  OK(hipSetDevice(1));
  OK(hipDeviceCanAccessPeer(&reachable, 1, 0));
  REQUIRE(reachable);
  OK(hipDeviceEnablePeerAccess(0, 0));
  Stream stream;
  OK(hipStreamWaitEvent(stream, written, 0));
  affine<<<1, 64, 0, stream>>>(x.data, 10, 2);
  OK(hipStreamSynchronize(stream));
  REQUIRE(x.get() == std::vector<int>(64, 12));
  OK(hipDeviceDisablePeerAccess(0));
  OK(hipEventDestroy(written));
}
