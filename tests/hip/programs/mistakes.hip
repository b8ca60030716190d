// Each case has a bug, and is run alone.
#include <assert.h>

#include "check.h"

__attribute__((noinline)) static int *make_table(size_t count) {
  int *table;
  OK(hipMalloc(&table, count * sizeof(int)));  // allocates
  return table;
}

CASE(past_the_end) { affine<<<1, 64>>>(make_table(60), 1, 1); }

CASE(after_free) {
  int *table = make_table(64);
  OK(hipFree(table));  // frees
  affine<<<1, 64>>>(table, 1, 1);
}

CASE(past_the_end_of_managed_memory) {
  int *table;
  OK(hipMallocManaged(&table, 4096));
  affine<<<17, 64>>>(table, 1, 1);
}

CASE(ordinary_host_memory) {
  std::vector<int> host(64);
  affine<<<1, 64>>>(host.data(), 1, 1);
}

__global__ void insist(int count) { assert(count > 5); }

CASE(false_assertion) { insist<<<1, 1>>>(5); }

__global__ void reverse_without_barrier(int *x) {
  __shared__ int staged[128];
  staged[threadIdx.x] = x[threadIdx.x];
  x[threadIdx.x] = staged[127 - threadIdx.x];
}

CASE(race) { reverse_without_barrier<<<1, 128>>>(Buffer<int>(128).data); }
