// Pairs, which hold a number as an unevaluated sum for about twice the precision, and polynomials.

#ifndef __WP_P
#define __WP_P __WP_F(__wp_pair)
#define __WP_PAIR(hi, lo) (__extension__(__WP_P){__WP_K(hi), __WP_K(lo)})
#define __WP_SINGLE(x) __WP_PAIR(x, 0)
// From a pair of doubles. The compiler does this arithmetic.
#define __WP_CONSTANT(hi, lo) __WP_PAIR(hi, (hi) - __WP_K(hi) + (lo))
#define __WP_LN2 __WP_CONSTANT(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56)
#define __WP_PI __WP_CONSTANT(0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53)
#define __WP_HALF_PI __WP_CONSTANT(0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54)
#define __WP_QUARTER_PI __WP_CONSTANT(0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55)
#define __WP_TWO_OVER_PI __WP_CONSTANT(0x1.45f306dc9c883p-1, -0x1.6b01ec5417056p-55)

// Horner's rule, with the coefficients from the highest power down. A float takes only the last `float_terms` of a
// Taylor series. A polynomial that was fitted, at Chebyshev's nodes, is for one type.
#define __WP_SERIES(x, float_terms, ...) __WP_HORNER(x, __WP_BY(__count - float_terms, 0), __VA_ARGS__)
#define __WP_FITTED(x, ...) __WP_HORNER(x, 0, __VA_ARGS__)
#define __WP_HORNER(x, first, ...)                                                                               \
  __extension__({                                                                                                \
    const __WP_T __terms[] = {__VA_ARGS__};                                                                      \
    const int __count = sizeof __terms / sizeof *__terms;                                                        \
    __WP_T __value = __terms[first];                                                                             \
    _Pragma("unroll") for (int __at = first + 1; __at < __count; __at++) __value = __wp_fma(__value, x, __terms[__at]); \
    __value;                                                                                                     \
  })
#endif

typedef struct { __WP_T __hi, __lo; } __WP_P;

__WP_PRIMITIVE __WP_T __wp_abs(__WP_T __x) { return __WP_F(__builtin_fabs)(__x); }
__WP_PRIMITIVE __WP_T __wp_fma(__WP_T __x, __WP_T __y, __WP_T __z) { return __WP_F(__builtin_fma)(__x, __y, __z); }
__WP_PRIMITIVE __WP_T __wp_scale(__WP_T __x, int __power) { return __WP_F(__builtin_ldexp)(__x, __power); }
__WP_PRIMITIVE __WP_T __wp_signed(__WP_T __x, __WP_T __sign) { return __WP_F(__builtin_copysign)(__x, __sign); }
// As frexp splits a number: the mantissa is from 1/2 up to 1.
__WP_PRIMITIVE __WP_T __wp_mantissa(__WP_T __x) { return __WP_F(__builtin_amdgcn_frexp_mant)(__x); }
__WP_PRIMITIVE int __wp_exponent(__WP_T __x) { return __WP_F(__builtin_amdgcn_frexp_exp)(__x); }

__WP_PRIMITIVE __WP_P __wp_negate(__WP_P __a) { return __WP_PAIR(-__a.__hi, -__a.__lo); }
__WP_PRIMITIVE __WP_T __wp_round(__WP_P __a) { return __a.__hi + __a.__lo; }

__WP_PRIMITIVE __WP_P __wp_sum(__WP_T __a, __WP_T __b) {
  __WP_EXACT
  __WP_T __sum = __a + __b, __from_b = __sum - __a;
  return __WP_PAIR(__sum, (__a - (__sum - __from_b)) + (__b - __from_b));
}

__WP_PRIMITIVE __WP_P __wp_product(__WP_T __a, __WP_T __b) {
  __WP_EXACT
  __WP_T __hi = __a * __b;
  return __WP_PAIR(__hi, __wp_fma(__a, __b, -__hi));
}

__WP_PRIMITIVE __WP_P __wp_add(__WP_P __a, __WP_P __b) {
  __WP_EXACT
  __WP_P __sum = __wp_sum(__a.__hi, __b.__hi);
  return __wp_sum(__sum.__hi, __sum.__lo + (__a.__lo + __b.__lo));
}

__WP_PRIMITIVE __WP_P __wp_subtract(__WP_P __a, __WP_P __b) { return __wp_add(__a, __wp_negate(__b)); }

__WP_PRIMITIVE __WP_P __wp_multiply(__WP_P __a, __WP_P __b) {
  __WP_P __high = __wp_product(__a.__hi, __b.__hi);
  return __WP_PAIR(__high.__hi, __wp_fma(__a.__hi, __b.__lo, __wp_fma(__a.__lo, __b.__hi, __high.__lo)));
}

// The divisor's reciprocal must be a normal number.
__WP_PRIMITIVE __WP_P __wp_divide(__WP_P __a, __WP_P __b) {
  __WP_EXACT
  __WP_T __inverse = 1 / __b.__hi, __hi = __a.__hi * __inverse;
  return __WP_PAIR(__hi, __wp_fma(-__hi, __b.__lo, __wp_fma(-__hi, __b.__hi, __a.__hi) + __a.__lo) * __inverse);
}
