/* Memory allocated on the device from the host and from a kernel, with plain and rectangular copies. */
#include "check.h"

enum { SIDE = 16, N = SIDE * SIDE };

int main(void) {
  int host = omp_get_initial_device(), values[SIDE][SIDE], corner[4][4], sums[64];
  int *grid = omp_target_alloc(sizeof values, 0);
  CHECK(grid);
  for (int i = 0; i < N; i++) values[i / SIDE][i % SIDE] = i;
  CHECK(!omp_target_memcpy(grid, values, sizeof values, 0, 0, 0, host));
#pragma omp target teams distribute parallel for is_device_ptr(grid)
  for (int i = 0; i < N; i++) grid[i] *= 2 * DEVICE;
  size_t volume[] = {4, 4}, origin[] = {0, 0}, from[] = {5, 7}, whole[] = {SIDE, SIDE};
  CHECK(!omp_target_memcpy_rect(corner, grid, sizeof(int), 2, volume, origin, from, volume, whole, host, 0));
  for (int i = 0; i < 16; i++) CHECK(corner[i / 4][i % 4] == 2 * values[5 + i / 4][7 + i % 4]);

  CHECK(!omp_target_associate_ptr(values, grid, sizeof values, 0, 0));
#pragma omp target update from(values)
  CHECK(values[SIDE - 1][SIDE - 1] == 2 * (N - 1));
  CHECK(!omp_target_disassociate_ptr(values, 0));
  omp_target_free(grid, 0);

#pragma omp target teams distribute parallel for map(from : sums)
  for (int i = 0; i < 64; i++) {
    volatile int *scratch = malloc((i + 1) * sizeof *scratch);
    for (int k = 0; k <= i; k++) scratch[k] = k;
    sums[i] = 0;
    for (int k = 0; k <= i; k++) sums[i] += scratch[k];
    free((void *)scratch);
  }
  for (int i = 0; i < 64; i++) CHECK(sums[i] == i * (i + 1) / 2);
  puts("PASS");
}
