#include <hip/hip_runtime.h>

#define ID (blockIdx.x * blockDim.x + threadIdx.x)

extern "C" __global__ void copy(const int *in, int *out, int from, int to) {
  int i = ID;
  out[i + to] = in[i + from];
}

extern "C" __global__ void copy_unsigned(const int *in, int *out, unsigned from, unsigned to) {
  out[ID + to] = in[ID + from];
}

// The loop keeps this one off the express path.
extern "C" __global__ void copy_in_loop(const int *in, int *out, int from, int to) {
#pragma nounroll
  for (int i = ID; i < 4096; i += gridDim.x * blockDim.x) out[i + to] = in[i + from];
}

extern "C" __global__ void gather(const int *in, const int *index, int *out) { out[ID] = in[index[ID]]; }

extern "C" __global__ void follow(int *const *pointers, int *out) { out[ID] = *pointers[ID]; }

extern "C" __global__ void add_through(int2 *const *pointers) {
  if (int2 *pair = pointers[ID]) *pair = {pair->x + 1, pair->y + 2};
}

// Right only if all lanes of a wave load before any stores.
extern "C" __global__ void rotate(int *data) { data[ID] = data[ID - ID % warpSize + (ID + warpSize - 1) % warpSize]; }

extern "C" __global__ void rotate_in_lds(int *data, int steps) {
  __shared__ volatile int near[256];
  unsigned t = threadIdx.x;
  near[t] = data[ID];
#pragma nounroll
  for (int n = 0; n < steps; n++) near[t] = near[t - t % warpSize + (t + warpSize - 1) % warpSize];
  data[ID] = near[t];
}

extern "C" __global__ void count(const unsigned *keys, unsigned *bins, unsigned *tickets) {
  tickets[ID] = atomicAdd(&bins[keys[ID]], 1);
}

// Takes the rare paths of division and square roots when it is given denormals and infinities.
extern "C" __global__ void quotients(const float *a, const float *b, float *out) { out[ID] = a[ID] / b[ID]; }

extern "C" __global__ void collatz(unsigned *steps) {
  unsigned long n = ID + 1;
  unsigned taken = 0;
  for (; n != 1; taken++) n = n & 1 ? 3 * n + 1 : n >> 1;
  steps[ID] = taken;
}

// Unrolled, so that one gather can serve four bytes.
extern "C" __global__ void lengths(const unsigned char *text, const unsigned *starts, unsigned *out) {
  const unsigned char *row = text + starts[ID];
  unsigned n = 0;
#pragma unroll 4
  for (; n < 16; n++)
    if (!row[n]) break;
  out[ID] = n;
}

// The array is in registers. A write to it names the first, and M0 says which is meant.
extern "C" __global__ void replace_element(unsigned *out, unsigned at) {
  typedef unsigned Row __attribute__((ext_vector_type(16)));
  Row row;
  for (unsigned n = 0; n < 16; n++) row[n] = ID * (n + 2);
  row[at] = 7;
  ((Row *)out)[ID] = row;
}

// Barriers make a block of each step. The first and the last can be begun again when a check fails; the others cannot.
extern "C" __global__ void shuffle_tile(const unsigned *places, unsigned *out) {
  __shared__ unsigned tile[256];
  unsigned at = places[ID], x = ID;
  __syncthreads();
  tile[at] = x;
  __syncthreads();
  unsigned other = tile[at];
  asm volatile("v_xor_b32 %0, %0, %1\nv_lshlrev_b32 %0, 1, %0" : "+v"(x) : "v"(other + 1));
  __syncthreads();
  tile[at] = tile[threadIdx.x] + x;
  __syncthreads();
  x = tile[threadIdx.x];
  __syncthreads();
  out[ID] = x;
}

// The compiler adds with an `or`. Here that is a sum, and in the next kernel only for some work-items.
extern "C" __global__ void set_bits(const unsigned *in, unsigned *out) {
  unsigned i = blockIdx.x * 512 + threadIdx.x, four = ID * 4;
  asm("v_or_b32 %0, 1, %0" : "+v"(four));
  out[ID] = in[i + 256] + in[four];
}

extern "C" __global__ void set_used_bit(const unsigned *in, unsigned *out) { out[ID] = in[ID | 256]; }

// Only the rare side of the select reads `before`, in a loop that lanes leave one by one.
extern "C" __global__ void look_back(const unsigned *marks, unsigned *out) {
  unsigned i = ID, mark = marks[i], before = i, sum = 0;
#pragma nounroll
  for (unsigned n = 0; n < 4 + i % 5; n++) {
    unsigned rare = before, usual = n;
#pragma unroll
    for (unsigned step = 0; step < 12; step++) rare = (rare ^ rare >> 7) * 5 + step;
    asm("" : "+v"(rare), "+v"(usual));
    sum += n == mark ? rare : usual;
    before = i * n + 3;
    asm("" : "+v"(before));
  }
  out[i] = sum;
}

// Each lane steps a pointer of its own by what it reads there.
extern "C" __global__ void hop(const unsigned char *text, const int *starts, unsigned *out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
  const unsigned char *at = text + starts[i];
  for (unsigned byte; (byte = *at); at += byte & 3 ? byte & 3 : 5) sum = sum * 31 + byte;
  out[i] = sum;
}
