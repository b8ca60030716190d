// What the bundled headers offer, and some bugs, for any chip.
#include <hip/hip_runtime.h>
#include <wavepool.h>

__device__ wp_wave_lock_t lock;
__device__ int guarded;

// Each work-item leaves a row of results.
extern "C" __global__ void headers(int (*rows)[6]) {
  long long cycles = clock64(), time = wall_clock64();
  int id = threadIdx.x, *row = rows[id], *own = (int *)malloc(sizeof(int));
  *own = id;
  row[0] = __shfl_xor(*own, warpSize - 1);
  free(own);
  row[1] = wp_block_sum(id);
  wp_wave_lock_set(&lock);
  if (id % warpSize == 0) guarded++;
  wp_wave_lock_unset(&lock);
  __syncthreads();
  row[2] = guarded;
  row[3] = __byte_perm(id, 0x100, 0x1150);
  if (id == 70) printf("%s %d %.1f\n", "item", id, id / 4.0);
  row[4] = clock64() != cycles;
  row[5] = wall_clock64() > time;
}

extern "C" __global__ void overrun(int *out) {
  out[threadIdx.x + 1] = 1;  // past the end
}

extern "C" __global__ void race(int *out) {
  __shared__ int tile[128];
  tile[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = tile[127 - threadIdx.x];
}

extern "C" __global__ void uninit(int *out) {
  __shared__ int tile[256];
  tile[threadIdx.x] = out[0];
  __syncthreads();
  if (tile[threadIdx.x + 1]) out[1] = 1;
}

extern "C" __global__ void waitcnt(int *out) {
  int value;
#if defined(__GFX11__) || defined(__GFX12__)
  asm volatile("s_load_b32 s20, %1, 0\nv_mov_b32 %0, s20" : "=v"(value) : "s"(out) : "s20");
#else
  asm volatile("s_load_dword s20, %1, 0\nv_mov_b32 %0, s20" : "=v"(value) : "s"(out) : "s20");
#endif
  out[threadIdx.x] = value;
}

extern "C" __global__ void stuck(int *flag) {
  while (!__hip_atomic_load(flag, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) {}
}
