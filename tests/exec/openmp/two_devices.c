/* Each device has its own copy of a global, and data moves between the two. Needs --devices 2. */
#include "check.h"

enum { N = 2000 };
int calls = 10;
#pragma omp declare target(calls)

int main(void) {
  CHECK(omp_get_num_devices() == 2);
  int *on[2], seen[2], result[N];
  for (int device = 0; device < 2; device++) CHECK(on[device] = omp_target_alloc(sizeof result, device));
  int *first = on[0], *second = on[1];
#pragma omp target teams distribute parallel for device(0) is_device_ptr(first)
  for (int i = 0; i < N; i++) first[i] = 3 * i * DEVICE;
  CHECK(!omp_target_memcpy(second, first, sizeof result, 0, 0, 1, 0));
#pragma omp target teams distribute parallel for device(1) is_device_ptr(second) map(from : result)
  for (int i = 0; i < N; i++) result[i] = second[i] + omp_get_device_num();
  for (int i = 0; i < N; i++) CHECK(result[i] == 3 * i + 1);

  for (int step = 0; step < 3; step++) {
#pragma omp target device(step % 2) map(from : seen[step % 2 : 1])
    seen[step % 2] = ++calls;
  }
  CHECK(seen[0] == 12 && seen[1] == 11 && calls == 10);
  puts("PASS");
}
