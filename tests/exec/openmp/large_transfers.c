/* Sizes on both sides of 1 MiB, from which the runtime locks the program's memory in place of staging it. */
#include "check.h"

int main(void) {
  const size_t sizes[] = {(1 << 20) - 1, 1 << 20, (1 << 20) + 1, (24 << 20) + 3};
  for (int round = 0; round < 4; round++) {
    size_t size = sizes[round];
    unsigned char *block = malloc(size + 2), *bytes = block + 1;
    block[0] = block[size + 1] = 0xAA;
    for (size_t i = 0; i < size; i++) bytes[i] = (unsigned char)(i * 7 + (i >> 12));
#pragma omp target teams distribute parallel for map(bytes[0 : size])
    for (size_t i = 0; i < size; i += 61) bytes[i] += DEVICE;
    for (size_t i = 0; i < size; i++) CHECK(bytes[i] == (unsigned char)(i * 7 + (i >> 12) + (i % 61 == 0)));
    CHECK(block[0] == 0xAA && block[size + 1] == 0xAA);
    free(block);
  }
  puts("PASS");
}
