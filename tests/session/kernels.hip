#include <hip/hip_runtime.h>

#define KERNEL extern "C" __global__ void

struct Signal {
  long kind, value;
};

struct Span {
  int count;
  int *data;
};

static __device__ unsigned id() { return blockIdx.x * blockDim.x + threadIdx.x; }

KERNEL nothing() {}

KERNEL add(int *x, int amount, unsigned n) {
  if (id() < n) x[id()] += amount;
}

KERNEL copy(const int *from, int *to) { to[id()] = from[id()]; }  // copies

KERNEL poke(int *x, long index, unsigned who) {
  if (id() == who) x[index] = 7;  // pokes
}

KERNEL poke_span(Span span) { span.data[span.count] = 7; }

KERNEL trap() { __builtin_trap(); }

KERNEL illegal() { asm volatile(".long 0xffffffff"); }

KERNEL say(int n) { printf("said %d\n", n); }

KERNEL endless(volatile unsigned *counter) {
  for (;;) *counter = *counter + 1;
}

KERNEL wait_for_flag(int *flag, int *out) {
  int seen;
  while (!(seen = __atomic_load_n(flag, __ATOMIC_ACQUIRE))) {}  // spins
  *out = seen;
}

KERNEL wait_for_zero(Signal *signal) {
  while (__atomic_load_n(&signal->value, __ATOMIC_ACQUIRE)) {}
}

KERNEL store_then_wait(Signal *told, long value, Signal *gate) {
  __atomic_store_n(&told->value, value, __ATOMIC_RELEASE);
  while (__atomic_load_n(&gate->value, __ATOMIC_ACQUIRE)) {}
}

KERNEL record(int *log, int what) { log[1 + atomicAdd(log, 1)] = what; }

KERNEL echo(char a, long b, short c, float d, double e, unsigned f, int *g, double *out) {
  out[0] = a, out[1] = b, out[2] = c, out[3] = d, out[4] = e, out[5] = f, out[6] = g == nullptr;
}

// Copies the dispatch packet, the hidden arguments and the start of the queue.
KERNEL introspect(unsigned *out) {
  if (id() || blockIdx.y || blockIdx.z || threadIdx.y || threadIdx.z) return;
  auto packet = (const unsigned *)__builtin_amdgcn_dispatch_ptr();
  auto hidden = (const unsigned *)__builtin_amdgcn_implicitarg_ptr();
  auto queue = (const unsigned *)__builtin_amdgcn_queue_ptr();
  for (int i = 0; i < 16; i++) out[i] = packet[i];
  for (int i = 0; i < 17; i++) out[16 + i] = hidden[i];
  for (int i = 0; i < 10; i++) out[33 + i] = queue[i];
}

KERNEL read_clock(unsigned long *out) { *out = wall_clock64(); }

KERNEL uses_lds(int *out) {
  __shared__ int words[256];
  words[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = words[blockDim.x - 1 - threadIdx.x];
}

KERNEL __launch_bounds__(64) narrow() {}

__device__ int total = 5;
__device__ int *total_pointer = &total;
__constant__ int table[4] = {1, 2, 3, 4};

KERNEL accumulate(int i) { *total_pointer += table[i]; }

namespace maths {
template <class T> __global__ void scale(T *x, T by) { x[id()] *= by; }
template __global__ void scale(int *, int);
template __global__ void scale(float *, float);
__global__ void negate(int *x) { x[id()] = -x[id()]; }
}  // namespace maths
