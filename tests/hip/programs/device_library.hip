#include <assert.h>

#include "check.h"

__global__ void greet(const int *x) {
  assert(x[threadIdx.x] == threadIdx.x);
  if (threadIdx.x == 69) printf("item %d of %s has %.2f and %#llx\n", x[threadIdx.x], "greet", 1.5, 1ull << 40);
}

CASE(printf_and_a_true_assertion) {
  Buffer<int> x(sequence<int>(70));
  greet<<<1, 70>>>(x.data);
}

__global__ void make_lists(int **lists) {
  int count = global_id() + 1, *list = (int *)malloc(count * sizeof(int));
  for (int i = 0; i < count; i++) list[i] = i + 1;
  lists[global_id()] = list;
}

__global__ void sum_and_free(int **lists, int *sums) {
  for (int i = 0; i <= global_id(); i++) sums[global_id()] += lists[global_id()][i];
  free(lists[global_id()]);
}

CASE(malloc_outlives_its_kernel) {
  Buffer<int *> lists(80);
  Buffer<int> sums(80);
  make_lists<<<2, 40>>>(lists.data);
  sum_and_free<<<2, 40>>>(lists.data, sums.data);
  std::vector<int> got = sums.get();
  for (int i = 0; i < 80; i++) REQUIRE(got[i] == (i + 1) * (i + 2) / 2);
}
