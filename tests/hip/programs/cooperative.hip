#include "check.h"

#include <hip/hip_cooperative_groups.h>

// Each round moves every value one workgroup along, so it is right only if all workgroups meet between the steps.
__global__ void rotate(int *x, int rounds) {
  cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  for (int round = 0; round < rounds; round++) {
    int value = x[(grid.thread_rank() + blockDim.x) % grid.size()];
    grid.sync();
    x[grid.thread_rank()] = value;
    grid.sync();
  }
}

static void check_rotation(int groups, int items) {
  int rounds = 3, count = groups * items;
  Buffer<int> x(sequence<int>(count));
  void *arguments[] = {&x.data, &rounds};
  OK(hipLaunchCooperativeKernel((const void *)rotate, dim3(groups), dim3(items), arguments, 0, nullptr));
  std::vector<int> got = x.get();
  for (int i = 0; i < count; i++) REQUIRE(got[i] == (i + rounds * items) % count);
}

static int resident_groups(int items) {
  int per_unit;
  OK(hipOccupancyMaxActiveBlocksPerMultiprocessor(&per_unit, (const void *)rotate, items, 0));
  return per_unit * attribute(hipDeviceAttributeMultiprocessorCount);
}

CASE(grid_sync) {
  REQUIRE(attribute(hipDeviceAttributeCooperativeLaunch));
  check_rotation(1, 64);
  check_rotation(5, 96);
}

CASE(the_largest_grid_that_occupancy_allows) {
  for (int items : {64, 256, 1024}) check_rotation(resident_groups(items), items);
}

CASE(a_larger_one_is_refused) {
  int *x = nullptr, rounds = 0;
  void *arguments[] = {&x, &rounds};
  dim3 grid(4 * resident_groups(256));
  RETURNS(hipErrorCooperativeLaunchTooLarge,
          hipLaunchCooperativeKernel((const void *)rotate, grid, dim3(256), arguments, 0, nullptr));
  (void)hipGetLastError();
}
