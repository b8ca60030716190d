// Memory that host and kernels share, memory that processes share, and virtual memory management.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <string>
#include <thread>

#include "check.h"

__global__ void add_index(int *values, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) values[i] += i;
}

// Each round, waits for the host's number, doubles the data that came before it, and answers.
__global__ void answer(volatile int *flags, volatile int *data, int count, int rounds) {
  for (int round = 1; round <= rounds; round++) {
    while (flags[0] != round) continue;
    __threadfence_system();
    for (int i = 0; i < count; i += 97) data[i] = 2 * data[i];
    __threadfence_system();
    flags[1] = round;
  }
}

__global__ void count_up(volatile int *flags, int *counter, int times) {
  flags[1] = 1;
  while (!flags[0]) continue;
  for (int i = 0; i < times; i++) atomicAdd_system(counter, 1);
  __threadfence_system();
  flags[1] = 2;
}

static void launch_add(int *values, int count) {
  add_index<<<(count + 255) / 256, 256>>>(values, count);
  OK(hipDeviceSynchronize());
}

static void round_trip(int *values, int count) {
  for (int round = 1; round <= 2; round++) {
    for (int i = 0; i < count; i++) values[i] = round * 1000;
    launch_add(values, count);
    for (int i = 0; i < count; i++) REQUIRE(values[i] == round * 1000 + i);
  }
}

// Runs `use` on pinned, managed and registered memory in turn.
template <typename Use> static void with_each_kind(int count, Use use) {
  int *values;
  OK(hipHostMalloc((void **)&values, count * sizeof(int), hipHostMallocCoherent));
  memset(values, 0, count * sizeof(int));
  use(values);
  OK(hipHostFree(values));
  OK(hipMallocManaged((void **)&values, count * sizeof(int)));
  memset(values, 0, count * sizeof(int));
  use(values);
  OK(hipFree(values));
  values = (int *)calloc(count, sizeof(int));
  OK(hipHostRegister(values, count * sizeof(int), hipHostRegisterDefault));
  use(values);
  OK(hipHostUnregister(values));
  free(values);
}

CASE(attributes) {
  for (auto attribute : {hipDeviceAttributeManagedMemory, hipDeviceAttributeConcurrentManagedAccess,
                         hipDeviceAttributeCanMapHostMemory}) {
    int value = 0;
    OK(hipDeviceGetAttribute(&value, attribute, 0));
    REQUIRE(value == 1);
  }
}

CASE(same_address) {
  for (int count : {5, 600000}) with_each_kind(count, [&](int *values) { round_trip(values, count); });
}

CASE(system_calls_write) {
  with_each_kind(500000, [](int *values) {
    round_trip(values, 500000);
    int ends[2], number = 77;
    REQUIRE(pipe(ends) == 0 && write(ends[1], &number, 4) == 4 && read(ends[0], values + 400000, 4) == 4);
    launch_add(values, 500000);
    REQUIRE(values[400000] == 400077);
  });
}

CASE(copies) {
  const int count = 3000001;
  int *device, *plain = (int *)malloc(count * sizeof(int));
  OK(hipMalloc((void **)&device, count * sizeof(int)));
  with_each_kind(count, [&](int *values) {
    for (int i = 0; i < count; i++) plain[i] = 3 * i;
    OK(hipMemcpy(values, plain, count * sizeof(int), hipMemcpyDefault));
    OK(hipMemcpy(device, values, count * sizeof(int), hipMemcpyDefault));
    launch_add(device, count);
    OK(hipMemcpy(values, device, count * sizeof(int), hipMemcpyDefault));
    OK(hipMemcpy(plain, device, count * sizeof(int), hipMemcpyDefault));
    for (int i = 0; i < count; i++) REQUIRE(values[i] == 4 * i && plain[i] == 4 * i);
  });
  OK(hipFree(device));
  free(plain);
}

CASE(stack_and_statics) {
  static int fixed[3000];
  int local[3000];
  for (int *values : {fixed, local}) {
    OK(hipHostRegister(values, sizeof local, hipHostRegisterDefault));
    void *device;
    OK(hipHostGetDevicePointer(&device, values, 0));
    REQUIRE(device == values || !runtime_is(6, 0));  // which needs a second address, and has both
    launch_add((int *)device, 3000);
    round_trip(values, 3000);
    OK(hipHostUnregister(values));
    REQUIRE(values[2999] == 4999);
  }
}

// Two registrations share a page with each other, and with a counter that another thread keeps changing.
CASE(neighbours) {
  struct alignas(4096) Page {
    int first[100];
    std::atomic<long> counter;
    int second[100];
  } *page = new Page();
  std::atomic<bool> stop{false};
  long counted = 0;
  std::thread other([&] {
    for (; !stop; counted++) page->counter++;
  });
  for (int round = 0; round < 5; round++) {
    OK(hipHostRegister(page->first, sizeof page->first, hipHostRegisterDefault));
    OK(hipHostRegister(page->second, sizeof page->second, hipHostRegisterDefault));
    round_trip(page->first, 100);
    OK(hipHostUnregister(page->first));
    round_trip(page->second, 100);
    OK(hipHostUnregister(page->second));
  }
  stop = true;
  other.join();
  REQUIRE(page->counter == counted);
}

CASE(shared_mapping) {
  int file = memfd_create("shared", 0), seen;
  REQUIRE(ftruncate(file, 8192) == 0);
  int *values = (int *)mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  OK(hipHostRegister(values, 8192, hipHostRegisterDefault));
  round_trip(values, 2048);
  REQUIRE(pread(file, &seen, 4, 4000) == 4 && seen == 3000);
  OK(hipHostUnregister(values));
}

CASE(forked_child) {
  int local[64] = {5};
  OK(hipHostRegister(local, sizeof local, hipHostRegisterDefault));
  round_trip(local, 64);
  if (fork() == 0) {
    int before = local[1];
    *(volatile int *)&local[1] = -1;
    _exit(before != 2001);
  }
  int status;
  REQUIRE(wait(&status) > 0 && status == 0 && local[1] == 2001);
  round_trip(local, 64);
  OK(hipHostUnregister(local));
}

CASE(polling) {
  const int count = 100000, rounds = 20;
  with_each_kind(count + 2, [&](int *data) {
    volatile int *flags = data + count;
    answer<<<1, 1>>>(flags, data, count, rounds);
    for (int round = 1; round <= rounds; round++) {
      for (int i = 0; i < count; i += 97) data[i] = round + i;
      __atomic_store_n(flags, round, __ATOMIC_RELEASE);
      while (__atomic_load_n(flags + 1, __ATOMIC_ACQUIRE) != round) std::this_thread::yield();
      for (int i = 0; i < count; i += 97) REQUIRE(data[i] == 2 * (round + i));
    }
    OK(hipDeviceSynchronize());
  });
}

CASE(signal_memory) {
  if (!attribute(hipDeviceAttributeCanUseStreamWaitValue)) throw Skip{"streams cannot wait for a value"};
  uint64_t *value;
  OK(hipExtMallocWithFlags((void **)&value, sizeof *value, hipMallocSignalMemory));
  Stream stream;
  for (uint64_t round = 2; round < 5; round++) {
    OK(hipStreamWaitValue64(stream, value, round, hipStreamWaitValueEq, ~0ull));
    usleep(20000);
    RETURNS(hipErrorNotReady, hipStreamQuery(stream));
    (void)hipGetLastError();
    __atomic_store_n(value, round, __ATOMIC_RELEASE);
    OK(hipStreamSynchronize(stream));
  }
  OK(hipFree(value));
}

CASE(atomics) {
  with_each_kind(3, [](int *words) {
    volatile int *flags = words;
    count_up<<<1, 1>>>(flags, words + 2, 100000);
    while (!flags[1]) std::this_thread::yield();
    int own = 0;
    for (flags[0] = 1; flags[1] != 2; own++) __atomic_fetch_add(words + 2, 1, __ATOMIC_RELAXED);
    OK(hipDeviceSynchronize());
    REQUIRE(words[2] == 100000 + own);
  });
}

// Meant for a session of 96 MiB.
CASE(quota) {
  for (int round = 0; round < 2; round++)
    with_each_kind(56 << 18, [](int *values) { round_trip(values + (55 << 18), 1000); });
}

CASE(advice) {
  int *values, answer = -7;
  OK(hipMallocManaged((void **)&values, 1 << 16));
  OK(hipMemAdvise(values, 1 << 15, hipMemAdviseSetReadMostly, 0));
  OK(hipMemRangeGetAttribute(&answer, 4, hipMemRangeAttributeReadMostly, values, 1 << 15));
  REQUIRE(answer == 1);
  OK(hipMemRangeGetAttribute(&answer, 4, hipMemRangeAttributeReadMostly, values, 1 << 16));
  REQUIRE(answer == 0);
  OK(hipMemPrefetchAsync(values, 1 << 16, 0));
  OK(hipDeviceSynchronize());
  OK(hipMemRangeGetAttribute(&answer, 4, hipMemRangeAttributeLastPrefetchLocation, values, 1 << 16));
  REQUIRE(answer == 0);
  OK(hipFree(values));
}

CASE(freed_managed) {
  int *values;
  OK(hipMallocManaged((void **)&values, 400));
  OK(hipFree(values));
  launch_add(values, 1);
}

CASE(past_registered) {
  int *values = (int *)calloc(200, sizeof(int));
  OK(hipHostRegister(values, 400, hipHostRegisterDefault));
  launch_add(values, 101);
}

CASE(ipc) {
  int *device, values[1000] = {};
  hipIpcMemHandle_t handle;
  OK(hipMalloc((void **)&device, sizeof values));
  launch_add(device, 1000);
  OK(hipIpcGetMemHandle(&handle, device));
  FILE *child = popen(("/proc/" + std::to_string(getpid()) + "/exe ipc_importer").c_str(), "w");
  fwrite(&handle, sizeof handle, 1, child);
  REQUIRE(pclose(child) == 0);
  launch_add(device, 1000);
  OK(hipMemcpy(values, device, sizeof values, hipMemcpyDeviceToHost));
  for (int i = 0; i < 1000; i++) REQUIRE(values[i] == 3 * i);
  OK(hipFree(device));
}

CASE(ipc_importer) {
  int *device;
  hipIpcMemHandle_t handle;
  REQUIRE(fread(&handle, sizeof handle, 1, stdin) == 1);
  OK(hipIpcOpenMemHandle((void **)&device, handle, hipIpcMemLazyEnablePeerAccess));
  launch_add(device, 1000);
  OK(hipIpcCloseMemHandle(device));
}

#if HIP_VERSION_MAJOR >= 6
struct Range {
  hipMemAllocationProp kind = {};
  hipMemAccessDesc access = {};
  size_t part;
  char *start;

  Range() {
    kind.type = hipMemAllocationTypePinned;
    kind.location.type = access.location.type = hipMemLocationTypeDevice;
    kind.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
    access.flags = hipMemAccessFlagsProtReadWrite;
    OK(hipMemGetAllocationGranularity(&part, &kind, hipMemAllocationGranularityMinimum));
    part *= 4;
    OK(hipMemAddressReserve((void **)&start, 4 * part, 0, nullptr, 0));
  }

  hipMemGenericAllocationHandle_t create() {
    hipMemGenericAllocationHandle_t handle;
    OK(hipMemCreate(&handle, part, &kind, 0));
    return handle;
  }

  int *map(int index, hipMemGenericAllocationHandle_t handle) {
    OK(hipMemMap(start + index * part, part, 0, handle, 0));
    OK(hipMemSetAccess(start + index * part, part, &access, 1));
    return (int *)(start + index * part);
  }
};

static int element(int *device) {
  int value;
  OK(hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

CASE(virtual_memory) {
  Range range;
  int count = range.part / sizeof(int), file;
  auto first = range.create(), second = range.create();
  int *both = range.map(0, first), *upper = range.map(1, second);
  launch_add(both, 2 * count);
  REQUIRE(element(both + 7) == 7 && element(upper + 7) == count + 7);
  OK(hipMemUnmap(upper, range.part));
  int *moved = range.map(3, second);
  launch_add(moved, count);
  REQUIRE(element(moved + 7) == count + 14);

  hipMemGenericAllocationHandle_t imported;
  OK(hipMemExportToShareableHandle(&file, first, hipMemHandleTypePosixFileDescriptor, 0));
  OK(hipMemImportFromShareableHandle(&imported, &file, hipMemHandleTypePosixFileDescriptor));
  int *alias = range.map(2, imported);
  launch_add(alias, count);
  REQUIRE(element(both + 7) == 14);
  for (int *each : {both, alias, moved}) OK(hipMemUnmap(each, range.part));
  for (auto each : {first, second, imported}) OK(hipMemRelease(each));
  OK(hipMemAddressFree(range.start, 4 * range.part));
}

CASE(past_mapped) {
  Range range;
  launch_add(range.map(0, range.create()), range.part / sizeof(int) + 1);
}

CASE(read_only) {
  Range range;
  range.access.flags = hipMemAccessFlagsProtRead;
  launch_add(range.map(0, range.create()), 1);
}
#endif
