// Cases for our own runtime that end badly, or involve other processes. Each is run alone.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

__global__ void spin(int *flag) {
  while (!atomicAdd(flag, 0)) continue;
}

CASE(overrun_without_a_wait) {
  int *x;
  OK(hipMalloc(&x, 100 * sizeof(int)));
  affine<<<2, 64>>>(x, 1, 1);
  exit(0);
}

CASE(exit_from_the_handler_of_an_abort) {
  signal(SIGABRT, [](int) { exit(7); });
  affine<<<1, 64>>>(nullptr, 1, 1);
  OK(hipDeviceSynchronize());
}

CASE(deadlock) {
  Buffer<int> flag(1);
  spin<<<1, 1>>>(flag.data);
  OK(hipDeviceSynchronize());
}

CASE(unimplemented) { RETURNS(hipErrorNotSupported, hipProfilerStart()); (void)hipGetLastError(); }

CASE(count_devices) {
  int count;
  OK(hipGetDeviceCount(&count));
  printf("%d devices\n", count);
}

// The child is forked before either has used HIP. It waits for an event that the parent records after a slow callback.
CASE(an_event_between_processes) {
  struct { hipIpcMemHandle_t memory; hipIpcEventHandle_t event; } handles;
  int channel[2], status, *x;
  hipEvent_t event;
  REQUIRE(pipe(channel) == 0);
  if (!fork()) {
    REQUIRE(read(channel[0], &handles, sizeof handles) == sizeof handles);
    OK(hipIpcOpenMemHandle((void **)&x, handles.memory, hipIpcMemLazyEnablePeerAccess));
    OK(hipIpcOpenEventHandle(&event, handles.event));
    OK(hipEventSynchronize(event));
    REQUIRE(download(x, 64) == sequence<int>(64, 1, 2));
    exit(0);
  }
  Buffer<int> shared(sequence<int>(64));
  OK(hipEventCreateWithFlags(&event, hipEventInterprocess | hipEventDisableTiming));
  OK(hipIpcGetMemHandle(&handles.memory, shared.data));
  OK(hipIpcGetEventHandle(&handles.event, event));
  OK(hipLaunchHostFunc(nullptr, [](void *) { sleep(1); }, nullptr));
  affine<<<1, 64>>>(shared.data, 2, 1);
  OK(hipEventRecord(event));
  REQUIRE(write(channel[1], &handles, sizeof handles) == sizeof handles);
  REQUIRE(wait(&status) > 0 && status == 0);
}
