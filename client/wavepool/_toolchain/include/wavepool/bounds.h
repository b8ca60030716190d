// What clang's sanitizers call when an index or a pointer is bad. The `bounds` checker reports each call.
#pragma once

#ifdef __HIP__
#define __WP_HANDLER extern "C" __attribute__((device, weak, used, noinline)) void
#elif defined(__cplusplus)
#define __WP_HANDLER extern "C" __attribute__((weak, used, noinline)) void
#else
#define __WP_HANDLER __attribute__((weak, used, noinline)) void
#endif

__WP_HANDLER __ubsan_handle_local_out_of_bounds_minimal(void) { __asm__ volatile(""); }
__WP_HANDLER __ubsan_handle_type_mismatch_minimal(void) { __asm__ volatile(""); }
__WP_HANDLER __ubsan_handle_alignment_assumption_minimal(void) { __asm__ volatile(""); }
