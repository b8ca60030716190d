/* Prints from an OpenMP target region. docs/exec.md has the command that builds it. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(64) reduction(+ : sum)
  for (int i = 0; i < 4; i++) {
    printf("iteration %d on the %s: half is %.1f\n", i, omp_is_initial_device() ? "host" : "device", i / 2.0);
    sum += i;
  }
  printf("sum %d\n", sum);
}
