// Cases for memory that host and kernels share. The arguments name those to run.
#include <hip/hip_runtime.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>

#define CHECK(condition) \
  if (!(condition)) printf("FAIL: line %d: %s\n", __LINE__, #condition), fflush(stdout), _exit(1)
#define TRY(call) CHECK((call) == hipSuccess)

static char *self;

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
  TRY(hipDeviceSynchronize());
}

static void round_trip(int *values, int count) {
  for (int round = 1; round <= 2; round++) {
    for (int i = 0; i < count; i++) values[i] = round * 1000;
    launch_add(values, count);
    for (int i = 0; i < count; i++) CHECK(values[i] == round * 1000 + i);
  }
}

// Runs `use` on pinned, managed and registered memory in turn.
template <typename Use> static void with_each_kind(int count, Use use) {
  int *values;
  TRY(hipHostMalloc((void **)&values, count * sizeof(int), hipHostMallocCoherent));
  memset(values, 0, count * sizeof(int));
  use(values);
  TRY(hipHostFree(values));
  TRY(hipMallocManaged((void **)&values, count * sizeof(int)));
  memset(values, 0, count * sizeof(int));
  use(values);
  TRY(hipFree(values));
  values = (int *)calloc(count, sizeof(int));
  TRY(hipHostRegister(values, count * sizeof(int), hipHostRegisterDefault));
  use(values);
  TRY(hipHostUnregister(values));
  free(values);
}

static void attributes() {
  for (auto attribute : {hipDeviceAttributeManagedMemory, hipDeviceAttributeConcurrentManagedAccess,
                         hipDeviceAttributeCanMapHostMemory}) {
    int value = 0;
    TRY(hipDeviceGetAttribute(&value, attribute, 0));
    CHECK(value == 1);
  }
}

static void same_address() {
  for (int count : {5, 600000}) with_each_kind(count, [&](int *values) { round_trip(values, count); });
}

static void system_calls_write() {
  with_each_kind(500000, [](int *values) {
    round_trip(values, 500000);
    int ends[2], number = 77;
    CHECK(pipe(ends) == 0 && write(ends[1], &number, 4) == 4 && read(ends[0], values + 400000, 4) == 4);
    launch_add(values, 500000);
    CHECK(values[400000] == 400077);
  });
}

static void copies() {
  const int count = 3000001;
  int *device, *plain = (int *)malloc(count * sizeof(int));
  TRY(hipMalloc((void **)&device, count * sizeof(int)));
  with_each_kind(count, [&](int *values) {
    for (int i = 0; i < count; i++) plain[i] = 3 * i;
    TRY(hipMemcpy(values, plain, count * sizeof(int), hipMemcpyDefault));
    TRY(hipMemcpy(device, values, count * sizeof(int), hipMemcpyDefault));
    launch_add(device, count);
    TRY(hipMemcpy(values, device, count * sizeof(int), hipMemcpyDefault));
    TRY(hipMemcpy(plain, device, count * sizeof(int), hipMemcpyDefault));
    for (int i = 0; i < count; i++) CHECK(values[i] == 4 * i && plain[i] == 4 * i);
  });
  TRY(hipFree(device));
  free(plain);
}

static void stack_and_statics() {
  static int fixed[3000];
  int local[3000];
  for (int *values : {fixed, local}) {
    TRY(hipHostRegister(values, sizeof local, hipHostRegisterDefault));
    void *device;
    TRY(hipHostGetDevicePointer(&device, values, 0));
    CHECK(device == values || HIP_VERSION_MAJOR == 5);  // which needs a second address, and has both
    launch_add((int *)device, 3000);
    round_trip(values, 3000);
    TRY(hipHostUnregister(values));
    CHECK(values[2999] == 4999);
  }
}

// Two registrations share a page with each other, and with a counter that another thread keeps changing.
static void neighbours() {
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
    TRY(hipHostRegister(page->first, sizeof page->first, hipHostRegisterDefault));
    TRY(hipHostRegister(page->second, sizeof page->second, hipHostRegisterDefault));
    round_trip(page->first, 100);
    TRY(hipHostUnregister(page->first));
    round_trip(page->second, 100);
    TRY(hipHostUnregister(page->second));
  }
  stop = true;
  other.join();
  CHECK(page->counter == counted);
}

static void shared_mapping() {
  int file = memfd_create("shared", 0), seen;
  CHECK(ftruncate(file, 8192) == 0);
  int *values = (int *)mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  TRY(hipHostRegister(values, 8192, hipHostRegisterDefault));
  round_trip(values, 2048);
  CHECK(pread(file, &seen, 4, 4000) == 4 && seen == 3000);
  TRY(hipHostUnregister(values));
}

static void forked_child() {
  int local[64] = {5};
  TRY(hipHostRegister(local, sizeof local, hipHostRegisterDefault));
  round_trip(local, 64);
  if (fork() == 0) {
    int before = local[1];
    *(volatile int *)&local[1] = -1;
    _exit(before != 2001);
  }
  int status;
  CHECK(wait(&status) > 0 && status == 0 && local[1] == 2001);
  round_trip(local, 64);
  TRY(hipHostUnregister(local));
}

static void polling() {
  const int count = 100000, rounds = 20;
  with_each_kind(count + 2, [&](int *data) {
    volatile int *flags = data + count;
    answer<<<1, 1>>>(flags, data, count, rounds);
    for (int round = 1; round <= rounds; round++) {
      for (int i = 0; i < count; i += 97) data[i] = round + i;
      __atomic_store_n(flags, round, __ATOMIC_RELEASE);
      while (__atomic_load_n(flags + 1, __ATOMIC_ACQUIRE) != round) std::this_thread::yield();
      for (int i = 0; i < count; i += 97) CHECK(data[i] == 2 * (round + i));
    }
    TRY(hipDeviceSynchronize());
  });
}

static void atomics() {
  with_each_kind(3, [](int *words) {
    volatile int *flags = words;
    count_up<<<1, 1>>>(flags, words + 2, 100000);
    while (!flags[1]) std::this_thread::yield();
    int own = 0;
    for (flags[0] = 1; flags[1] != 2; own++) __atomic_fetch_add(words + 2, 1, __ATOMIC_RELAXED);
    TRY(hipDeviceSynchronize());
    CHECK(words[2] == 100000 + own);
  });
}

// Meant for a session of 96 MiB.
static void quota() {
  for (int round = 0; round < 2; round++)
    with_each_kind(56 << 18, [](int *values) { round_trip(values + (55 << 18), 1000); });
}

static void advice() {
  int *values, answer = -7;
  TRY(hipMallocManaged((void **)&values, 1 << 16));
  TRY(hipMemAdvise(values, 1 << 15, hipMemAdviseSetReadMostly, 0));
  TRY(hipMemRangeGetAttribute(&answer, 4, hipMemRangeAttributeReadMostly, values, 1 << 15));
  CHECK(answer == 1);
  TRY(hipMemRangeGetAttribute(&answer, 4, hipMemRangeAttributeReadMostly, values, 1 << 16));
  CHECK(answer == 0);
  TRY(hipMemPrefetchAsync(values, 1 << 16, 0));
  TRY(hipDeviceSynchronize());
  TRY(hipMemRangeGetAttribute(&answer, 4, hipMemRangeAttributeLastPrefetchLocation, values, 1 << 16));
  CHECK(answer == 0);
  TRY(hipFree(values));
}

static void past_registered() {
  int *values = (int *)calloc(200, sizeof(int));
  TRY(hipHostRegister(values, 400, hipHostRegisterDefault));
  launch_add(values, 101);
}

static void ipc() {
  int *device, values[1000] = {};
  hipIpcMemHandle_t handle;
  TRY(hipMalloc((void **)&device, sizeof values));
  launch_add(device, 1000);
  TRY(hipIpcGetMemHandle(&handle, device));
  char command[4200];
  snprintf(command, sizeof command, "'%s' ipc_importer", self);
  FILE *child = popen(command, "w");
  fwrite(&handle, sizeof handle, 1, child);
  CHECK(pclose(child) == 0);
  launch_add(device, 1000);
  TRY(hipMemcpy(values, device, sizeof values, hipMemcpyDeviceToHost));
  for (int i = 0; i < 1000; i++) CHECK(values[i] == 3 * i);
  TRY(hipFree(device));
}

static void ipc_importer() {
  int *device;
  hipIpcMemHandle_t handle;
  CHECK(fread(&handle, sizeof handle, 1, stdin) == 1);
  TRY(hipIpcOpenMemHandle((void **)&device, handle, hipIpcMemLazyEnablePeerAccess));
  launch_add(device, 1000);
  TRY(hipIpcCloseMemHandle(device));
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
    TRY(hipMemGetAllocationGranularity(&part, &kind, hipMemAllocationGranularityMinimum));
    part *= 4;
    TRY(hipMemAddressReserve((void **)&start, 4 * part, 0, nullptr, 0));
  }

  hipMemGenericAllocationHandle_t create() {
    hipMemGenericAllocationHandle_t handle;
    TRY(hipMemCreate(&handle, part, &kind, 0));
    return handle;
  }

  int *map(int index, hipMemGenericAllocationHandle_t handle) {
    TRY(hipMemMap(start + index * part, part, 0, handle, 0));
    TRY(hipMemSetAccess(start + index * part, part, &access, 1));
    return (int *)(start + index * part);
  }
};

static int element(int *device) {
  int value;
  TRY(hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

static void virtual_memory() {
  Range range;
  int count = range.part / sizeof(int), file;
  auto first = range.create(), second = range.create();
  int *both = range.map(0, first), *upper = range.map(1, second);
  launch_add(both, 2 * count);
  CHECK(element(both + 7) == 7 && element(upper + 7) == count + 7);
  TRY(hipMemUnmap(upper, range.part));
  int *moved = range.map(3, second);
  launch_add(moved, count);
  CHECK(element(moved + 7) == count + 14);

  hipMemGenericAllocationHandle_t imported;
  TRY(hipMemExportToShareableHandle(&file, first, hipMemHandleTypePosixFileDescriptor, 0));
  TRY(hipMemImportFromShareableHandle(&imported, &file, hipMemHandleTypePosixFileDescriptor));
  int *alias = range.map(2, imported);
  launch_add(alias, count);
  CHECK(element(both + 7) == 14);
  for (int *each : {both, alias, moved}) TRY(hipMemUnmap(each, range.part));
  for (auto each : {first, second, imported}) TRY(hipMemRelease(each));
  TRY(hipMemAddressFree(range.start, 4 * range.part));
}

static void past_mapped() {
  Range range;
  launch_add(range.map(0, range.create()), range.part / sizeof(int) + 1);
}

static void read_only() {
  Range range;
  range.access.flags = hipMemAccessFlagsProtRead;
  launch_add(range.map(0, range.create()), 1);
}
#endif

int main(int count, char **names) {
#define CASE(name) {#name, name}
  const struct {
    const char *name;
    void (*run)();
  } cases[] = {
      CASE(attributes), CASE(same_address), CASE(system_calls_write), CASE(copies), CASE(stack_and_statics),
      CASE(neighbours), CASE(shared_mapping), CASE(forked_child), CASE(polling), CASE(atomics), CASE(quota),
      CASE(advice), CASE(past_registered), CASE(ipc), CASE(ipc_importer),
#if HIP_VERSION_MAJOR >= 6
      CASE(virtual_memory), CASE(past_mapped), CASE(read_only),
#endif
  };
  self = names[0];
  for (int i = 1; i < count; i++)
    for (auto &each : cases)
      if (strcmp(each.name, names[i]) == 0) each.run(), printf("%s passed\n", each.name), fflush(stdout);
}
