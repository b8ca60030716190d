// Comes ahead of every HIP file of a whole program, where the C and C++ libraries are the host's. It adds the device's
// overloads of the functions that HIP allows in kernels. They must come first: the C++ library then brings them into
// namespace std, and clang keeps that library's constexpr functions of the same signatures off the device.
#pragma once
#pragma clang system_header
#include <hip/hip_common.h>
#include <stdarg.h>
#include <wavepool/math.h>
#include <wavepool/rpc.h>
#include <wavepool/std_math.h>

__WP_BEGIN_C

__attribute__((__format__(__printf__, 1, 2))) __WP_FUNCTION int printf(const char *__format, ...) {
  __WP_WITH_ARGUMENTS(__wp_print(__format, __list));
}

// What _FORTIFY_SOURCE makes of printf.
__WP_FUNCTION int __printf_chk(int, const char *__format, ...) { __WP_WITH_ARGUMENTS(__wp_print(__format, __list)); }

__WP_FUNCTION void *malloc(size_t __size) { return __wp_allocate(__size); }
__WP_FUNCTION void free(void *__block) { __wp_release(__block); }
__WP_INLINE void *memcpy(void *__to, const void *__from, size_t __size) { return __builtin_memcpy(__to, __from, __size); }
__WP_INLINE void *memset(void *__to, int __byte, size_t __size) { return __builtin_memset(__to, __byte, __size); }
__WP_INLINE long clock(void) { return (long)__builtin_readcyclecounter(); }
__attribute__((noreturn)) __WP_INLINE void abort(void) { __wp_abort(NULL), __builtin_trap(); }

// What the host's assert macro calls.
__attribute__((noreturn)) __WP_INLINE void __assert_fail(const char *__condition, const char *__file, unsigned __line,
                                                         const char *) {
  __wp_abort_at(__condition, __file, __line), __builtin_trap();
}

__WP_END_C

#include <cmath>
#include <cstdlib>
#include <math.h>
#include <stdlib.h>
#include <wavepool/new.h>
