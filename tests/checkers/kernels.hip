// A comment names a line for the tests. Workgroups have 256 work-items unless a test says otherwise.
#include <hip/hip_runtime.h>
#include <wavepool.h>

#define KERNEL extern "C" __global__ void
#define T threadIdx.x
#define WAVE (threadIdx.x / warpSize)
#define LANE (threadIdx.x % warpSize)
#define PEEK(p) __scoped_atomic_load_n(p, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)
#define POKE(p, v) __scoped_atomic_store_n(p, v, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)
#define KEEP() asm volatile("" ::: "memory")

KERNEL sgemm(const float *a, const float *b, float *c, unsigned n, unsigned k) {
  __shared__ float left[16][16], right[16][16];
  unsigned x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 16 + x, row = blockIdx.y * 16 + y;
  float sum = 0;
#pragma unroll 1
  for (unsigned at = 0; at < k; at += 16) {
    left[y][x] = a[row * k + at + x];
    right[y][x] = b[(at + y) * n + column];
    __syncthreads();
    for (int j = 0; j < 16; j++) sum += left[y][j] * right[j][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}

// Each of these races if `wrong` is set, and otherwise does not.

KERNEL stores(int *out, int wrong) {
  __shared__ int value;
  value = wrong ? WAVE : 5;  // stores
  KEEP();
  __builtin_amdgcn_s_sleep(1);
  out[T] = value;
}

KERNEL bytes(int *out, int wrong) {
  __shared__ char cells[256];
  int own = LANE * (256 / warpSize) + WAVE;  // so that waves share dwords
  cells[own] = T;  // bytes
  KEEP();
  out[T] = cells[own ^ wrong];
  __syncthreads();
  if (T < 64) out[T] += ((int *)cells)[T];
}

KERNEL second_reader(int *out, int wrong) {
  __shared__ int value;
  if (T == 0) value = 1;
  __syncthreads();
  out[T] = value;  // second_reader
  KEEP();
  if (!wrong) __syncthreads();
  if (T == 255) value = 2;
  __syncthreads();
  out[T] += value;
}

KERNEL zero_then_add(int *out, int wrong) {
  __shared__ int sum;
  if (T == 0) sum = 0;  // zero_then_add
  if (!wrong) __syncthreads();
  atomicAdd(&sum, 1);
  __syncthreads();
  out[T] = sum;
}

KERNEL add_then_read(int *out, int wrong) {
  __shared__ int sum;
  if (T == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, 1);
  if (!wrong) __syncthreads();
  if (T == 255) out[0] = sum;  // add_then_read
}

KERNEL search(int *out, int wrong) {
  __shared__ int keys[256];
  keys[T] = T;
  if (!wrong) __syncthreads();
  int i = 0;
#pragma unroll 1
  while (i < 255 && keys[i] != (T + 70) % 256) i++;  // search
  out[T] = i;
}

// The flag is set before the reader first looks, or long after.
template <int Writer> __device__ __forceinline__ void hand_over(int *out, int wrong) {
  __shared__ int flag, data;
  if (T == 0) flag = data = 0;
  __syncthreads();
  if (T == Writer) {
    if (wrong) POKE(&flag, 1);
    __threadfence_block();
    data = 42;  // early_flag late_flag
    __threadfence_block();
    if (!wrong) POKE(&flag, 1);
  }
  __builtin_amdgcn_wave_barrier();
  if (T == 128) {
    while (!PEEK(&flag)) __builtin_amdgcn_s_sleep(1);
    __threadfence_block();
    out[0] = data;
  }
}
KERNEL early_flag(int *out, int wrong) { hand_over<0>(out, wrong); }
KERNEL late_flag(int *out, int wrong) { hand_over<255>(out, wrong); }

KERNEL last_to_arrive(int *out, int wrong) {
  __shared__ int arrived, parts[8];
  if (T == 0) arrived = 0;
  __syncthreads();
  if (LANE != 0) return;
  int waves = 256 / warpSize;
  parts[WAVE] = T;
  __threadfence_block();
  if (atomicAdd(&arrived, 1) != waves - 1 - wrong) return;
  __threadfence_block();
  for (int i = 0; i < waves; i++) out[i] = parts[i];  // last_to_arrive
}

KERNEL lds_lock(int *out, int wrong) {
  __shared__ int lock, total;
  if (T == 0) lock = total = 0;
  __syncthreads();
  for (int round = 0; round < 3 && LANE == 0; round++) {
    while (!wrong && atomicCAS(&lock, 0, 1)) __builtin_amdgcn_s_sleep(1);
    __threadfence_block();
    int seen = total;
    __builtin_amdgcn_s_sleep(1);
    total = seen + 1 + T;  // lds_lock
    __threadfence_block();
    if (!wrong) POKE(&lock, 0);
  }
  __syncthreads();
  out[T] = total;
}

KERNEL global_lock(int *out, int wrong) {
  __shared__ int total;
  if (T == 0) total = 0;
  __syncthreads();
  if (!wrong) wp_wave_lock_set((wp_wave_lock_t *)out + 256);
  if (LANE == 0) total += 1 + T;  // global_lock
  if (!wrong) wp_wave_lock_unset((wp_wave_lock_t *)out + 256);
  __syncthreads();
  out[T] = total;
}

KERNEL volatile_ring(int *out, int wrong) {
  __shared__ volatile int ring[256];
  ring[T] = T;  // volatile_ring
  if (!wrong) __syncthreads();
  out[T] = ring[(T + 100) % 256];
}

KERNEL talkative(int *out, int wrong) {
  __shared__ int tile[256];
  tile[T] = T;  // talkative
  if (LANE == 0) printf("%s", "");
  if (!wrong) __syncthreads();
  out[T] = tile[255 - T];
}

KERNEL colliding_lanes(int *out, int wrong) {
  __shared__ int cells[256];
  cells[T / (1 + wrong)] = T;  // colliding_lanes
  __syncthreads();
  out[T] = cells[T / 2];
}

struct Best { int index; double value; };
typedef float vec4 __attribute__((ext_vector_type(4)));

// With `wrong`, it uses the padding.
KERNEL partly_written(Best *out, int wrong) {
  __shared__ Best best[64];
  __shared__ vec4 tile[64];
  best[T].index = T, best[T].value = T;
  tile[T].x = 1, tile[T].y = 2;
  __syncthreads();
  out[T] = best[63 - T];
  vec4 v = tile[63 - T];
  out[64 + T].value = v.x + v.y + (wrong ? ((int *)best)[4 * T + 1] + 1 : 0);
}

// Only the workgroup `careless` leaves an element unwritten, which those before it have written.
KERNEL leftover(int *out, int careless) {
  __shared__ int cells[64];
  if (blockIdx.x != careless || T != 37) cells[T] = T;
  __syncthreads();
  out[T] = cells[63 - T];  // leftover
}

KERNEL count_from(int *out, int start) {
  __shared__ int count;
  if (start) atomicExch(&count, start);
  __syncthreads();
  out[T] = atomicAdd(&count, 1);  // count_from
}

KERNEL gather(const int *in, const int *picks, int *out, int *hits) {
  int i = blockIdx.x * blockDim.x + T;
  out[i] = in[picks[i]];  // gather
  atomicAdd(hits, 1);
}

// Scheduling.

KERNEL take_tickets(int *log, int *next) {
  for (int round = 0; round < 3; round++) {
    if (LANE == 0) log[atomicAdd(next, 1)] = blockIdx.x * 100 + WAVE;
    __builtin_amdgcn_s_sleep(1);
  }
}

KERNEL queue_for_lock(int *log, int *next) {
  for (int round = 0; round < 3 && LANE == 0; round++) {
    while (atomicCAS(next + 1, 0, 1)) {}
    for (int pause = 0; pause < 6; pause++) __builtin_amdgcn_s_sleep(1);
    log[atomicAdd(next, 1)] = blockIdx.x * 100 + WAVE;
    atomicExch(next + 1, 0);
  }
}

KERNEL await_flag(volatile int *flag, int *out) {
  while (!*flag) {}
  out[T] = *flag;
}

KERNEL await_lds(int *out) {
  __shared__ int flag;
  flag = 17;
  __syncthreads();
  while (PEEK(&flag) == 17) __builtin_amdgcn_s_sleep(1);
  out[T] = 1;
}

KERNEL lane_lock(unsigned *lock) {
  while (atomicCAS(lock, 0u, 1u)) {}
  __threadfence();
  atomicExch(lock, 0u);
}

// Long, and changes no memory until it ends. Only vector registers tell one round from the next.
KERNEL churn(unsigned *out, unsigned last) {
  unsigned x = T / 1024 + out[T];
  while (x != last) x = x * 1664525u + 1013904223u;
  out[T] = x;
}

KERNEL await_clock(int *out, long ticks) {
  for (long end = wall_clock64() + ticks; wall_clock64() < end;) {}
  out[T] = 1;
}

KERNEL ask_host(int *out) { wp_host_call(1, nullptr, 0, out, 4); }
