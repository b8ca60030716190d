// What the test programs share. A program is a list of cases: it runs those that its arguments name, or else all,
// and prints "ok NAME" after each, or "skip NAME: why".
#pragma once

#include <hip/hip_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <vector>

#define REQUIRE(condition) require((condition), #condition, __FILE__, __LINE__)
#define RETURNS(status, call) returns((status), (call), #call, __FILE__, __LINE__)
#define OK(call) RETURNS(hipSuccess, call)

inline void require(bool holds, const char *text, const char *file, int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: %s does not hold\n", file, line, text);
  exit(1);
}

inline void returns(hipError_t wanted, hipError_t got, const char *text, const char *file, int line) {
  if (got == wanted) return;
  fprintf(stderr, "%s:%d: %s returned %s, not %s\n", file, line, text, hipGetErrorName(got), hipGetErrorName(wanted));
  exit(1);
}

// Whether the runtime that is loaded, whichever headers built the program, is at least this version.
inline bool runtime_is(int major, int minor) {
  int version;
  OK(hipRuntimeGetVersion(&version));
  return version >= major * 10000000 + minor * 100000;
}

inline int attribute(hipDeviceAttribute_t which) {
  int value;
  OK(hipDeviceGetAttribute(&value, which, 0));
  return value;
}

template <class T> std::vector<T> download(const T *device, size_t count) {
  std::vector<T> host(count);
  OK(hipMemcpy(host.data(), device, count * sizeof(T), hipMemcpyDeviceToHost));
  return host;
}

template <class T> std::vector<T> sequence(size_t count, T first = 0, T step = 1) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; i++) values[i] = first + step * i;
  return values;
}

template <class T> struct Buffer {
  T *data;
  size_t count;

  explicit Buffer(const std::vector<T> &values) : count(values.size()) {
    OK(hipMalloc((void **)&data, bytes()));
    OK(hipMemcpy(data, values.data(), bytes(), hipMemcpyHostToDevice));
  }
  explicit Buffer(size_t count) : Buffer(std::vector<T>(count)) {}
  Buffer(const Buffer &) = delete;
  ~Buffer() { OK(hipFree(data)); }

  size_t bytes() const { return count * sizeof(T); }
  std::vector<T> get() const { return download(data, count); }
};

struct Stream {
  hipStream_t handle;

  explicit Stream(unsigned flags = hipStreamNonBlocking) { OK(hipStreamCreateWithFlags(&handle, flags)); }
  Stream(const Stream &) = delete;
  ~Stream() { OK(hipStreamDestroy(handle)); }
  operator hipStream_t() const { return handle; }
};

__device__ inline unsigned global_id() { return blockIdx.x * blockDim.x + threadIdx.x; }

// x = x * factor + term. Two of these do not commute, so a result shows their order.
static __global__ void affine(int *x, int factor, int term) { x[global_id()] = x[global_id()] * factor + term; }

struct Skip {
  const char *reason;
};

struct Case {
  const char *name;
  void (*run)();
};

inline std::vector<Case> &cases() {
  static std::vector<Case> all;
  return all;
}

#define CASE(name)                                                                 \
  static void name##_case();                                                       \
  static const bool name##_listed = (cases().push_back({#name, name##_case}), true); \
  static void name##_case()

int main(int argc, char **argv) {
  for (const Case &each : cases()) {
    bool wanted = argc == 1;
    for (int i = 1; i < argc; i++) wanted |= strcmp(argv[i], each.name) == 0;
    if (!wanted) continue;
    try {
      each.run();
      OK(hipDeviceSynchronize());
      OK(hipGetLastError());
      printf("ok %s\n", each.name);
    } catch (Skip skip) {
      printf("skip %s: %s\n", each.name, skip.reason);
    }
    fflush(stdout);
  }
}
