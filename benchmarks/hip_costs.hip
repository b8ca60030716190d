// Reads the names of measurements, and answers each with its time in milliseconds.
#include <hip/hip_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>

#define TRY(call) \
  if ((call) != hipSuccess) fprintf(stderr, "%s failed\n", #call), exit(1)

__global__ void empty() {}

int main() {
  const size_t size = 64 << 20;
  void *device, *pinned, *ballast = nullptr, *plain = malloc(size), *other = malloc(size);
  TRY(hipMalloc(&device, size));
  auto copy = [&](void *to, void *from) { TRY(hipMemcpy(to, from, size, hipMemcpyDefault)); };
  std::map<std::string, std::function<void()>> actions = {
      {"waited",
       [] {
         for (int i = 0; i < 1000; i++) {
           empty<<<1, 1>>>();
           TRY(hipDeviceSynchronize());
         }
       }},
      {"queued",
       [] {
         for (int i = 0; i < 10000; i++) empty<<<1, 1>>>();
         TRY(hipDeviceSynchronize());
       }},
      {"pin",
       [&] {
         TRY(hipHostMalloc(&ballast, 4 * size));
         pinned = memset(ballast, 1, 4 * size);
         memset(plain, 2, size);
       }},
      {"memcpy", [&] { memcpy(other, plain, size); }},
      {"upload", [&] { copy(device, plain); }},
      {"download", [&] { copy(plain, device); }},
      {"pinned-upload", [&] { copy(device, pinned); }},
      {"pinned-download", [&] { copy(pinned, device); }},
  };
  for (char name[32]; scanf("%31s", name) == 1; fflush(stdout)) {
    auto start = std::chrono::steady_clock::now();
    actions.at(name)();
    printf("%f\n", std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
}
