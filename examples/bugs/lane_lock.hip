// Each lane takes the lock for itself. The winner cannot leave the loop before the losers of its own wave do.
#include <hip/hip_runtime.h>
#include <wavepool.h>

extern "C" __global__ void buggy(unsigned *lock, int *count) {
  while (atomicCAS(lock, 0u, 1u) != 0) {}  // reported
  __threadfence();
  *count += 1;
  __threadfence();
  atomicExch(lock, 0u);
}

extern "C" __global__ void mended(wp_wave_lock_t *lock, int *count) {
  int lanes = __popcll(__ballot(1));
  wp_wave_lock_set(lock);
  if (threadIdx.x % warpSize == 0) *count += lanes;
  wp_wave_lock_unset(lock);
}
