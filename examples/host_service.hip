// Each work-item asks the client for the name of a Unicode character. host_service.py answers.
#include <hip/hip_runtime.h>
#include <wavepool.h>

constexpr uint32_t CHARACTER_NAME = 1;

__global__ void name_characters(uint32_t first) {
  uint32_t character = first + threadIdx.x;
  char name[64];
  int length = min(wp_host_call(CHARACTER_NAME, &character, sizeof character, name, sizeof name), sizeof name);
  printf("U+%04X is %.*s\n", character, length, name);
}
