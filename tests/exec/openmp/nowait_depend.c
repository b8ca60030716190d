/* A diamond of deferred target tasks, with a host task in the middle, several times over. */
#include "check.h"

enum { N = 5000, ROUNDS = 5 };
static int a[N], b[N], c[N], d[N];

int main(void) {
  for (int round = 1; round <= ROUNDS; round++) {
#pragma omp target teams distribute parallel for nowait depend(out : a) map(from : a)
    for (int i = 0; i < N; i++) a[i] = i * round * DEVICE;
#pragma omp target teams distribute parallel for nowait depend(in : a) depend(out : b) map(to : a) map(from : b)
    for (int i = 0; i < N; i++) b[i] = a[i] + 1;
#pragma omp task depend(in : a) depend(out : c)
    for (int i = 0; i < N; i++) c[i] = 2 * a[i];
#pragma omp target teams distribute parallel for nowait depend(in : b, c) depend(inout : d) map(to : b, c) map(d)
    for (int i = 0; i < N; i++) d[i] += b[i] + c[i];
  }
#pragma omp taskwait
  for (int i = 0; i < N; i++) CHECK(d[i] == 3 * i * ROUNDS * (ROUNDS + 1) / 2 + ROUNDS);
  puts("PASS");
}
