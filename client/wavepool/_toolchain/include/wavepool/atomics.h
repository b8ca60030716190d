// HIP's atomics, for every integer and floating type that has them. All are relaxed, and return the old value.
#pragma once
#include <wavepool/base.h>

#define __WP_EXCHANGE(pointer, value, scope)                                           \
  __extension__({                                                                      \
    __WP_TYPE_OF(*(pointer)) __next = (value), __found;                           \
    __scoped_atomic_exchange(pointer, &__next, &__found, __ATOMIC_RELAXED, scope);     \
    __found;                                                                           \
  })
#define __WP_CAS(pointer, expected, value, scope)                                                               \
  __extension__({                                                                                               \
    __WP_TYPE_OF(*(pointer)) __found = (expected), __next = (value);                                       \
    __scoped_atomic_compare_exchange(pointer, &__found, &__next, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED, scope); \
    __found;                                                                                                    \
  })
#define __WP_FETCH(operation, pointer, value, scope) \
  __scoped_atomic_fetch_##operation(pointer, value, __ATOMIC_RELAXED, scope)

#ifdef __cplusplus
// The pointer alone picks the type, so that atomicAdd(floats, 1) converts its value as HIP's overloads do.
// They decline classes, for which a program or another header may have overloads.
template <class __T, bool = __is_class(__T)> struct __wp_scalar {};
template <class __T> struct __wp_scalar<__T, false> { typedef __remove_cv(__T) __type; };
#define __WP_VALUE typename __wp_scalar<__T>::__type
#define __WP_ATOMIC(name, body) \
  template <class __T> __WP_INLINE __WP_VALUE name(__T *__pointer, __WP_VALUE __value) { return body; }
#define __WP_ATOMICS(suffix, scope)                                                                     \
  __WP_ATOMIC(atomicAdd##suffix, __WP_FETCH(add, __pointer, __value, scope))                            \
  __WP_ATOMIC(atomicSub##suffix, __WP_FETCH(sub, __pointer, __value, scope))                            \
  __WP_ATOMIC(atomicMin##suffix, __WP_FETCH(min, __pointer, __value, scope))                            \
  __WP_ATOMIC(atomicMax##suffix, __WP_FETCH(max, __pointer, __value, scope))                            \
  __WP_ATOMIC(atomicAnd##suffix, __WP_FETCH(and, __pointer, __value, scope))                            \
  __WP_ATOMIC(atomicOr##suffix, __WP_FETCH(or, __pointer, __value, scope))                              \
  __WP_ATOMIC(atomicXor##suffix, __WP_FETCH(xor, __pointer, __value, scope))                            \
  __WP_ATOMIC(atomicExch##suffix, __WP_EXCHANGE(__pointer, __value, scope))                             \
  template <class __T> __WP_INLINE __WP_VALUE atomicCAS##suffix(__T *__pointer, __WP_VALUE __expected, __WP_VALUE __value) { \
    return __WP_CAS(__pointer, __expected, __value, scope);                                             \
  }
__WP_ATOMICS(, __MEMORY_SCOPE_DEVICE)
__WP_ATOMICS(_block, __MEMORY_SCOPE_WRKGRP)
__WP_ATOMICS(_system, __MEMORY_SCOPE_SYSTEM)
__WP_ATOMIC(safeAtomicAdd, atomicAdd(__pointer, __value))
__WP_ATOMIC(safeAtomicMin, atomicMin(__pointer, __value))
__WP_ATOMIC(safeAtomicMax, atomicMax(__pointer, __value))
__WP_ATOMIC(atomicAddNoRet, atomicAdd(__pointer, __value))
__WP_ATOMIC(unsafeAtomicAdd, atomicAdd(__pointer, __value))
__WP_ATOMIC(unsafeAtomicMin, atomicMin(__pointer, __value))
__WP_ATOMIC(unsafeAtomicMax, atomicMax(__pointer, __value))
#else
#define atomicAdd(pointer, value) __WP_FETCH(add, pointer, value, __MEMORY_SCOPE_DEVICE)
#define atomicSub(pointer, value) __WP_FETCH(sub, pointer, value, __MEMORY_SCOPE_DEVICE)
#define atomicMin(pointer, value) __WP_FETCH(min, pointer, value, __MEMORY_SCOPE_DEVICE)
#define atomicMax(pointer, value) __WP_FETCH(max, pointer, value, __MEMORY_SCOPE_DEVICE)
#define atomicAnd(pointer, value) __WP_FETCH(and, pointer, value, __MEMORY_SCOPE_DEVICE)
#define atomicOr(pointer, value) __WP_FETCH(or, pointer, value, __MEMORY_SCOPE_DEVICE)
#define atomicXor(pointer, value) __WP_FETCH(xor, pointer, value, __MEMORY_SCOPE_DEVICE)
#define atomicExch(pointer, value) __WP_EXCHANGE(pointer, value, __MEMORY_SCOPE_DEVICE)
#define atomicCAS(pointer, expected, value) __WP_CAS(pointer, expected, value, __MEMORY_SCOPE_DEVICE)
#endif

// Count up to `__top` and wrap to 0, or down to 0 and wrap to `__top`.
#define __WP_COUNTERS(suffix, scope)                                                \
  __WP_INLINE unsigned atomicInc##suffix(volatile unsigned *__pointer, unsigned __top) { \
    return __builtin_amdgcn_atomic_inc32(__pointer, __top, __ATOMIC_RELAXED, scope); \
  }                                                                                 \
  __WP_INLINE unsigned atomicDec##suffix(volatile unsigned *__pointer, unsigned __top) { \
    return __builtin_amdgcn_atomic_dec32(__pointer, __top, __ATOMIC_RELAXED, scope); \
  }
__WP_COUNTERS(, "agent")
__WP_COUNTERS(_block, "workgroup")
__WP_COUNTERS(_system, "")
