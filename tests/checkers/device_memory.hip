// Each kernel has a bug if `wrong` is set, and otherwise has none. `m` starts as zeros.
#include <hip/hip_runtime.h>

#define KERNEL(name) extern "C" __global__ void name(int *m, int wrong)
#define T threadIdx.x
#define B blockIdx.x
#define LOAD(p, order, scope) __scoped_atomic_load_n(p, __ATOMIC_##order, __MEMORY_SCOPE_##scope)
#define STORE(p, v, order, scope) __scoped_atomic_store_n(p, v, __ATOMIC_##order, __MEMORY_SCOPE_##scope)
#define KEEP() asm volatile("" ::: "memory")

KERNEL(neighbours) {
  m[B * 128 + T] = T;
  KEEP();
  if (wrong) m[4096 + B * 128 + T] = m[(B ^ 1) * 128 + T];
}

KERNEL(within_group) {
  m[B * 128 + T] = T;
  if (!wrong) __syncthreads();
  KEEP();
  m[4096 + B * 128 + T] = m[B * 128 + 127 - T];
}

// As Triton does with a small block: both waves load, and one updates. Here the other has come first.
KERNEL(spare_load) {
  int value = m[B];
  asm volatile("" : "+v"(value) :: "memory");
  if (T == 127) m[B] = value + 1;
  if (wrong) m[4096 + B * 128 + T] = value;
}

// Likewise, but the value has its effect only after the update.
KERNEL(late_use) {
  int value = m[B];
  asm volatile("" : "+v"(value) :: "memory");
  if (T == 127) m[B] = value + 1;
  __syncthreads();
  if (wrong) m[4096 + B * 128 + T] = value;
}

KERNEL(same_value) { m[0] = wrong ? B : 7; }

KERNEL(colliding_lanes) { m[B * 128 + T / (1 + wrong)] = T; }

KERNEL(bytes) { ((char *)m)[T * gridDim.x + (wrong ? B / 2 : B)] = B + 1; }

KERNEL(zero_then_add) {
  if (wrong && B == 0 && T == 0) m[0] = 0;
  KEEP();
  atomicAdd(m, 1);
}

// Compilers make a compare-and-swap loop of this, which starts with a plain load.
KERNEL(float_maximum) {
  atomicMax((float *)m + T % 4, (float)T);
  if (wrong && T == 0) m[8 + B] = m[16], m[16] = B + 1;
}

KERNEL(spin_lock) {
  if (T % 64) return;
  for (bool done = false; !done;)
    if (wrong || !atomicCAS(m, 0, 1)) {
      __threadfence();
      m[1] += B + 1;
      __threadfence();
      if (!wrong) STORE(m, 0, RELAXED, DEVICE);
      done = true;
    }
}

// A scan with decoupled look-back: each workgroup publishes its own sum, and then the sum of all up to it.
KERNEL(look_back) {
  __shared__ int ticket, before;
  int *flags = m + 16, *own = m + 64, *upto = m + 128;
  if (T == 0) ticket = atomicAdd(m, 1);
  __syncthreads();
  int id = ticket;
  if (T == 0) {
    own[id] = id + 1;
    STORE(flags + id, 1, RELEASE, DEVICE);
    int sum = 0;
    for (int other = id - 1; other >= 0; other--) {
      int flag;
      if (wrong) while (!(flag = LOAD(flags + other, RELAXED, DEVICE))) {}
      else while (!(flag = LOAD(flags + other, ACQUIRE, DEVICE))) {}
      KEEP();
      sum += flag == 2 ? upto[other] : own[other];
      if (flag == 2) break;
    }
    upto[id] = sum + id + 1;
    STORE(flags + id, 2, RELEASE, DEVICE);
    before = sum;
  }
  __syncthreads();
  m[1024 + id * 128 + T] = before;
}

// As CUDA's sample has it, with no fence after the count. All of a workgroup's waves write, and one signals.
KERNEL(last_block) {
  __shared__ bool last;
  m[1024 + B * 128 + T] = T;
  if (!wrong) __threadfence();
  __syncthreads();
  if (T == 0) last = atomicInc((unsigned *)m, gridDim.x) == gridDim.x - 1;
  __syncthreads();
  if (!last) return;
  int sum = 0;
  for (int b = 0; b < gridDim.x; b++) sum += m[1024 + b * 128 + 127 - T];
  m[16 + T] = sum;
  if (T == 0) m[0] = 0;
}

// Each workgroup adds an item to a queue, and takes the next one, which it hands back empty.
KERNEL(work_queue) {
  int *ready = m + 64, *items = m + 128;
  if (T) return;
  int in = atomicAdd(m, 1) + 1;
  if (wrong) STORE(ready + in, 1, RELEASE, DEVICE);
  KEEP();
  items[in] = B + 1;
  if (!wrong) STORE(ready + in, 1, RELEASE, DEVICE);
  if (int out = atomicAdd(m + 1, 1)) {
    while (!LOAD(ready + out, ACQUIRE, DEVICE)) __builtin_amdgcn_s_sleep(1);
    m[256 + B] = items[out];
    items[out] = 0;
    STORE(ready + out, 0, RELEASE, DEVICE);
  }
}

KERNEL(grid_barrier) {
  m[1024 + B * 128 + T] = B;
  __syncthreads();
  if (T == 0 && !wrong) {
    __threadfence();
    atomicAdd(m, 1);
    while (LOAD(m, RELAXED, DEVICE) < gridDim.x) __builtin_amdgcn_s_sleep(1);
    __threadfence();
  }
  __syncthreads();
  m[4096 + B * 128 + T] = m[1024 + (B + 1) % gridDim.x * 128 + T];
}

KERNEL(talkative) {
  m[B] = 1;
  if (T == 0) printf("%s", "");
  m[64 + B] = m[wrong ? (B + 1) % gridDim.x : B];
}

KERNEL(increment) { m[B * 128 + T] += 1; }

// Each workgroup makes one access: a load of `size` bytes, or for 0 a store and for -1 an atomic.
struct Plan { int size, start, step, gap, first, end; };

extern "C" __global__ void planned(char *m, const Plan *plans, int *out) {
  Plan plan = plans[B];
  if (T < plan.first || T >= plan.end) return;
  char *at = m + (plan.start + (int)T * plan.step + (int)T / 32 * plan.gap);
  if (plan.size == 0) *(int *)at = T;
  else if (plan.size < 0) atomicAdd((int *)at, 1);
  else if (plan.size == 1) out[B * 64 + T] = *at;
  else if (plan.size == 4) out[B * 64 + T] = *(int *)at;
  else {
    int4 four = *(int4 *)at;
    out[B * 64 + T] = four.x ^ four.y ^ four.z ^ four.w;
  }
}

// For global-uninit.

struct Padded { char tag; double value; };
struct alignas(64) Wide { int a, b, c; };

extern "C" __global__ void fill_fields(Padded *padded, Wide *wide) {
  padded[T].tag = 1, padded[T].value = 2;
  wide[T].a = wide[T].b = wide[T].c = 3;
}

extern "C" __global__ void copy_structures(Padded *padded, Wide *wide) {
  padded[64 + T] = padded[T];
  wide[64 + T] = wide[T];
}

extern "C" __global__ void copy(const int *in, int *out) { out[T] = in[T]; }

extern "C" __global__ void count(int *counter) { atomicAdd(counter, 1); }

extern "C" __global__ void from_heap(int *out, int zeroed) {
  int *block = (int *)(zeroed ? calloc(2, sizeof(int)) : malloc(2 * sizeof(int)));
  block[0] = 1;
  KEEP();
  out[T] = block[1];
  free(block);
}
