/* Collapsed loops of two and three levels, with sizes known only at run time. */
#include "check.h"

int main(int count, char **arguments) {
  int rows = 36 + count, columns = 29, inner = 23;
  double(*a)[inner] = malloc(rows * sizeof *a), (*b)[columns] = malloc(inner * sizeof *b);
  double(*c)[columns] = malloc(rows * sizeof *c);
  for (int k = 0; k < inner; k++) {
    for (int i = 0; i < rows; i++) a[i][k] = i - k;
    for (int j = 0; j < columns; j++) b[k][j] = (j * k) % 7;
  }
  long total = 0, want_total = 0;
#pragma omp target data map(to : a[0 : rows], b[0 : inner]) map(from : c[0 : rows])
  {
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < columns; j++) {
        double sum = 0;
        for (int k = 0; k < inner; k++) sum += a[i][k] * b[k][j];
        c[i][j] = sum * DEVICE;
      }
#pragma omp target teams distribute parallel for collapse(3) reduction(+ : total)
    for (int i = 0; i < rows; i++)
      for (int j = 0; j < columns; j++)
        for (int k = 0; k < inner; k++) total += (long)(a[i][k] * b[k][j]);
  }
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) {
      long want = 0;
      for (int k = 0; k < inner; k++) want += (i - k) * ((j * k) % 7);
      CHECK(c[i][j] == want);
      want_total += want;
    }
  CHECK(total == want_total);
  puts("PASS");
}
