#include <unistd.h>

#include <atomic>
#include <thread>

#include "check.h"

CASE(events_order_streams) {
  Stream first, second;
  Buffer<int> x(64);
  hipEvent_t turn;
  OK(hipEventCreateWithFlags(&turn, hipEventDisableTiming));
  for (int i = 1; i <= 6; i++) {
    hipStream_t stream = i % 2 ? first.handle : second.handle;
    if (i > 1) OK(hipStreamWaitEvent(stream, turn, 0));
    affine<<<1, 64, 0, stream>>>(x.data, 10, i);
    OK(hipEventRecord(turn, stream));
  }
  OK(hipEventSynchronize(turn));
  REQUIRE(x.get() == std::vector<int>(64, 123456));
  OK(hipEventDestroy(turn));
}

CASE(the_null_stream_orders_blocking_streams) {
  Stream first(hipStreamDefault), second(hipStreamDefault);
  Buffer<int> x(64);
  affine<<<1, 64, 0, first>>>(x.data, 10, 1);
  affine<<<1, 64>>>(x.data, 10, 2);
  affine<<<1, 64, 0, second>>>(x.data, 10, 3);
  REQUIRE(x.get() == std::vector<int>(64, 123));
}

CASE(events_keep_time) {
  Buffer<int> x(64);
  hipEvent_t start, end;
  float milliseconds;
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&end));
  affine<<<1, 64>>>(x.data, 1, 1);
  OK(hipEventRecord(start));
  OK(hipEventSynchronize(start));
  usleep(50000);
  affine<<<1, 64>>>(x.data, 1, 1);
  OK(hipEventRecord(end));
  OK(hipEventSynchronize(end));
  OK(hipEventElapsedTime(&milliseconds, start, end));
  REQUIRE(40 < milliseconds && milliseconds < 600000);
  OK(hipEventDestroy(start));
  OK(hipEventDestroy(end));
}

struct Gate {
  std::atomic<bool> open{false};
  int *pinned;
};

static void wait_then_double(hipStream_t, hipError_t status, void *data) {
  Gate *gate = (Gate *)data;
  OK(status);
  while (!gate->open) usleep(1000);
  *gate->pinned *= 2;
}

CASE(a_callback_holds_up_its_stream) {
  Stream stream;
  Gate gate;
  OK(hipHostMalloc((void **)&gate.pinned, sizeof(int), hipHostMallocDefault));
  *gate.pinned = 1;
  affine<<<1, 1, 0, stream>>>(gate.pinned, 1, 20);
  OK(hipStreamAddCallback(stream, wait_then_double, &gate, 0));
  affine<<<1, 1, 0, stream>>>(gate.pinned, 1, 1);
  RETURNS(hipErrorNotReady, hipStreamQuery(stream));
  (void)hipGetLastError();
  gate.open = true;
  OK(hipStreamSynchronize(stream));
  REQUIRE(*gate.pinned == 43);
  OK(hipHostFree(gate.pinned));
}

CASE(waiting_for_a_value) {
  if (!attribute(hipDeviceAttributeCanUseStreamWaitValue)) throw Skip{"the device says that it cannot"};
  Stream waiter, writer;
  Buffer<int> x(64);
  uint64_t *flag;
  OK(hipExtMallocWithFlags((void **)&flag, 8, hipMallocSignalMemory));
  OK(hipStreamWriteValue64(writer, flag, 0, 0));
  OK(hipStreamSynchronize(writer));
  OK(hipStreamWaitValue64(waiter, flag, 7, hipStreamWaitValueEq, ~0ull));
  affine<<<1, 64, 0, waiter>>>(x.data, 10, 2);
  affine<<<1, 64, 0, writer>>>(x.data, 10, 1);
  OK(hipStreamWriteValue64(writer, flag, 7, 0));
  OK(hipStreamSynchronize(waiter));
  REQUIRE(x.get() == std::vector<int>(64, 12));
  OK(hipFree(flag));
}

CASE(stream_ordered_allocation) {
  Stream stream;
  for (int round = 1; round <= 3; round++) {
    int *x;
    std::vector<int> out(256);
    OK(hipMallocAsync((void **)&x, 256 * sizeof(int), stream));
    OK(hipMemsetAsync(x, 0, 256 * sizeof(int), stream));
    affine<<<1, 256, 0, stream>>>(x, 1, round);
    OK(hipMemcpyAsync(out.data(), x, 256 * sizeof(int), hipMemcpyDeviceToHost, stream));
    OK(hipFreeAsync(x, stream));
    OK(hipStreamSynchronize(stream));
    REQUIRE(out == std::vector<int>(256, round));
  }
  hipMemPool_t pool;
  OK(hipDeviceGetDefaultMemPool(&pool, 0));
  OK(hipMemPoolTrimTo(pool, 0));  // HIP 5.2 loops for ever if a stream is destroyed while a pool holds freed memory.
}

CASE(several_host_threads) {
  std::vector<std::thread> threads;
  for (int number = 1; number <= 6; number++) {
    threads.emplace_back([number] {
      Stream own;
      hipStream_t stream = number % 2 ? own.handle : hipStreamPerThread;
      Buffer<int> x(128);
      for (int i = 0; i < 20; i++) affine<<<2, 64, 0, stream>>>(x.data, 1, number);
      OK(hipStreamSynchronize(stream));
      REQUIRE(x.get() == std::vector<int>(128, 20 * number));
    });
  }
  for (std::thread &thread : threads) thread.join();
}
