#include <hip/hip_runtime.h>

extern "C" __global__ void answer(volatile int *words) {
  while (!words[0]) continue;
  words[1] = words[0] + 1;
}
