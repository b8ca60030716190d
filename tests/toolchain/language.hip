// Evaluates the ROWs of the file `rows`. What each work-item gives the names below is as in test_language.py.
#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp8.h>
#include <hip/hip_math_constants.h>

namespace cg = cooperative_groups;

struct Inputs { double X, Y, Z; unsigned long long u; float x, y, z; int i, j, k; half h, g; __hip_bfloat16 b, c; };

template <class T> __device__ unsigned long long widened(T value) {
  if constexpr (__is_integral(T)) return value;
  else if constexpr (__is_same(T, double)) return __double_as_longlong(value);
  else return __double_as_longlong((float)value);
}

template <class T, class U> __device__ T as(U bits) { return __builtin_bit_cast(T, bits); }

// A program's own function takes the place of the header's.
__device__ __hip_bfloat162 __float2bfloat162_rn(float x) { return {x, -x}; }

__global__ void evaluate(const Inputs *inputs, unsigned long long *out) {
  const unsigned id = blockIdx.x * blockDim.x + threadIdx.x, lane = __lane_id();
  const auto [X, Y, Z, u, x, y, z, i, j, k, h, g, b, c] = inputs[id];
  const half2 hg(h, g), gh(g, h);
  const __hip_bfloat162 bc(b, c), cb(c, b);
  const cg::thread_block block = cg::this_thread_block();
  const auto tile = cg::tiled_partition<8>(block);
  const unsigned long long thirds = __ballot(lane % 3 == 0), mine = lane % 3 ? ~thirds : thirds;
  int flag;
  out += id;
#define ROW(...) *out = widened(__VA_ARGS__), out += gridDim.x * blockDim.x;
#include "rows"
}
