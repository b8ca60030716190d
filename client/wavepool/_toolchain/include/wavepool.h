// What wavepool adds to HIP and C: calls to the client, a lock for whole waves, and reductions.
#pragma once
#include <wavepool/atomics.h>
#include <wavepool/reduce.h>
#include <wavepool/rpc.h>
#ifdef __cplusplus
#include <wavepool/masks.h>
#endif

// The longest request, and the longest reply.
#define WP_HOST_CALL_LIMIT (1u << 20)

// Runs the client's handler for `opcode`, once for each active lane. Returns the length of the handler's reply, of
// which at most `capacity` bytes are stored.
__WP_FUNCTION uint64_t wp_host_call(uint32_t __opcode, const void *__request, uint64_t __size, void *__reply,
                                    uint64_t __capacity) {
  uint32_t __port = __wp_open(__WP_SERVICE_SUBMIT);
  __wp_send(__port, __opcode, __capacity, __size);
  __wp_send_bytes(__port, __request, __size);
  uint32_t *__answered = (uint32_t *)__wp_finish(__port);
  // Holding no port while the handler runs keeps a slow one from stalling anybody else.
  while (!__wp_peek(__answered)) __builtin_amdgcn_s_sleep(2);
  __port = __wp_open(__WP_SERVICE_COLLECT);
  __wp_send(__port, (uint64_t)__answered, 0, __wp_direct(__reply, __capacity));
  __wp_receive_bytes(__port, __reply);
  __wp_flip(__port);
  return __wp_finish(__port);
}

// A lock that a wave holds as a whole; zero is free. A lock for each lane would hang, since lanes run in lockstep.
// All active lanes must name the same lock. The lowest takes it for them.
typedef uint32_t wp_wave_lock_t;

// Takes the lock if it is free, and tells every active lane whether it did.
__WP_INLINE int wp_wave_lock_test(wp_wave_lock_t *__lock) {
  if (__wp_peek(__lock)) return 0;
  int __won = 0;
  if (__wp_is_first()) __won = atomicCAS(__lock, 0u, 1u) == 0;
  __won = __any(__won);
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "agent");
  return __won;
}

__WP_INLINE void wp_wave_lock_set(wp_wave_lock_t *__lock) {
  while (!wp_wave_lock_test(__lock)) __builtin_amdgcn_s_sleep(1);
}

__WP_INLINE void wp_wave_lock_unset(wp_wave_lock_t *__lock) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "agent");
  if (__wp_is_first()) atomicExch(__lock, 0u);
  __builtin_amdgcn_wave_barrier();
}
