/* Kernels follow host pointers through host and shared allocations, with no mapping. */
#include "check.h"

void *llvm_omp_target_alloc_host(size_t, int);
void *llvm_omp_target_alloc_shared(size_t, int);

struct node {
  struct node *next;
  int value;
};

int main(void) {
  enum { N = 100 };
  struct node *nodes = llvm_omp_target_alloc_shared(N * sizeof *nodes, 0);
  int *total = llvm_omp_target_alloc_host(sizeof *total, 0);
  CHECK(nodes && total);
  for (int i = 0; i < N; i++) nodes[i] = (struct node){i + 1 < N ? &nodes[i + 1] : NULL, i};
  for (int round = 0; round < 3; round++) {
    *total = 0;
#pragma omp target is_device_ptr(nodes, total)
    for (struct node *at = nodes; at; at = at->next) *total += DEVICE * at->value++;
    CHECK(*total == N * (N - 1) / 2 + round * N + round * 1000);
    nodes[17].value += 1000;
  }
  puts("PASS");
}
