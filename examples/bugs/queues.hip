// The kernel is right. The host makes each of two queues wait for the other: see run.py.
#include <hip/hip_runtime.h>

extern "C" __global__ void count(int *total) { atomicAdd(total, 1); }
