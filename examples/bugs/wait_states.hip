// Assembly that moves each value to the next lane, straight after computing it. RDNA's hardware waits by itself.
#include <hip/hip_runtime.h>

#define DOUBLE_AND_SHIFT(gap) "v_lshlrev_b32 %0, 1, %0\n" gap "v_mov_b32_dpp %0, %0 row_ror:1 row_mask:0xf bank_mask:0xf"

extern "C" __global__ void buggy(int *out) {
  int value = threadIdx.x;
  asm volatile(DOUBLE_AND_SHIFT("") : "+v"(value));  // reported
  out[threadIdx.x] = value;
}

extern "C" __global__ void mended(int *out) {
  int value = threadIdx.x;
  asm volatile(DOUBLE_AND_SHIFT("s_nop 1\n") : "+v"(value));
  out[threadIdx.x] = value;
}
