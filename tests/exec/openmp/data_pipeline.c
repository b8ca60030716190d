/* Chunks enter, are computed on, updated and leave, all without waiting. */
#include "check.h"

enum { CHUNKS = 8, N = 3000 };

int main(void) {
  long *all = malloc(CHUNKS * N * sizeof *all);
  for (int i = 0; i < CHUNKS * N; i++) all[i] = i;
  for (int k = 0; k < CHUNKS; k++) {
    long *chunk = all + k * N;
#pragma omp target enter data nowait depend(out : chunk[0]) map(alloc : chunk[0 : N])
#pragma omp target update nowait depend(inout : chunk[0]) to(chunk[0 : N])
#pragma omp target teams distribute parallel for nowait depend(inout : chunk[0])
    for (int i = 0; i < N; i++) chunk[i] = chunk[i] * chunk[i] * DEVICE + k;
#pragma omp target exit data nowait depend(inout : chunk[0]) map(from : chunk[0 : N])
  }
#pragma omp taskwait
  for (long i = 0; i < CHUNKS * N; i++) CHECK(all[i] == i * i + i / N);
  puts("PASS");
}
