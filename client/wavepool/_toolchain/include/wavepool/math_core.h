// The double-precision kernels behind <math.h>. A __wp_pair holds a number as an unevaluated sum, for about twice
// the precision. Polynomials are Taylor series, cut where the next term is below 2^-56 of the result.
#pragma once
#include <wavepool/base.h>

// Error-free sums and products work only if the compiler leaves them as written.
#define __WP_EXACT _Pragma("clang fp contract(off) reassociate(off)")
#define __WP_INFINITY __builtin_inf()
#define __WP_NAN __builtin_nan("")

typedef struct { double __hi, __lo; } __wp_pair;

__WP_INLINE __wp_pair __wp_make_pair(double __hi, double __lo) {
  __wp_pair __pair = {__hi, __lo};
  return __pair;
}

#define __WP_LN2 __wp_make_pair(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56)
#define __WP_HALF_PI __wp_make_pair(0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54)
#define __WP_PI __wp_make_pair(0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53)

__WP_INLINE __wp_pair __wp_single(double __x) { return __wp_make_pair(__x, 0); }
__WP_INLINE __wp_pair __wp_negate(__wp_pair __a) { return __wp_make_pair(-__a.__hi, -__a.__lo); }

__WP_INLINE __wp_pair __wp_sum(double __a, double __b) {
  __WP_EXACT
  double __sum = __a + __b, __from_b = __sum - __a;
  return __wp_make_pair(__sum, (__a - (__sum - __from_b)) + (__b - __from_b));
}

__WP_INLINE __wp_pair __wp_add(__wp_pair __a, __wp_pair __b) {
  __WP_EXACT
  __wp_pair __sum = __wp_sum(__a.__hi, __b.__hi);
  return __wp_sum(__sum.__hi, __sum.__lo + (__a.__lo + __b.__lo));
}

__WP_INLINE __wp_pair __wp_multiply(__wp_pair __a, __wp_pair __b) {
  __WP_EXACT
  double __hi = __a.__hi * __b.__hi, __lo = __builtin_fma(__a.__hi, __b.__hi, -__hi);
  return __wp_make_pair(__hi, __builtin_fma(__a.__hi, __b.__lo, __builtin_fma(__a.__lo, __b.__hi, __lo)));
}

__WP_INLINE __wp_pair __wp_divide(__wp_pair __a, __wp_pair __b) {
  __WP_EXACT
  double __hi = __a.__hi / __b.__hi;
  double __rest = __builtin_fma(-__hi, __b.__lo, __builtin_fma(-__hi, __b.__hi, __a.__hi) + __a.__lo);
  return __wp_make_pair(__hi, __rest / __b.__hi);
}

__WP_INLINE double __wp_round(__wp_pair __a) { return __a.__hi + __a.__lo; }

// Horner's rule, with the coefficients from the highest power down.
#define __WP_POLYNOMIAL(x, ...)                                                          \
  __extension__({                                                                        \
    const double __terms[] = {__VA_ARGS__};                                              \
    double __value = __terms[0];                                                         \
    _Pragma("unroll") for (size_t __at = 1; __at < sizeof __terms / sizeof(double); __at++) \
      __value = __builtin_fma(__value, x, __terms[__at]);                                \
    __value;                                                                             \
  })

// Splits e^x into 2^power * (1 + result). x must be finite, and below 2^20 in size.
__WP_FUNCTION __wp_pair __wp_exp_parts(__wp_pair __x, int *__power) {
  __WP_EXACT
  double __k = __builtin_rint(__x.__hi * 0x1.71547652b82fep+0);
  __wp_pair __r = __wp_sum(__builtin_fma(-__k, __WP_LN2.__hi, __x.__hi), __builtin_fma(-__k, __WP_LN2.__lo, __x.__lo));
  double __tail = __WP_POLYNOMIAL(__r.__hi, 1 / 87178291200., 1 / 6227020800., 1 / 479001600., 1 / 39916800.,
                                  1 / 3628800., 1 / 362880., 1 / 40320., 1 / 5040., 1 / 720., 1 / 120., 1 / 24., 1 / 6., .5);
  *__power = (int)__k;
  return __wp_sum(__r.__hi, __builtin_fma(__r.__hi * __r.__hi, __tail, __builtin_fma(__r.__hi, __r.__lo, __r.__lo)));
}

// e^x * 2^scale.
__WP_FUNCTION double __wp_exp(__wp_pair __x, int __scale) {
  if (!(__builtin_fabs(__x.__hi) < 800)) return __x.__hi > 0 ? __WP_INFINITY : __x.__hi < 0 ? 0 : __x.__hi;
  int __power;
  double __mantissa = __wp_add(__wp_single(1), __wp_exp_parts(__x, &__power)).__hi;
  return __builtin_ldexp(__mantissa, __power + __scale);
}

// e^x - 1, for x below 700 in size.
__WP_FUNCTION __wp_pair __wp_expm1(double __x) {
  int __power;
  __wp_pair __part = __wp_exp_parts(__wp_single(__x), &__power);
  double __scale = __builtin_ldexp(1., __power);
  return __wp_add(__wp_sum(__scale, -1), __wp_make_pair(__part.__hi * __scale, __part.__lo * __scale));
}

// The logarithm of a finite positive number, to about 2^-65: 2 atanh(s), with s = (m - 1) / (m + 1).
__WP_FUNCTION __wp_pair __wp_log(double __x) {
  __WP_EXACT
  int __power = __builtin_amdgcn_frexp_exp(__x);
  double __m = __builtin_amdgcn_frexp_mant(__x);
  if (__m < 0.70710678118654752) __m *= 2, __power--;
  __wp_pair __s = __wp_divide(__wp_single(__m - 1), __wp_sum(__m, 1)), __square = __wp_multiply(__s, __s);
  double __tail = __square.__hi * __WP_POLYNOMIAL(__square.__hi, 2. / 25, 2. / 23, 2. / 21, 2. / 19, 2. / 17, 2. / 15,
                                                  2. / 13, 2. / 11, 2. / 9, 2. / 7, 2. / 5);
  __wp_pair __series = __wp_add(__wp_make_pair(0x1.5555555555555p-1, 0x1.5555555555555p-55), __wp_single(__tail));
  __series = __wp_multiply(__s, __wp_add(__wp_single(2), __wp_multiply(__square, __series)));
  return __wp_add(__wp_multiply(__WP_LN2, __wp_single(__power)), __series);
}

__WP_INLINE __wp_pair __wp_log_pair(__wp_pair __x) {
  double __ratio = __x.__lo / __x.__hi;
  return __wp_add(__wp_log(__x.__hi), __wp_make_pair(__ratio, -.5 * __ratio * __ratio));
}

// factor * log(x), with the logarithm's special cases.
__WP_INLINE double __wp_scaled_log(double __x, __wp_pair __factor) {
  if (!(__x > 0 && __x < __WP_INFINITY)) return __x == 0 ? -__WP_INFINITY : __x < 0 ? __WP_NAN : __x;
  return __wp_round(__wp_multiply(__wp_log(__x), __factor));
}

// Payne and Hanek's reduction: only a window of the bits of 2/pi affects x * 2/pi modulo 4.
__WP_OUTLINE __wp_pair __wp_reduce_large(double __x, int *__quadrant) {
  static const uint64_t __two_over_pi[] = {
      0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
      0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
      0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  uint64_t __mantissa = (uint64_t)(__builtin_amdgcn_frexp_mant(__x) * 0x1p53), __window[3];
  int __start = __builtin_amdgcn_frexp_exp(__x) - 53 + 62;
  for (int __at = 0; __at < 3; __at++) {
    const uint64_t *__words = __two_over_pi + __start / 64 + __at;
    __window[__at] = __words[0] << __start % 64 | __words[1] >> 1 >> (63 - __start % 64);
  }
  __uint128_t __low = (__uint128_t)__mantissa * __window[2];
  __uint128_t __turns = ((__uint128_t)__window[0] << 64 | __window[1]) * __mantissa + (__low >> 64);
  __int128_t __fraction = (__int128_t)(__turns << 2 | (uint64_t)__low >> 62);
  *__quadrant = (int)(__turns >> 126) + (__fraction < 0);
  const uint64_t __piece = ((uint64_t)1 << 43) - 1;
  __wp_pair __r = __wp_sum((int64_t)(__fraction >> 86) * 0x1p-42, ((uint64_t)(__fraction >> 43) & __piece) * 0x1p-85);
  return __wp_multiply(__wp_add(__r, __wp_single(((uint64_t)__fraction & __piece) * 0x1p-128)), __WP_HALF_PI);
}

// Splits a finite x >= 0 into quadrant * pi/2 + result.
__WP_FUNCTION __wp_pair __wp_reduce(double __x, int *__quadrant) {
  __WP_EXACT
  if (__x >= 0x1p20) {
    int __large_quadrant;
    __wp_pair __r = __wp_reduce_large(__x, &__large_quadrant);
    return *__quadrant = __large_quadrant, __r;
  }
  double __k = __builtin_rint(__x * 0x1.45f306dc9c883p-1);
  *__quadrant = (int)__k;
  __wp_pair __rest = __wp_multiply(__wp_single(-__k), __wp_make_pair(__WP_HALF_PI.__lo, -0x1.f1976b7ed8fbcp-110));
  return __wp_add(__wp_single(__builtin_fma(-__k, __WP_HALF_PI.__hi, __x)), __rest);
}

// sin(quadrant * pi/2 + r), for r within about pi/4 of zero.
__WP_FUNCTION __wp_pair __wp_sine(__wp_pair __r, int __quadrant) {
  __WP_EXACT
  __wp_pair __square = __wp_multiply(__r, __r), __result;
  double __z = __square.__hi;
  if (__quadrant & 1) {
    double __tail = __z * __z * __WP_POLYNOMIAL(__z, -1 / 6402373705728000., 1 / 20922789888000., -1 / 87178291200.,
                                                1 / 479001600., -1 / 3628800., 1 / 40320., -1 / 720., 1 / 24.);
    __result = __wp_sum(1, -.5 * __z);
    __result = __wp_sum(__result.__hi, __result.__lo + __builtin_fma(-.5, __square.__lo, __tail));
  } else {
    double __tail = __z * __WP_POLYNOMIAL(__z, 1 / 355687428096000., -1 / 1307674368000., 1 / 6227020800.,
                                          -1 / 39916800., 1 / 362880., -1 / 5040., 1 / 120., -1 / 6.);
    __result = __wp_sum(__r.__hi, __builtin_fma(__r.__hi, __tail, __r.__lo * (1 - .5 * __z)));
  }
  return __quadrant & 2 ? __wp_negate(__result) : __result;
}

// sin(pi * x + quadrant * pi/2), for a finite x.
__WP_FUNCTION double __wp_sine_of_turns(double __x, int __quadrant) {
  __x -= 2 * __builtin_trunc(.5 * __x);
  double __k = __builtin_rint(2 * __x);
  return __wp_sine(__wp_multiply(__wp_single(__x - .5 * __k), __WP_PI), (int)__k + __quadrant).__hi + 0.;
}

// The angle of the point (x, y), both of them >= 0, not both zero, and at most 2 with the larger not tiny.
// With c the multiple of 1/4 nearest to y/x, it is atan(c) + atan((y - cx) / (x + cy)).
__WP_FUNCTION __wp_pair __wp_angle(double __y, double __x) {
  __WP_EXACT
  int __steep = __y > __x;
  double __small = __steep ? __x : __y, __large = __steep ? __y : __x, __c = __builtin_rint(4 * __small / __large) / 4;
  __wp_pair __t = __wp_divide(__wp_single(__builtin_fma(-__c, __large, __small)),
                              __wp_add(__wp_single(__large), __wp_multiply(__wp_single(__c), __wp_single(__small))));
  double __z = __t.__hi * __t.__hi;
  __t.__lo += __t.__hi * __z *
              __WP_POLYNOMIAL(__z, -1. / 19, 1. / 17, -1. / 15, 1. / 13, -1. / 11, 1. / 9, -1. / 7, 1. / 5, -1. / 3);
  __wp_pair __base = __c == 0     ? __wp_single(0)
                     : __c == .25 ? __wp_make_pair(0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57)
                     : __c == .5  ? __wp_make_pair(0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56)
                     : __c == .75 ? __wp_make_pair(0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56)
                                  : __wp_make_pair(0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55);
  __wp_pair __angle = __wp_add(__base, __t);
  return __steep ? __wp_add(__WP_HALF_PI, __wp_negate(__angle)) : __angle;
}

// x modulo y, exactly, for finite x >= 0 and y > 0. Also gives the low bits of the quotient.
__WP_FUNCTION double __wp_modulo(double __x, double __y, unsigned *__quotient) {
  *__quotient = 0;
  while (__x >= __y) {
    // Taking at most 20 bits of quotient at a time keeps each step exact.
    int __shift = __builtin_elementwise_max(__builtin_amdgcn_frexp_exp(__x) - __builtin_amdgcn_frexp_exp(__y) - 20, 0);
    double __step = __builtin_ldexp(__y, __shift), __times = __builtin_floor(__x / __step);
    if (__builtin_fma(-__times, __step, __x) < 0) __times--;
    __x = __builtin_fma(-__times, __step, __x);
    if (__shift < 32) *__quotient += (unsigned)__times << __shift;
  }
  return __x;
}

// erf(x) for x within 1 of zero.
__WP_FUNCTION double __wp_erf_small(double __x) {
  double __series = 0;
  for (int __n = 19; __n; __n--) __series = -__x * __x / __n * (1. / (2 * __n + 1) + __series);
  return __builtin_fma(__x, 0x1.20dd750429b6dp+0, __x * __series * 0x1.20dd750429b6dp+0);
}

// erfc(x) for x >= 1/2: the trapezoid rule, with steps of 1/2, on its integral form, and the term for its pole.
__WP_FUNCTION double __wp_erfc_large(double __x) {
  if (__x > 28) return 0;
  const double __weights[] = {0.7788007830714049,     0.36787944117144233,    0.10539922456186433,
                              0.01831563888873418,    0.0019304541362277093,  0.00012340980408667956,
                              4.785117392129009e-06,  1.1253517471925912e-07, 1.6052280551856116e-09,
                              1.3887943864964021e-11, 7.287724095819692e-14,  2.3195228302435696e-16};
  __wp_pair __square = __wp_multiply(__wp_single(__x), __wp_single(__x));
  double __sum = 0;
#pragma unroll
  for (int __n = 12; __n; __n--) __sum += __weights[__n - 1] / (.25 * __n * __n + __square.__hi);
  double __pole = __x < 6.28 ? 2 / __wp_expm1(4 * __WP_PI.__hi * __x).__hi : 0;
  return __wp_exp(__wp_negate(__square), 0) * ((__sum * __x + .5 / __x) / __WP_PI.__hi) - __pole;
}

// log(gamma(x)) for 0 < x < 2^1000: Stirling's series, once the recurrence has raised x to 16.
__WP_FUNCTION __wp_pair __wp_log_gamma(double __x) {
  __wp_pair __z = __wp_sum(__x, 1), __product = __wp_single(1);
  for (; __z.__hi < 16; __z = __wp_add(__z, __wp_single(1))) __product = __wp_multiply(__product, __z);
  double __inverse = 1 / __z.__hi;
  double __tail = __inverse * __WP_POLYNOMIAL(__inverse * __inverse, 1. / 156, -691. / 360360, 1. / 1188, -1. / 1680,
                                              1. / 1260, -1. / 360, 1. / 12);
  __wp_pair __log = __wp_add(__wp_multiply(__wp_add(__z, __wp_single(-.5)), __wp_log_pair(__z)), __wp_negate(__z));
  __log = __wp_add(__log, __wp_add(__wp_make_pair(0x1.d67f1c864beb5p-1, -0x1.65b5a1b7ff5dfp-55), __wp_single(__tail)));
  return __wp_add(__log, __wp_negate(__wp_add(__wp_log_pair(__product), __wp_log(__x))));
}

// log|gamma(x)| for any x that is not a pole, by reflection if x is negative.
__WP_FUNCTION __wp_pair __wp_log_abs_gamma(double __x) {
  __wp_pair __log = __wp_log_gamma(__builtin_fabs(__x));
  if (__x > 0) return __log;
  __wp_pair __divisor = __wp_add(__wp_log(-__x), __wp_log(__builtin_fabs(__wp_sine_of_turns(__x, 0))));
  return __wp_add(__wp_log_pair(__WP_PI), __wp_negate(__wp_add(__log, __divisor)));
}
