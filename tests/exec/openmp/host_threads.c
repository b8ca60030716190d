/* More host threads than the runtime has queues, each launching and copying at once. */
#include "check.h"

enum { THREADS = 8, ROUNDS = 10, N = 700 };

int main(void) {
#pragma omp parallel num_threads(THREADS)
  {
    int me = omp_get_thread_num(), values[N] = {0};
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp target teams distribute parallel for map(values)
      for (int i = 0; i < N; i++) values[i] += (me + i) * DEVICE;
    }
    for (int i = 0; i < N; i++) CHECK(values[i] == ROUNDS * (me + i));
  }
  puts("PASS");
}
