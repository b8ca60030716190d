#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                      \
  do {                                                        \
    if (!(condition)) {                                       \
      printf("FAIL: line %d: %s\n", __LINE__, #condition);    \
      exit(1);                                                \
    }                                                         \
  } while (0)

/* 1 on the device. Results are scaled by it, so that running on the host cannot pass. */
#define DEVICE (!omp_is_initial_device())
