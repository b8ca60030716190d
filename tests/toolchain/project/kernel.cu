#include <hip/hip_runtime_api.h>

#include "factor.h"

static __managed__ int result;
static __global__ void apply(int value) { result = scale(value); }

int scaled_on_the_device(int value) {
  apply<<<1, 1>>>(value);
  return hipDeviceSynchronize() == hipSuccess ? result : -1;
}
