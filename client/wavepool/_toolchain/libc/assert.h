// No include guard: assert follows NDEBUG each time that this is included.
#include <wavepool/rpc.h>

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define __WP_QUOTE_TOKEN(token) #token
#define __WP_QUOTE(macro) __WP_QUOTE_TOKEN(macro)
// The trap is in the macro so that a fault names the caller's line.
#define assert(...)                                                                                      \
  ((__VA_ARGS__) ? (void)0                                                                               \
                 : (__wp_abort(__FILE__ ":" __WP_QUOTE(__LINE__) ": Assertion `" #__VA_ARGS__ "' failed."), \
                    __builtin_trap()))
#endif

#if !defined(__cplusplus) && __STDC_VERSION__ < 202311L
#define static_assert _Static_assert
#endif
