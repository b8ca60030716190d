// The names of ROCm's maths library, which other libraries call directly.
#pragma once
#include <wavepool/intrinsics.h>

typedef _Float16 __wp_half2 __attribute__((ext_vector_type(2)));

#define __WP_OCML(name, function, parameters, arguments)                                                       \
  __WP_INLINE float __ocml_##name##_f32 parameters(float) { return function##f arguments; }                    \
  __WP_INLINE double __ocml_##name##_f64 parameters(double) { return function arguments; }
#define __WP_TAKES_1(T) (T __x)
#define __WP_TAKES_2(T) (T __x, T __y)
#define __WP_TAKES_3(T) (T __x, T __y, T __z)
#define __WP_TAKES_4(T) (T __x, T __y, T __z, T __w)
#define __WP_TAKES_INT(T) (T __x, int __y)
#define __WP_RENAMED_1(name, function)                                                                         \
  __WP_OCML(name, function, __WP_TAKES_1, (__x))                                                               \
  __WP_INLINE _Float16 __ocml_##name##_f16(_Float16 __x) { return (_Float16)function##f(__x); }                \
  __WP_INLINE __wp_half2 __ocml_##name##_2f16(__wp_half2 __x) { return {__ocml_##name##_f16(__x.x), __ocml_##name##_f16(__x.y)}; }
#define __WP_OCML_1(name) __WP_RENAMED_1(name, name)
#define __WP_OCML_2(name)                                                                                      \
  __WP_OCML(name, name, __WP_TAKES_2, (__x, __y))                                                              \
  __WP_INLINE _Float16 __ocml_##name##_f16(_Float16 __x, _Float16 __y) { return (_Float16)name##f(__x, __y); }

__WP_BEGIN_C

__WP_UNARY_FUNCTIONS(__WP_OCML_1)
__WP_BINARY_FUNCTIONS(__WP_OCML_2)
__WP_OCML_1(rcbrt) __WP_OCML_1(erfcx) __WP_OCML_1(erfinv) __WP_OCML_1(erfcinv) __WP_OCML_2(rhypot)
__WP_OCML_1(j0) __WP_OCML_1(j1) __WP_OCML_1(y0) __WP_OCML_1(y1)
__WP_RENAMED_1(ncdf, normcdf) __WP_RENAMED_1(ncdfinv, normcdfinv) __WP_RENAMED_1(i0, cyl_bessel_i0) __WP_RENAMED_1(i1, cyl_bessel_i1)
__WP_OCML(ldexp, ldexp, __WP_TAKES_INT, (__x, __y)) __WP_OCML(scalbn, scalbn, __WP_TAKES_INT, (__x, __y))
__WP_OCML(pown, powi, __WP_TAKES_INT, (__x, __y)) __WP_OCML(fma, fma, __WP_TAKES_3, (__x, __y, __z))
__WP_OCML(len3, norm3d, __WP_TAKES_3, (__x, __y, __z)) __WP_OCML(len4, norm4d, __WP_TAKES_4, (__x, __y, __z, __w))
__WP_OCML(rlen3, rnorm3d, __WP_TAKES_3, (__x, __y, __z)) __WP_OCML(rlen4, rnorm4d, __WP_TAKES_4, (__x, __y, __z, __w))

__WP_INLINE _Float16 __ocml_pown_f16(_Float16 __x, int __y) { return (_Float16)powif(__x, __y); }
__WP_INLINE _Float16 __ocml_fma_f16(_Float16 __x, _Float16 __y, _Float16 __z) { return __builtin_elementwise_fma(__x, __y, __z); }
__WP_INLINE __wp_half2 __ocml_fma_2f16(__wp_half2 __x, __wp_half2 __y, __wp_half2 __z) { return __builtin_elementwise_fma(__x, __y, __z); }

// A second result goes to a private variable, which callers name by a pointer of that address space.
#define __WP_OUT(T) __attribute__((address_space(5))) T *__out
#define __WP_OCML_OTHERS(T, bits, f)                                                                             \
  __WP_INLINE T __ocml_frexp_##bits(T __x, __WP_OUT(int)) { return frexp##f(__x, (int *)__out); }                \
  __WP_INLINE T __ocml_modf_##bits(T __x, __WP_OUT(T)) { return modf##f(__x, (T *)__out); }                      \
  __WP_INLINE T __ocml_remquo_##bits(T __x, T __y, __WP_OUT(int)) { return remquo##f(__x, __y, (int *)__out); }  \
  __WP_INLINE T __ocml_sincos_##bits(T __x, __WP_OUT(T)) { return sincos##f(__x, &__x, (T *)__out), __x; }       \
  __WP_INLINE T __ocml_sincospi_##bits(T __x, __WP_OUT(T)) { return sincospi##f(__x, &__x, (T *)__out), __x; }   \
  __WP_INLINE int __ocml_ilogb_##bits(T __x) { return ilogb##f(__x); }
__WP_OCML_OTHERS(float, f32, f) __WP_OCML_OTHERS(double, f64, )

#define __WP_OCML_TEST(name)                                                        \
  __WP_INLINE int __ocml_##name##_f16(_Float16 __x) { return name((float)__x); }    \
  __WP_INLINE int __ocml_##name##_f32(float __x) { return name(__x); }              \
  __WP_INLINE int __ocml_##name##_f64(double __x) { return name(__x); }
__WP_OCML_TEST(isnan) __WP_OCML_TEST(isinf) __WP_OCML_TEST(isfinite) __WP_OCML_TEST(isnormal) __WP_OCML_TEST(signbit)

#define __WP_OCML_NATIVE(name, value) __WP_INLINE float __ocml_native_##name##_f32(float __x) { return value; }
__WP_OCML_NATIVE(sin, __sinf(__x)) __WP_OCML_NATIVE(cos, __cosf(__x)) __WP_OCML_NATIVE(exp, __expf(__x))
__WP_OCML_NATIVE(exp2, __exp2f(__x)) __WP_OCML_NATIVE(exp10, __exp10f(__x)) __WP_OCML_NATIVE(log, __logf(__x))
__WP_OCML_NATIVE(log2, __log2f(__x)) __WP_OCML_NATIVE(log10, __log10f(__x)) __WP_OCML_NATIVE(sqrt, __builtin_amdgcn_sqrtf(__x))
__WP_OCML_NATIVE(rsqrt, __builtin_amdgcn_rsqf(__x)) __WP_OCML_NATIVE(recip, __builtin_amdgcn_rcpf(__x))

#define __WP_OCML_ARITHMETIC(T, bits, rounding, mode)                                                             \
  __WP_INLINE T __ocml_add_##rounding##_##bits(T __x, T __y) { return __wp_directed_add(__x, __y, mode); }        \
  __WP_INLINE T __ocml_sub_##rounding##_##bits(T __x, T __y) { return __wp_directed_add(__x, -__y, mode); }       \
  __WP_INLINE T __ocml_mul_##rounding##_##bits(T __x, T __y) { return __wp_directed_multiply(__x, __y, mode); }   \
  __WP_INLINE T __ocml_div_##rounding##_##bits(T __x, T __y) { return __wp_directed_divide(__x, __y, mode); }     \
  __WP_INLINE T __ocml_sqrt_##rounding##_##bits(T __x) { return __wp_directed_sqrt(__x, mode); }                  \
  __WP_INLINE T __ocml_fma_##rounding##_##bits(T __x, T __y, T __z) { return __wp_directed_fma(__x, __y, __z, mode); }
#define __WP_OCML_ROUNDING(rounding, mode, suffix)                                                                \
  __WP_OCML_ARITHMETIC(float, f32, rounding, mode) __WP_OCML_ARITHMETIC(double, f64, rounding, mode)              \
  __WP_INLINE _Float16 __ocml_cvt##rounding##_f16_f32(float __x) { return __builtin_bit_cast(_Float16, __wp_to_16_bits(__x, 10, mode)); } \
  __WP_INLINE float __ocml_cvt##rounding##_f32_f64(double __x) { return __double2float##suffix(__x); }            \
  __WP_INLINE float __ocml_cvt##rounding##_f32_s32(int __x) { return __int2float##suffix(__x); }                  \
  __WP_INLINE float __ocml_cvt##rounding##_f32_u32(unsigned __x) { return __uint2float##suffix(__x); }            \
  __WP_INLINE float __ocml_cvt##rounding##_f32_s64(int64_t __x) { return __ll2float##suffix(__x); }               \
  __WP_INLINE float __ocml_cvt##rounding##_f32_u64(uint64_t __x) { return __ull2float##suffix(__x); }             \
  __WP_INLINE double __ocml_cvt##rounding##_f64_s64(int64_t __x) { return __ll2double##suffix(__x); }             \
  __WP_INLINE double __ocml_cvt##rounding##_f64_u64(uint64_t __x) { return __ull2double##suffix(__x); }
__WP_OCML_ROUNDING(rte, __WP_TO_NEAREST, _rn) __WP_OCML_ROUNDING(rtz, __WP_TO_ZERO, _rz)
__WP_OCML_ROUNDING(rtp, __WP_UPWARD, _ru) __WP_OCML_ROUNDING(rtn, __WP_DOWNWARD, _rd)

__WP_END_C
