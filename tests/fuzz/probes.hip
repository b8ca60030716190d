// Kernels through which the fuzzers reach the decoder and the host-call buffers.
#include <hip/hip_runtime.h>

// The fuzzer overwrites the run of markers. Low registers hold a good pointer, so that some accesses succeed.
extern "C" __global__ void patched(unsigned long *data) {
  asm volatile(
      "s_mov_b64 s[20:21], %0\n"
      ".irp r, 0, 2, 4, 6, 8, 10\n s_mov_b64 s[\\r:\\r+1], s[20:21]\n .endr\n"
      ".irp r, 2, 4, 6\n v_mov_b32 v[\\r], s20\n v_mov_b32 v[\\r+1], s21\n .endr\n"
      "v_lshlrev_b32 v1, 2, v0\n"
      ".fill 64, 4, 0xbf800003\n"
      "s_endpgm" ::"s"(data)
      : "v63", "s20", "s21", "s63", "vcc", "memory");
}

// Three words a step: where, what, and how. Steps run in order, on one lane.
extern "C" __global__ void poke(const unsigned long *steps, unsigned count) {
  for (const unsigned long *step = steps; step < steps + 3 * count; step += 3) {
    if (step[2] == 8) {
      *(volatile unsigned long *)step[0] = step[1];
    } else if (step[2] == 4) {
      *(volatile unsigned *)step[0] = step[1];
    } else if (step[2] == 1) {
      *(volatile unsigned *)step[0] ^= 1;
    } else {  // give the host a while to make the two words equal
      for (int tries = 0; tries < 4 && *(volatile unsigned *)step[0] != *(volatile unsigned *)step[1]; tries++)
        __builtin_amdgcn_s_sleep(2);
    }
  }
}

// Where the two buffers are: the RPC client's first five words, then the hostcall buffer's address and first six.
extern "C" __global__ void survey(unsigned long *found) {
  unsigned long *buffer = ((unsigned long **)__builtin_amdgcn_implicitarg_ptr())[10];
  for (int i = 0; i < 5; i++) found[i] = ((volatile unsigned long *)&__llvm_rpc_client)[i];
  found[5] = (unsigned long)buffer;
  for (int i = 0; i < 6; i++) found[6 + i] = buffer[i];
}
