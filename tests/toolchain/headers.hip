#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>
#include <wavepool.h>

#define ID (blockIdx.x * blockDim.x + threadIdx.x)
// Every value that CHECK sees comes from `one`, so that the device computes it and the compiler does not.
#define CHECK(...) if (!(__VA_ARGS__)) *failed_line = __LINE__

struct Odd { char bytes[7]; };

__global__ void shuffles(int (*out)[6], int delta, int width) {
  Odd odd = {{1, 2, 3, 4, 5, 6, (char)ID}};
  out[ID][0] = __shfl(odd, delta, width).bytes[6];
  out[ID][1] = __shfl_up((double)ID, delta, width);
  out[ID][2] = __shfl_down((short)ID, delta, width);
  out[ID][3] = __shfl_xor(make_float3(0, 0, ID), delta, width).z;
  out[ID][4] = __shfl(ID, warpSize - 1 - __lane_id());
  out[ID][5] = __popcll(__ballot(ID % 3 == 0)) + 100 * __any(ID == 1) + 1000 * __all(ID != 1);
}

__global__ void reductions(const long *values, const bool *active, long (*out)[6]) {
  if (active[ID]) {
    out[ID][0] = wp_wave_sum(values[ID]);
    out[ID][1] = wp_wave_min((float)values[ID]);
    out[ID][2] = wp_wave_max((int)values[ID]);
  }
  out[ID][3] = wp_block_sum(values[ID]);
  out[ID][4] = wp_block_max((double)values[ID]);
  out[ID][5] = __syncthreads_count(active[ID]);
}

__global__ void locked_count(wp_wave_lock_t *lock, volatile unsigned *count) {
  if (ID % 4 == 0) return;
  wp_wave_lock_set(lock);
  unsigned seen = *count + wp_wave_lock_test(lock);
  __builtin_amdgcn_s_sleep(1);
  *count = seen + 1;
  wp_wave_lock_unset(lock);
}

template <class T> __device__ void arithmetic_atomics(T *cells) {
  atomicAdd(cells, 2), atomicSub(cells + 1, 1), atomicMin(cells + 2, ID + 5), atomicMax_system(cells + 3, ID);
  atomicAdd(cells + 5, atomicExch(cells + 4, 1));
  for (T seen = cells[6], before; before = seen, (seen = atomicCAS(cells + 6, before, before + 1)) != before;) {}
}

__global__ void atomics(int *ints, unsigned long long *longs, float *floats, double *doubles, unsigned *bits, half *halves) {
  arithmetic_atomics(ints), arithmetic_atomics(longs), arithmetic_atomics(floats), arithmetic_atomics(doubles);
  atomicOr(bits, 1u << ID % 8), atomicAnd(bits + 1, ~(1u << ID % 4)), atomicXor(bits + 2, ID);
  atomicInc(bits + 3, 6), atomicDec(bits + 4, 6), atomicAdd(halves + ID % 2, 1.f);
}

__global__ void coordinates(uint3 (*out)[3]) {
  dim3 thread = threadIdx;
  if (thread.x == 1 && thread.y == 2 && thread.z == 3 && blockIdx.x == 2 && blockIdx.y == 1) {
    out[0][0] = {blockDim.x, blockDim.y, blockDim.z};
    out[0][1] = {gridDim.x, gridDim.y, gridDim.z};
    out[0][2] = {warpSize, __lane_id(), wall_clock64() > 0};
  }
}

__global__ void small_functions(int one, int *failed_line) {
  static_assert(sizeof(float3) == 12 && alignof(float4) == 16 && alignof(uchar2) == 2 && sizeof(half2) == 4);
  float4 vector = make_float4(one, 2, 3, 4) * 2.f + float4(1);
  vector -= make_float4(0, 0, 0, one);
  CHECK(vector == make_float4(3, 5, 7, 8) && (-int2{one, 2} << 1).y == -4);
  CHECK(min(one, 2u) == 1 && max(one + .5f, 1) == 1.5f && abs(-one * .5) == .5);
  CHECK(__clz(one - 1) == 32 && __ffs(8 * one) == 4 && __brev(one) == 1u << 31 && __mul24(0xffffff * one, 3) == -3);
  CHECK(__byte_perm(0x33221100 * one, 0x77665544, 0x7150) == 0x77115500 && __umul64hi(-one, 4) == 3);
  CHECK(__funnelshift_l(one << 31, 1, 1) == 3 && __float2int_rn(2.5f * one) == 2 && __float2int_rd(-.5f * one) == -1);
  CHECK(__float_as_uint(one) == 0x3f800000 && fabsf(__expf(one) - 2.7182818f) < 1e-6f && __saturatef(2 * one) == 1);
  half third = half(one) / half(3);
  CHECK(__half_as_ushort(third) == 0x3555 && half(2048) + half(one) == 2048 && third * 2.f == 0.66650390625f);
  CHECK(__high2float(__hfma2({one, 2}, {3, 4}, __float2half2_rn(one))) == 9 && hsqrt(half(4 * one)) == 2);
  CHECK(__bfloat16_as_ushort(__hip_bfloat16(one) / __hip_bfloat16(3)) == 0x3eab);
}
