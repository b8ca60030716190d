// The circular functions and their inverses.

#if __WP_BY(1, 0)
// mantissa * 2^(exponent - 53) * 2/pi modulo 4, in units of 2^-126. Only a window of the bits of 2/pi affects that,
// as Payne and Hanek saw.
__WP_FUNCTION __uint128_t __wp_quarter_turns(uint64_t __mantissa, int __exponent) {
  static const uint64_t __two_over_pi[] = {
      0, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
      0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
      0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
  uint64_t __window[3];
  int __start = __exponent - 53 + 62;
  for (int __at = 0; __at < 3; __at++) {
    const uint64_t *__words = __two_over_pi + __start / 64 + __at;
    __window[__at] = __words[0] << __start % 64 | __words[1] >> 1 >> (63 - __start % 64);
  }
  return ((__uint128_t)__window[0] << 64 | __window[1]) * __mantissa + ((__uint128_t)__mantissa * __window[2] >> 64);
}
#endif

// quadrant * pi/2 + r, with r within about pi/4 of zero.
#define __WP_ANGLE __WP_F(__wp_angle)
typedef struct { __WP_P __r; int __quadrant; } __WP_ANGLE;

__WP_OUTLINE __WP_ANGLE __WP_F(__wp_reduce_large)(__WP_T __x) {
  __uint128_t __turns = __wp_quarter_turns((uint64_t)__wp_scale(__wp_mantissa(__x), 53), __wp_exponent(__x));
  int __over = __turns >> 125 & 1;
  __uint128_t __size = __over ? -(__turns << 2) : __turns << 2;
  int __zeros = __builtin_clzll((uint64_t)(__size >> 64) | 1);
  __size <<= __zeros;
  __WP_P __part = __WP_PAIR(__wp_scale(__WP_K((uint64_t)(__size >> (128 - __WP_PRECISION))), -__zeros - __WP_PRECISION),
                            __wp_scale(__WP_K((uint64_t)(__size >> (64 - __WP_PRECISION))), -__zeros - __WP_PRECISION - 64));
  __part = __wp_multiply(__part, __WP_HALF_PI);
  __WP_ANGLE __angle = {__over ? __wp_negate(__part) : __part, (int)(__turns >> 126) + __over};
  return __angle;
}

// x must be finite and not negative.
__WP_HELPER __WP_ANGLE __wp_reduce(__WP_T __x) {
  __WP_EXACT
  if (__builtin_expect(__x >= 1 << __WP_BY(17, 20), 0)) return __WP_F(__wp_reduce_large)(__x);
  __WP_T __k = __WP_F(rint)(__x * __WP_TWO_OVER_PI.__hi);
  __WP_P __rest = __wp_product(-__k, __WP_HALF_PI.__lo), __r = __wp_sum(__wp_fma(-__k, __WP_HALF_PI.__hi, __x), __rest.__hi);
  __r.__lo += __wp_fma(-__k, __WP_BY(-0x1.ee59dap-50f, -0x1.f1976b7ed8fbcp-110), __rest.__lo);
  __WP_ANGLE __angle = {__r, (int)__k};
  return __angle;
}

// The angle of pi * x, for a finite x.
__WP_HELPER __WP_ANGLE __wp_half_turns(__WP_T __x) {
  __x -= 2 * __WP_F(trunc)(__x / 2);
  __WP_T __k = __WP_F(rint)(2 * __x);
  __WP_ANGLE __angle = {__wp_multiply(__WP_SINGLE(__x - __k / 2), __WP_PI), (int)__k};
  return __angle;
}

// The sine of an angle that has been turned on by some quadrants: one gives the cosine, and two the negative.
__WP_HELPER __WP_P __wp_sine(__WP_ANGLE __angle, int __quadrants) {
  __WP_EXACT
  __WP_T __r = __angle.__r.__hi, __z = __r * __r, __head = 1 - __z / 2;
  __WP_T __even = __WP_SERIES(__z, 4, -1 / 6402373705728000., 1 / 20922789888000., -1 / 87178291200., 1 / 479001600.,
                              -1 / 3628800., 1 / 40320., -1 / 720., 1 / 24.);
  __WP_T __odd = __WP_SERIES(__z, 4, 1 / 355687428096000., -1 / 1307674368000., 1 / 6227020800., -1 / 39916800.,
                             1 / 362880., -1 / 5040., 1 / 120., -1 / 6.);
  __WP_T __lost = __wp_fma(-__r / 2, __r, 1 - __head);  // what rounding took from the head
  __WP_P __cosine = __WP_PAIR(__head, __wp_fma(__z * __z, __even, __wp_fma(-__r, __angle.__r.__lo, __lost)));
  __WP_P __sine = __WP_PAIR(__r, __wp_fma(__r * __z, __odd, __angle.__r.__lo * __head));
  __quadrants += __angle.__quadrant;
  __WP_P __result = __quadrants & 1 ? __cosine : __sine;
  return __quadrants & 2 ? __wp_negate(__result) : __result;
}

__WP_FUNCTION __WP_T __WP_F(sin)(__WP_T __x) {
  if (__x == 0 || !__builtin_isfinite(__x)) return __x == 0 ? __x : __WP_NAN;
  return __wp_round(__wp_sine(__wp_reduce(__wp_abs(__x)), __x < 0 ? 2 : 0));
}

__WP_FUNCTION __WP_T __WP_F(cos)(__WP_T __x) {
  return __builtin_isfinite(__x) ? __wp_round(__wp_sine(__wp_reduce(__wp_abs(__x)), 1)) : __WP_NAN;
}

__WP_FUNCTION void __WP_F(sincos)(__WP_T __x, __WP_T *__sine, __WP_T *__cosine) {
  int __finite = __builtin_isfinite(__x);
  __WP_ANGLE __angle = __wp_reduce(__finite ? __wp_abs(__x) : 0);
  *__sine = __x == 0 ? __x : __finite ? __wp_round(__wp_sine(__angle, __x < 0 ? 2 : 0)) : __WP_NAN;
  *__cosine = __finite ? __wp_round(__wp_sine(__angle, 1)) : __WP_NAN;
}

__WP_FUNCTION __WP_T __WP_F(tan)(__WP_T __x) {
  if (__x == 0 || !__builtin_isfinite(__x)) return __x == 0 ? __x : __WP_NAN;
  __WP_ANGLE __angle = __wp_reduce(__wp_abs(__x));
  __WP_P __cosine = __wp_sine(__angle, 1), __sine = __wp_sine(__angle, __x < 0 ? 2 : 0);
  return __wp_round(__wp_divide(__wp_sum(__sine.__hi, __sine.__lo), __wp_sum(__cosine.__hi, __cosine.__lo)));
}

// Adding zero makes a zero positive.
__WP_FUNCTION __WP_T __WP_F(sinpi)(__WP_T __x) {
  if (!__builtin_isfinite(__x)) return __WP_NAN;
  return __wp_signed(1, __x) * (__wp_round(__wp_sine(__wp_half_turns(__wp_abs(__x)), 0)) + 0);
}

__WP_FUNCTION __WP_T __WP_F(cospi)(__WP_T __x) {
  return __builtin_isfinite(__x) ? __wp_round(__wp_sine(__wp_half_turns(__x), 1)) + 0 : __WP_NAN;
}

// The angle of the point (x, y), both of them >= 0, with the larger from 1 to 2.
// With c the multiple of 1/4 nearest to y/x, it is atan(c) + atan((y - cx) / (x + cy)).
__WP_HELPER __WP_P __wp_direction(__WP_T __y, __WP_T __x) {
  __WP_EXACT
  int __steep = __y > __x;
  __WP_T __small = __steep ? __x : __y, __large = __steep ? __y : __x;
  __WP_T __c = __WP_F(rint)(4 * __small * __WP_F(__builtin_amdgcn_rcp)(__large)) / 4;
  __WP_P __t = __wp_divide(__WP_SINGLE(__wp_fma(-__c, __large, __small)),
                           __wp_add(__WP_SINGLE(__large), __wp_product(__c, __small)));
  __WP_T __z = __t.__hi * __t.__hi;
  __t.__lo += __t.__hi * __z *
              __WP_SERIES(__z, 4, -1. / 19, 1. / 17, -1. / 15, 1. / 13, -1. / 11, 1. / 9, -1. / 7, 1. / 5, -1. / 3);
  __WP_P __base = __c == 0      ? __WP_SINGLE(0)
                  : __c == .25f ? __WP_CONSTANT(0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57)
                  : __c == .5f  ? __WP_CONSTANT(0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56)
                  : __c == .75f ? __WP_CONSTANT(0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56)
                                : __WP_QUARTER_PI;
  __WP_P __angle = __wp_add(__base, __t);
  return __steep ? __wp_subtract(__WP_HALF_PI, __angle) : __angle;
}

__WP_FUNCTION __WP_T __WP_F(atan2)(__WP_T __y, __WP_T __x) {
  if (__builtin_isunordered(__x, __y)) return __x + __y;
  __WP_T __up = __wp_abs(__y), __across = __wp_abs(__x), __larger = __WP_F(fmax)(__up, __across);
  int __power = __wp_exponent(__larger);
  if (__builtin_isinf(__larger)) __up = __up == __larger, __across = __across == __larger;
  else if (__larger == 0) __across = 1;
  else __up = __wp_scale(__up, 1 - __power), __across = __wp_scale(__across, 1 - __power);
  __WP_P __angle = __wp_direction(__up, __across);
  return __wp_signed(__builtin_signbit(__x) ? __wp_subtract(__WP_PI, __angle).__hi : __angle.__hi, __y);
}

__WP_FUNCTION __WP_T __WP_F(atan)(__WP_T __x) { return __WP_F(atan2)(__x, __WP_K(1)); }
__WP_FUNCTION __WP_T __WP_F(asin)(__WP_T __x) { return __WP_F(atan2)(__x, __WP_F(sqrt)(__wp_fma(-__x, __x, 1))); }
__WP_FUNCTION __WP_T __WP_F(acos)(__WP_T __x) { return __WP_F(atan2)(__WP_F(sqrt)(__wp_fma(-__x, __x, 1)), __x); }
