// The device's end of LLVM libc's RPC channel.
//
// A wave owns a port's lock bit for a whole call. It owns the port's packets while the port's inbox and outbox
// flags are equal, and hands them over by flipping the outbox. Every active lane runs every step, so nothing here
// diverges. Waiting waves only read and sleep, which lets the engine park them.
#pragma once
#include "base.h"

typedef struct {
  uint64_t __lanes;
  uint32_t __opcode;
  uint32_t __caller;  // Padding in LLVM's layout. Tells a wavepool server which dispatch holds the port.
} __wp_rpc_header;

typedef struct {
  uint32_t __ports;
  uint32_t __host;  // Padding in LLVM's layout. __WP_MAGIC if the server is wavepool's.
  uint32_t *__inbox, *__outbox;
  __wp_rpc_header *__headers;
  uint64_t *__packets;
  uint32_t __locks[128];
} __wp_rpc_client;

__WP_BEGIN_C
__attribute__((visibility("protected"))) __WP_VARIABLE __wp_rpc_client __llvm_rpc_client;
__WP_END_C

// clang-format off
enum {
  __WP_EXIT = 0x63000001, __WP_WRITE_STDOUT, __WP_WRITE_STDERR, __WP_WRITE_FILE, __WP_PUTS, __WP_READ, __WP_FGETS,
  __WP_FOPEN, __WP_FCLOSE, __WP_MALLOC, __WP_FREE, __WP_HOST_FUNCTION, __WP_ABORT, __WP_FEOF, __WP_FERROR,
  __WP_CLEARERR, __WP_FSEEK, __WP_FTELL, __WP_FFLUSH, __WP_UNGETC, __WP_PRINTF_ALIGNED,
  __WP_PRINTF_PACKED = __WP_PRINTF_ALIGNED + 3,  // Each printf has three opcodes: stdout, stderr, a file.
  __WP_REMOVE = __WP_PRINTF_PACKED + 3, __WP_RENAME, __WP_SYSTEM,
  // wavepool's own calls.
  __WP_SERVICE_SUBMIT = 0x77000000, __WP_SERVICE_COLLECT, __WP_SNPRINTF, __WP_REALLOC, __WP_STRTOD, __WP_STRTOF,
  __WP_MAGIC = 0x65766177
};
// clang-format on

// Set in a transfer's length when the server copies the bytes itself, straight from or to global memory.
#define __WP_DIRECT ((uint64_t)1 << 63)

__WP_VARIABLE int __wp_errno;

__WP_INLINE uint32_t __wp_peek(const uint32_t *__word) {
  return __wp_first(__scoped_atomic_load_n(__word, __ATOMIC_RELAXED, __MEMORY_SCOPE_SYSTEM));
}

__WP_INLINE int __wp_owns(uint32_t __port) {
  return __wp_peek(__llvm_rpc_client.__inbox + __port) == __wp_peek(__llvm_rpc_client.__outbox + __port);
}

// Waits until the port's packets are the device's, and returns this lane's.
__WP_OUTLINE uint64_t *__wp_wait(uint32_t __port) {
  __port = __wp_first(__port);
  while (!__wp_owns(__port)) __builtin_amdgcn_s_sleep(2);
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "");
  return __llvm_rpc_client.__packets + 8 * (__port * __WP_LANES + __wp_lane());
}

__WP_INLINE void __wp_flip(uint32_t __port) {
  uint32_t *__flag = __llvm_rpc_client.__outbox + __port;
  __scoped_atomic_store_n(__flag, !__wp_peek(__flag), __ATOMIC_RELEASE, __MEMORY_SCOPE_SYSTEM);
}

__WP_OUTLINE uint32_t __wp_open(uint32_t __opcode) {
  for (uint32_t __port = 0;; __port++) {
    if (__port >= __llvm_rpc_client.__ports) {
      if (!__port) __builtin_trap();  // Nobody serves this code object.
      __builtin_amdgcn_s_sleep(2);
      __port = 0;
    }
    uint32_t *__word = __llvm_rpc_client.__locks + __port / 32, __bit = 1u << __port % 32;
    uint32_t __taken = __wp_peek(__word);
    if (__taken == ~0u) __port |= 31;
    if (__taken & __bit || !__wp_owns(__port)) continue;
    if (!__wp_ballot(!(__scoped_atomic_fetch_or(__word, __bit, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE) & __bit)))
      continue;
    __wp_wait(__port);  // Another wave may have made a whole call since the look above.
    uint64_t __packet = (uint64_t)__builtin_amdgcn_dispatch_ptr();
    __wp_rpc_header *__header = __llvm_rpc_client.__headers + __port;
    __header->__lanes = __wp_ballot(1);
    __header->__opcode = __opcode;
    __header->__caller = (uint32_t)(__packet >> 32 << 17 ^ (uint32_t)__packet >> 5) | 1;
    return __port;
  }
}

__WP_OUTLINE void __wp_close(uint32_t __port) {
  __port = __wp_first(__port);
  __llvm_rpc_client.__headers[__port].__caller = 0;
  __scoped_atomic_fetch_and(__llvm_rpc_client.__locks + __port / 32, ~(1u << __port % 32), __ATOMIC_RELEASE,
                            __MEMORY_SCOPE_DEVICE);
  __builtin_amdgcn_s_sleep(0);  // Lets a waiting wave have the port before this one asks again.
}

__WP_OUTLINE void __wp_send(uint32_t __port, uint64_t __d0, uint64_t __d1, uint64_t __d2) {
  uint64_t *__packet = __wp_wait(__port);
  __packet[0] = __d0, __packet[1] = __d1, __packet[2] = __d2;
  __wp_flip(__port);
}

// The address by which the server can reach a large buffer, or 0 if the bytes must go through the packets.
__WP_INLINE uint64_t __wp_direct(const void *__data, uint64_t __size) {
  if (__size < 1024 || __llvm_rpc_client.__host != __WP_MAGIC) return 0;
  const __attribute__((address_space(0))) void *__flat = (const __attribute__((address_space(0))) void *)__data;
  return __builtin_amdgcn_is_private(__flat) || __builtin_amdgcn_is_shared(__flat) ? 0 : (uint64_t)__data;
}

__WP_OUTLINE void __wp_send_bytes(uint32_t __port, const void *__data, uint64_t __size) {
  uint64_t *__packet = __wp_wait(__port), __done = 0;
  __packet[0] = __size;
  if ((__packet[1] = __wp_direct(__data, __size))) __packet[0] |= __WP_DIRECT, __size = 0;
  for (uint32_t __at = 8;; __at = 0) {
#pragma nounroll
    for (; __at < 64 && __done < __size; __at++) ((char *)__packet)[__at] = ((const char *)__data)[__done++];
    __wp_flip(__port);
    if (!__wp_ballot(__done < __size)) return;
    __wp_wait(__port);
  }
}

// Follows a send. The server never sends more than the call asked for.
__WP_OUTLINE uint64_t __wp_receive_bytes(uint32_t __port, void *__data) {
  uint64_t *__packet = __wp_wait(__port), __size = __packet[0] & ~__WP_DIRECT;
  uint64_t __done = __packet[0] & __WP_DIRECT ? __size : 0;
  for (uint32_t __at = 8;; __at = 0) {
#pragma nounroll
    for (; __at < 64 && __done < __size; __at++) ((char *)__data)[__done++] = ((const char *)__packet)[__at];
    if (!__wp_ballot(__done < __size)) return __size;
    __wp_flip(__port);
    __wp_wait(__port);
  }
}

__WP_INLINE void __wp_send_string(uint32_t __port, const char *__text) {
  __wp_send_bytes(__port, __text, __wp_length(__text, SIZE_MAX) + 1);
}

// Ends a call: receives its result, and with it errno from a wavepool server, and closes the port.
__WP_OUTLINE uint64_t __wp_finish(uint32_t __port) {
  uint64_t *__packet = __wp_wait(__port), __result = __packet[0];
  if (__llvm_rpc_client.__host == __WP_MAGIC && __packet[1]) __wp_errno = (int)__packet[1];
  __wp_close(__port);
  return __result;
}

__WP_INLINE uint64_t __wp_call(uint32_t __opcode, uint64_t __d0, uint64_t __d1, uint64_t __d2) {
  uint32_t __port = __wp_open(__opcode);
  __wp_send(__port, __d0, __d1, __d2);
  return __wp_finish(__port);
}

__WP_INLINE void __wp_post(uint32_t __opcode, uint64_t __d0) {
  uint32_t __port = __wp_open(__opcode);
  __wp_send(__port, __d0, 0, 0);
  __wp_close(__port);
}

// The middle of every printf: sends the format, the arguments and whatever they point to. Returns its result.
__WP_OUTLINE int __wp_format(uint32_t __port, const char *__format, const void *__arguments) {
  __wp_send_string(__port, __format);
  __wp_send_bytes(__port, __arguments, *__wp_wait(__port));
  for (;;) {
    uint64_t *__packet = __wp_wait(__port), __size = 0;
    char *__pointer = (char *)__packet[1];
    if (!__wp_ballot(__pointer != NULL)) return (int)__packet[0];
    if (__pointer) {
      // A wavepool server also says how far a string may be read, and how wide its characters are, or has %n stored.
      int __extended = __llvm_rpc_client.__host == __WP_MAGIC;
      uint64_t __limit = __extended ? __packet[2] : SIZE_MAX, __unit = __extended ? __packet[3] : 1;
      if (__unit == 1) {
        __size = __wp_length(__pointer, __limit);
        __size += __size < __limit;
      } else if (__unit == 4) {
        while (__size / 4 < __limit && ((uint32_t *)__pointer)[__size / 4]) __size += 4;
      } else {
#pragma nounroll
        for (uint32_t __at = 0; __at < __limit; __at++) __pointer[__at] = ((char *)(__packet + 4))[__at];
      }
    }
    __wp_send_bytes(__port, __pointer, __size);
  }
}

// `__family` is __WP_PRINTF_PACKED or __WP_PRINTF_ALIGNED; `__stream` is 2 for stdout, 3 for stderr, or a file.
__WP_INLINE int __wp_printf(uint32_t __family, uint64_t __stream, const char *__format, const void *__arguments) {
  int __result = 0;
  // The lanes of one call share an opcode, so lanes with different kinds of stream take turns.
#pragma nounroll
  for (uint32_t __kind = 0; __kind < 3; __kind++) {
    if (__kind != (__stream == 2 ? 0u : __stream == 3 ? 1u : 2u)) continue;
    uint32_t __port = __wp_open(__family + __kind);
    if (__kind == 2) __wp_send(__port, __stream, 0, 0);
    __result = __wp_format(__port, __format, __arguments);
    __wp_close(__port);
  }
  return __result;
}

__WP_FUNCTION int __wp_print(const char *__format, const void *__arguments) {
  uint32_t __port = __wp_open(__WP_PRINTF_PACKED);
  int __result = __wp_format(__port, __format, __arguments);
  __wp_close(__port);
  return __result;
}

// The body of a function whose variable arguments follow `__format`.
#define __WP_WITH_ARGUMENTS(call)  \
  va_list __list;                  \
  va_start(__list, __format);      \
  int __result = call;             \
  va_end(__list);                  \
  return __result

__WP_FUNCTION void *__wp_allocate(size_t __size) { return (void *)__wp_call(__WP_MALLOC, __size, 0, 0); }

__WP_FUNCTION void __wp_release(void *__block) {
  if (__block) __wp_post(__WP_FREE, (uint64_t)__block);
}

// Announces an abort. The caller then traps, which tells the server where it was. The first packet, which LLVM leaves
// empty, points to the reason. If it names a file too, the reason is the condition of an assertion there.
__WP_OUTLINE void __wp_abort_at(const char *__reason, const char *__file, unsigned __line) {
  uint32_t __port = __wp_open(__WP_ABORT);
  __wp_send(__port, (uint64_t)__reason, (uint64_t)__file, __line);
  __wp_wait(__port);
  __wp_flip(__port);
  __wp_close(__port);
}

__WP_INLINE void __wp_abort(const char *__reason) { __wp_abort_at(__reason, NULL, 0); }
