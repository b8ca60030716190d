// HIP's integer, conversion and fast floating-point intrinsics.
#pragma once
#include <wavepool/abs.h>
#include <wavepool/math.h>

__WP_INLINE unsigned __popc(unsigned __x) { return __builtin_popcount(__x); }
__WP_INLINE unsigned __popcll(unsigned long long __x) { return __builtin_popcountll(__x); }
__WP_INLINE int __clz(int __x) { return __x ? __builtin_clz(__x) : 32; }
__WP_INLINE int __clzll(long long __x) { return __x ? __builtin_clzll(__x) : 64; }
__WP_INLINE unsigned __ffs(int __x) { return __builtin_ffs(__x); }
__WP_INLINE unsigned __ffsll(long long __x) { return __builtin_ffsll(__x); }
__WP_INLINE unsigned __brev(unsigned __x) { return __builtin_bitreverse32(__x); }
__WP_INLINE unsigned long long __brevll(unsigned long long __x) { return __builtin_bitreverse64(__x); }
__WP_INLINE unsigned __umul24(unsigned __x, unsigned __y) { return (__x & 0xffffff) * (__y & 0xffffff); }
__WP_INLINE int __mul24(int __x, int __y) { return (unsigned)((int)((unsigned)__x << 8) >> 8) * ((int)((unsigned)__y << 8) >> 8); }
__WP_INLINE int __mulhi(int __x, int __y) { return (int)((int64_t)__x * __y >> 32); }
__WP_INLINE unsigned __umulhi(unsigned __x, unsigned __y) { return (unsigned)((uint64_t)__x * __y >> 32); }
__WP_INLINE long long __mul64hi(long long __x, long long __y) { return (long long)((__int128_t)__x * __y >> 64); }
__WP_INLINE unsigned long long __umul64hi(unsigned long long __x, unsigned long long __y) { return (__uint128_t)__x * __y >> 64; }
__WP_INLINE int __hadd(int __x, int __y) { return (int)(((int64_t)__x + __y) >> 1); }
__WP_INLINE int __rhadd(int __x, int __y) { return (int)(((int64_t)__x + __y + 1) >> 1); }
__WP_INLINE unsigned __uhadd(unsigned __x, unsigned __y) { return (unsigned)(((uint64_t)__x + __y) >> 1); }
__WP_INLINE unsigned __urhadd(unsigned __x, unsigned __y) { return (unsigned)(((uint64_t)__x + __y + 1) >> 1); }
__WP_INLINE unsigned __sad(int __x, int __y, unsigned __z) { return (__x > __y ? (unsigned)__x - __y : (unsigned)__y - __x) + __z; }
__WP_INLINE unsigned __usad(unsigned __x, unsigned __y, unsigned __z) { return (__x > __y ? __x - __y : __y - __x) + __z; }
__WP_INLINE unsigned __funnelshift_r(unsigned __low, unsigned __high, unsigned __shift) { return ((uint64_t)__high << 32 | __low) >> (__shift & 31); }
__WP_INLINE unsigned __funnelshift_l(unsigned __low, unsigned __high, unsigned __shift) { return ((uint64_t)__high << 32 | __low) << (__shift & 31) >> 32; }
__WP_INLINE unsigned __funnelshift_rc(unsigned __low, unsigned __high, unsigned __shift) { return __shift > 31 ? __high : __funnelshift_r(__low, __high, __shift); }
__WP_INLINE unsigned __funnelshift_lc(unsigned __low, unsigned __high, unsigned __shift) { return __shift > 31 ? __low : __funnelshift_l(__low, __high, __shift); }
__WP_INLINE unsigned __lastbit_u32_u64(uint64_t __x) { return __ffsll(__x) - 1; }

__WP_INLINE unsigned __byte_perm(unsigned __x, unsigned __y, unsigned __s) {
#if defined(__WP_BYTE_PERMUTE) && __has_builtin(__builtin_amdgcn_perm)
  return __builtin_amdgcn_perm(__y, __x, (__s & 7) | (__s & 0x70) << 4 | (__s & 0x700) << 8 | (__s & 0x7000) << 12);
#else
  unsigned __result = 0;
  for (int __at = 0; __at < 4; __at++) __result |= (((uint64_t)__y << 32 | __x) >> 8 * (__s >> 4 * __at & 7) & 0xff) << 8 * __at;
  return __result;
#endif
}

#define __WP_BIT_FIELDS(type, bits)                                                                    \
  __WP_INLINE type __bitextract_u##bits(type __x, unsigned __at, unsigned __width) {                   \
    return __x >> __at % bits & (((type)1 << __width % bits) - 1);                                     \
  }                                                                                                    \
  __WP_INLINE type __bitinsert_u##bits(type __x, type __field, unsigned __at, unsigned __width) {      \
    type __mask = (((type)1 << __width % bits) - 1) << __at % bits;                                    \
    return (__x & ~__mask) | (__field << __at % bits & __mask);                                        \
  }
__WP_BIT_FIELDS(unsigned, 32) __WP_BIT_FIELDS(uint64_t, 64)

// Where the `__offset`-th set bit is, counting up or down from `__base`, or -1. An offset of 0 asks about `__base` itself.
__WP_FUNCTION int __fns64(uint64_t __mask, unsigned __base, int __offset) {
  if (!__offset) return __mask >> __base & 1 ? (int)__base : -1;
  __mask = __offset > 0 ? __mask >> __base : __brevll(__mask) >> (63 - __base);
  for (int __left = abs(__offset); --__left && __mask;) __mask &= __mask - 1;
  return __mask ? (int)__base + (__offset > 0 ? 1 : -1) * __builtin_ctzll(__mask) : -1;
}
__WP_INLINE int __fns32(uint64_t __mask, unsigned __base, int __offset) { return __fns64((unsigned)__mask, __base, __offset); }
__WP_INLINE int __fns(unsigned __mask, unsigned __base, int __offset) { return __fns64(__mask, __base, __offset); }

#define __WP_REINTERPRET(to, name, from) __WP_INLINE to name(from __x) { return __builtin_bit_cast(to, __x); }
__WP_REINTERPRET(int, __float_as_int, float) __WP_REINTERPRET(unsigned, __float_as_uint, float)
__WP_REINTERPRET(float, __int_as_float, int) __WP_REINTERPRET(float, __uint_as_float, unsigned)
__WP_REINTERPRET(long long, __double_as_longlong, double) __WP_REINTERPRET(double, __longlong_as_double, long long)
__WP_INLINE int __double2hiint(double __x) { return (int)(__double_as_longlong(__x) >> 32); }
__WP_INLINE int __double2loint(double __x) { return (int)__double_as_longlong(__x); }
__WP_INLINE double __hiloint2double(int __high, int __low) { return __longlong_as_double((uint64_t)__high << 32 | (unsigned)__low); }

#define __WP_INTEGER_CONVERSIONS(suffix, mode, integer, word)                                                                  \
  __WP_INLINE integer __float2##word##suffix(float __x) { return __WP_SATURATE(integer, __wp_to_whole(__x, mode)); }           \
  __WP_INLINE integer __double2##word##suffix(double __x) { return __WP_SATURATE(integer, __wp_to_whole(__x, mode)); }         \
  __WP_INLINE float __##word##2float##suffix(integer __x) { return mode != __WP_TO_NEAREST ? __wp_from_integerf(__WP_SIZE_AND_SIGN(__x), mode) : (float)__x; } \
  __WP_INLINE double __##word##2double##suffix(integer __x) { return mode != __WP_TO_NEAREST ? __wp_from_integer(__WP_SIZE_AND_SIGN(__x), mode) : (double)__x; }
__WP_EACH_ROUNDING(__WP_INTEGER_CONVERSIONS, int, int) __WP_EACH_ROUNDING(__WP_INTEGER_CONVERSIONS, unsigned, uint)
__WP_EACH_ROUNDING(__WP_INTEGER_CONVERSIONS, long long, ll) __WP_EACH_ROUNDING(__WP_INTEGER_CONVERSIONS, unsigned long long, ull)

#define __WP_TO_FLOAT(suffix, mode, ...)                                                             \
  __WP_INLINE float __double2float##suffix(double __x) {                                             \
    float __nearest = (float)__x;                                                                    \
    return __wp_direct_rounding(__nearest, (float)((__x > __nearest) - (__x < __nearest)), mode);    \
  }
__WP_EACH_ROUNDING(__WP_TO_FLOAT, )

// Each rounds once, and is never fused with its neighbours.
#define __WP_ROUNDED(suffix, mode, type, letter, fused)                                                                     \
  __WP_INLINE type __##letter##add##suffix(type __x, type __y) { return __wp_directed_add(__x, __y, mode); }                \
  __WP_INLINE type __##letter##sub##suffix(type __x, type __y) { return __wp_directed_add(__x, -__y, mode); }               \
  __WP_INLINE type __##letter##mul##suffix(type __x, type __y) { return __wp_directed_multiply(__x, __y, mode); }           \
  __WP_INLINE type __##letter##div##suffix(type __x, type __y) { return __wp_directed_divide(__x, __y, mode); }             \
  __WP_INLINE type __##letter##rcp##suffix(type __x) { return __wp_directed_divide((type)1, __x, mode); }                   \
  __WP_INLINE type __##letter##sqrt##suffix(type __x) { return __wp_directed_sqrt(__x, mode); }                             \
  __WP_INLINE type fused##suffix(type __x, type __y, type __z) { return __wp_directed_fma(__x, __y, __z, mode); }
__WP_EACH_ROUNDING(__WP_ROUNDED, float, f, __fmaf) __WP_EACH_ROUNDING(__WP_ROUNDED, double, d, __fma)
__WP_INLINE float __frsqrt_rn(float __x) { return (float)rsqrt((double)__x); }

// The GPU's approximate instructions, bare.
__WP_INLINE float __expf(float __x) { return __builtin_amdgcn_exp2f(__x * 0x1.715476p+0f); }
__WP_INLINE float __exp10f(float __x) { return __builtin_amdgcn_exp2f(__x * 0x1.a934fp+1f); }
__WP_INLINE float __exp2f(float __x) { return __builtin_amdgcn_exp2f(__x); }
__WP_INLINE float __log2f(float __x) { return __builtin_amdgcn_logf(__x); }
__WP_INLINE float __logf(float __x) { return __log2f(__x) * 0x1.62e43p-1f; }
__WP_INLINE float __log10f(float __x) { return __log2f(__x) * 0x1.344136p-2f; }
__WP_INLINE float __powf(float __x, float __y) { return powf(__x, __y); }
__WP_INLINE float __sinf(float __x) { return __builtin_sinf(__x); }
__WP_INLINE float __cosf(float __x) { return __builtin_cosf(__x); }
__WP_INLINE float __fdividef(float __x, float __y) { return __x * __builtin_amdgcn_rcpf(__y); }
__WP_INLINE float fdividef(float __x, float __y) { return __x / __y; }
__WP_INLINE float __tanf(float __x) { return __fdividef(__sinf(__x), __cosf(__x)); }
__WP_INLINE void __sincosf(float __x, float *__sine, float *__cosine) { *__sine = __sinf(__x), *__cosine = __cosf(__x); }
__WP_INLINE float __saturatef(float __x) { return fminf(fmaxf(__x, 0), 1); }

#ifdef __HIP__
#define __WP_CLASSES(type, letter)                                                   \
  __WP_INLINE int __finite##letter(type __x) { return __builtin_isfinite(__x); }     \
  __WP_INLINE int __isinf##letter(type __x) { return __builtin_isinf(__x) != 0; }    \
  __WP_INLINE int __isnan##letter(type __x) { return __builtin_isnan(__x); }         \
  __WP_INLINE int __signbit##letter(type __x) { return __builtin_signbit(__x) != 0; }
__WP_CLASSES(float, f) __WP_CLASSES(double, )
#endif

#ifdef __cplusplus
// Loads with a hint for the cache, which changes no value.
#define __WP_LOAD(name) template <class __T> __WP_INLINE __T name(const __T *__pointer) { return *__pointer; }
__WP_LOAD(__ldg) __WP_LOAD(__ldca) __WP_LOAD(__ldcg) __WP_LOAD(__ldcs)

// Plain overloads for like types, so that they win over std::min or a program's own template.
#define __WP_EXTREMES(type, least, greatest)                   \
  __WP_INLINE type min(type __x, type __y) { return least(__x, __y); } \
  __WP_INLINE type max(type __x, type __y) { return greatest(__x, __y); }
#define __WP_INTEGER_EXTREMES(type) __WP_EXTREMES(type, __builtin_elementwise_min, __builtin_elementwise_max)
__WP_INTEGER_EXTREMES(int) __WP_INTEGER_EXTREMES(long) __WP_INTEGER_EXTREMES(long long)
__WP_INTEGER_EXTREMES(unsigned) __WP_INTEGER_EXTREMES(unsigned long) __WP_INTEGER_EXTREMES(unsigned long long)
__WP_EXTREMES(float, fminf, fmaxf) __WP_EXTREMES(double, fmin, fmax)
#define __WP_MIXED(name)                                                                            \
  template <class __T, class __U>                                                                   \
  __WP_INLINE __WP_NUMBERS(decltype(__T() + __U()), __is_arithmetic(__T) && __is_arithmetic(__U) && !__is_same(__T, __U)) \
  name(__T __x, __U __y) { return name((decltype(__x + __y))__x, (decltype(__x + __y))__y); }
__WP_MIXED(min) __WP_MIXED(max)

#ifdef __WP_HOSTED
#define __WP_HOST_EXTREME(name, first_wins)                                                                         \
  static inline int name(int __x, int __y) { return first_wins ? __x : __y; }                                       \
  template <class __T, class __U>                                                                                   \
  static inline __WP_NUMBERS(decltype(__T() + __U()), __is_arithmetic(__T) && __is_arithmetic(__U)) name(__T __x, __U __y) { \
    return first_wins || __y != __y ? __x : __y;                                                                    \
  }
__WP_HOST_EXTREME(min, __x < __y) __WP_HOST_EXTREME(max, __x > __y)
#endif
#endif
