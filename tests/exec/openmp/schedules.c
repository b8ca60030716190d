/* Team-private arrays, barriers, single, dynamic schedules and atomics, in a region that is not SPMD. */
#include "check.h"

enum { TEAMS = 6, N = 1000, BINS = 16 };

int main(void) {
  int histogram[BINS] = {0}, want[BINS] = {0}, singles = 0;
  float largest = 0;
#pragma omp target teams distribute num_teams(TEAMS) thread_limit(128) map(histogram, singles) reduction(max : largest)
  for (int team = 0; team < TEAMS; team++) {
    int local[BINS] = {0};
#pragma omp parallel reduction(max : largest)
    {
#pragma omp for schedule(dynamic, 7)
      for (int i = 0; i < N; i++) {
#pragma omp atomic
        local[(i * i + team) % BINS] += DEVICE;
        largest = i * 0.5f + team > largest ? i * 0.5f + team : largest;
      }
#pragma omp single
#pragma omp atomic
      singles++;
    }
    for (int bin = 0; bin < BINS; bin++) {
#pragma omp atomic
      histogram[bin] += local[bin];
    }
  }
  for (int team = 0; team < TEAMS; team++)
    for (int i = 0; i < N; i++) want[(i * i + team) % BINS]++;
  for (int bin = 0; bin < BINS; bin++) CHECK(histogram[bin] == want[bin]);
  CHECK(singles == TEAMS && largest == (N - 1) * 0.5f + TEAMS - 1);
  puts("PASS");
}
