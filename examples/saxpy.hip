// y = a * x + y, with a line from each wavefront.
#include <hip/hip_runtime.h>
#include <wavepool.h>

__global__ void saxpy(float a, const float *x, float *y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  y[i] = a * x[i] + y[i];

  float total = wp_wave_sum(y[i]);
  int lanes = __popcll(__activemask());
  if (__lane_id() == 0)
    printf("workgroup %u, wave %u: %2d lanes wrote a total of %g\n", blockIdx.x, wp_wave_id(), lanes, total);
}
