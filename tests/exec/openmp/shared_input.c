/* Host threads send one large array to two devices at once, so it is locked several times over. Needs --devices 2. */
#include "check.h"

enum { N = 400000, STRIDE = 97 };

int main(void) {
  int *input = malloc(N * sizeof *input);
  long want = 0;
  for (int i = 0; i < N; i++) input[i] = i % 1001;
  for (int i = 0; i < N; i += STRIDE) want += input[i];
#pragma omp parallel num_threads(4)
  for (int round = 0; round < 4; round++) {
    long sum = 0;
    int device = omp_get_thread_num() % 2;
#pragma omp target teams distribute parallel for device(device) map(to : input[0 : N]) reduction(+ : sum) num_teams(2)
    for (int i = 0; i < N; i += STRIDE) sum += input[i] * DEVICE;
    CHECK(sum == want);
  }
  puts("PASS");
}
