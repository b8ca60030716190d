// HIP's integer, conversion and fast floating-point intrinsics.
#pragma once
#include <math.h>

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

__WP_INLINE unsigned __byte_perm(unsigned __x, unsigned __y, unsigned __s) {
  return __builtin_amdgcn_perm(__y, __x, (__s & 7) | (__s & 0x70) << 4 | (__s & 0x700) << 8 | (__s & 0x7000) << 12);
}

#define __WP_REINTERPRET(to, name, from) __WP_INLINE to name(from __x) { return __builtin_bit_cast(to, __x); }
__WP_REINTERPRET(int, __float_as_int, float) __WP_REINTERPRET(unsigned, __float_as_uint, float)
__WP_REINTERPRET(float, __int_as_float, int) __WP_REINTERPRET(float, __uint_as_float, unsigned)
__WP_REINTERPRET(long long, __double_as_longlong, double) __WP_REINTERPRET(double, __longlong_as_double, long long)
__WP_INLINE int __double2hiint(double __x) { return (int)(__double_as_longlong(__x) >> 32); }
__WP_INLINE int __double2loint(double __x) { return (int)__double_as_longlong(__x); }
__WP_INLINE double __hiloint2double(int __high, int __low) { return __longlong_as_double((uint64_t)__high << 32 | (unsigned)__low); }

#define __WP_ROUNDINGS(to, name, from, suffix)                           \
  __WP_INLINE to name##_rn(from __x) { return (to)rint##suffix(__x); }  \
  __WP_INLINE to name##_rz(from __x) { return (to)__x; }                \
  __WP_INLINE to name##_ru(from __x) { return (to)ceil##suffix(__x); }  \
  __WP_INLINE to name##_rd(from __x) { return (to)floor##suffix(__x); }
#define __WP_CONVERSIONS(integer, word)                                \
  __WP_ROUNDINGS(integer, __float2##word, float, f)                    \
  __WP_ROUNDINGS(integer, __double2##word, double, )                   \
  __WP_INLINE float __##word##2float_rn(integer __x) { return (float)__x; } \
  __WP_INLINE double __##word##2double_rn(integer __x) { return (double)__x; }
__WP_CONVERSIONS(int, int) __WP_CONVERSIONS(unsigned, uint) __WP_CONVERSIONS(long long, ll) __WP_CONVERSIONS(unsigned long long, ull)
__WP_INLINE float __double2float_rn(double __x) { return (float)__x; }

// Each rounds once, and is never fused with its neighbours.
#define __WP_ROUNDED(type, letter)                                                       \
  __WP_INLINE type __##letter##add_rn(type __x, type __y) { __WP_EXACT return __x + __y; } \
  __WP_INLINE type __##letter##sub_rn(type __x, type __y) { __WP_EXACT return __x - __y; } \
  __WP_INLINE type __##letter##mul_rn(type __x, type __y) { __WP_EXACT return __x * __y; } \
  __WP_INLINE type __##letter##div_rn(type __x, type __y) { return __x / __y; }          \
  __WP_INLINE type __##letter##rcp_rn(type __x) { return 1 / __x; }                      \
  __WP_INLINE type __##letter##sqrt_rn(type __x) { return __builtin_elementwise_sqrt(__x); }
__WP_ROUNDED(float, f) __WP_ROUNDED(double, d)
__WP_INLINE float __fmaf_rn(float __x, float __y, float __z) { return fmaf(__x, __y, __z); }
__WP_INLINE double __fma_rn(double __x, double __y, double __z) { return fma(__x, __y, __z); }
__WP_INLINE float __frsqrt_rn(float __x) { return (float)rsqrt((double)__x); }

// The GPU's approximate instructions, bare.
__WP_INLINE float __expf(float __x) { return __builtin_amdgcn_exp2f(__x * (float)M_LOG2E); }
__WP_INLINE float __exp10f(float __x) { return __builtin_amdgcn_exp2f(__x * (float)(M_LN10 / M_LN2)); }
__WP_INLINE float __log2f(float __x) { return __builtin_amdgcn_logf(__x); }
__WP_INLINE float __logf(float __x) { return __log2f(__x) * (float)M_LN2; }
__WP_INLINE float __log10f(float __x) { return __log2f(__x) * (float)(M_LN2 / M_LN10); }
__WP_INLINE float __powf(float __x, float __y) { return powf(__x, __y); }
__WP_INLINE float __sinf(float __x) { return __builtin_sinf(__x); }
__WP_INLINE float __cosf(float __x) { return __builtin_cosf(__x); }
__WP_INLINE float __fdividef(float __x, float __y) { return __x * __builtin_amdgcn_rcpf(__y); }
__WP_INLINE float fdividef(float __x, float __y) { return __x / __y; }
__WP_INLINE float __tanf(float __x) { return __fdividef(__sinf(__x), __cosf(__x)); }
__WP_INLINE void __sincosf(float __x, float *__sine, float *__cosine) { *__sine = __sinf(__x), *__cosine = __cosf(__x); }
__WP_INLINE float __saturatef(float __x) { return fminf(fmaxf(__x, 0), 1); }

#ifdef __cplusplus
template <class __T> __WP_INLINE __T __ldg(const __T *__pointer) { return *__pointer; }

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
