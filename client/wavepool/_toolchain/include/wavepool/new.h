// What compiled C++ expects of its runtime.
#pragma once
#ifdef __cplusplus
#include <wavepool/rpc.h>
#ifndef __HIP__
#include <stdlib.h>
#endif

// With no exceptions, running out of memory aborts.
__WP_DEVICE inline void *operator new(size_t __size) {
  void *__block = __wp_allocate(__size);
  if (!__block) __wp_abort("operator new found no memory"), __builtin_trap();
  return __block;
}
__WP_DEVICE inline void *operator new[](size_t __size) { return operator new(__size); }
__WP_DEVICE inline void operator delete(void *__block) noexcept { __wp_release(__block); }
__WP_DEVICE inline void operator delete[](void *__block) noexcept { __wp_release(__block); }
__WP_DEVICE inline void operator delete(void *__block, size_t) noexcept { __wp_release(__block); }
__WP_DEVICE inline void operator delete[](void *__block, size_t) noexcept { __wp_release(__block); }
extern "C" __WP_DEVICE inline void __cxa_pure_virtual() { __builtin_trap(); }

#ifdef __HIP__
__WP_DEVICE inline void *operator new(size_t, void *__place) noexcept { return __place; }
__WP_DEVICE inline void *operator new[](size_t, void *__place) noexcept { return __place; }
__WP_DEVICE inline void operator delete(void *, void *) noexcept {}
__WP_DEVICE inline void operator delete[](void *, void *) noexcept {}
#endif

#ifndef __HIP__
extern "C" inline int __cxa_atexit(void (*__run)(void *), void *__object, void *) noexcept {
  return __wp_at_exit(__run, __object);
}
#endif
#endif
