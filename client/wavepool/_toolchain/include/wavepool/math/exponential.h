// Exponentials, logarithms, powers, roots and the hyperbolic functions.

// Splits e^x into 2^power * (1 + result). x must be finite, and below 2^20 in size.
__WP_HELPER __WP_P __wp_exp_parts(__WP_P __x, int *__power) {
  __WP_EXACT
  __WP_T __k = __WP_F(rint)(__x.__hi * __WP_K(0x1.71547652b82fep+0));
  __WP_P __r = __wp_sum(__wp_fma(-__k, __WP_LN2.__hi, __x.__hi), __wp_fma(-__k, __WP_LN2.__lo, __x.__lo));
  __WP_T __tail = __WP_SERIES(__r.__hi, 7, 1 / 87178291200., 1 / 6227020800., 1 / 479001600., 1 / 39916800.,
                              1 / 3628800., 1 / 362880., 1 / 40320., 1 / 5040., 1 / 720., 1 / 120., 1 / 24., 1 / 6., .5);
  *__power = (int)__k;
  return __wp_sum(__r.__hi, __wp_fma(__r.__hi * __r.__hi, __tail, __wp_fma(__r.__hi, __r.__lo, __r.__lo)));
}

// factor * e^x, rounded once, with no overflow on the way.
__WP_HELPER __WP_T __wp_exp(__WP_P __x, __WP_T __factor) {
  if (!(__wp_abs(__x.__hi) < 800)) return __x.__hi > 0 ? __WP_INFINITY : __x.__hi < 0 ? 0 : __x.__hi;
  int __power;
  __WP_P __part = __wp_exp_parts(__x, &__power), __whole = __wp_sum(1, __part.__hi);
  return __wp_scale(__wp_fma(__whole.__hi, __factor, (__whole.__lo + __part.__lo) * __factor), __power);
}

// e^x - 1, for an x that is well short of overflow.
__WP_HELPER __WP_P __wp_expm1(__WP_T __x) {
  int __power;
  __WP_P __part = __wp_exp_parts(__WP_SINGLE(__x), &__power);
  __WP_T __scale = __wp_scale(__WP_K(1), __power);
  return __wp_add(__wp_sum(__scale, -1), __WP_PAIR(__part.__hi * __scale, __part.__lo * __scale));
}

// The logarithm of a finite positive number, with about 11 bits to spare: 2 atanh(s), where s = (m - 1) / (m + 1).
__WP_HELPER __WP_P __wp_log(__WP_T __x) {
  __WP_EXACT
  int __power = __wp_exponent(__x);
  __WP_T __m = __wp_mantissa(__x);
  if (__m < __WP_K(0.70710678118654752)) __m *= 2, __power--;
  __WP_P __s = __wp_divide(__WP_SINGLE(__m - 1), __wp_sum(__m, 1)), __square = __wp_multiply(__s, __s);
  __WP_T __z = __wp_round(__square);
  __WP_T __tail = __z * __WP_SERIES(__z, 5, 2. / 25, 2. / 23, 2. / 21, 2. / 19, 2. / 17, 2. / 15, 2. / 13, 2. / 11,
                                    2. / 9, 2. / 7, 2. / 5);
  __WP_P __series = __wp_add(__WP_CONSTANT(0x1.5555555555555p-1, 0x1.5555555555555p-55), __WP_SINGLE(__tail));
  __series = __wp_multiply(__s, __wp_add(__WP_SINGLE(2), __wp_multiply(__square, __series)));
  return __wp_add(__wp_multiply(__WP_LN2, __WP_SINGLE(__power)), __series);
}

__WP_PRIMITIVE __WP_P __wp_log(__WP_P __x) {
  __WP_T __ratio = __x.__lo / __x.__hi;
  return __wp_add(__wp_log(__x.__hi), __WP_PAIR(__ratio, -__ratio * __ratio / 2));
}

#if __WP_BY(1, 0)  // The compiler makes these from the GPU's instructions, as it does for ROCm.
__WP_NATIVE_1(exp) __WP_NATIVE_1(exp2) __WP_NATIVE_1(exp10) __WP_NATIVE_1(log) __WP_NATIVE_1(log2) __WP_NATIVE_1(log10)
#else
__WP_FUNCTION double exp(double __x) { return __wp_exp(__WP_SINGLE(__x), 1); }
__WP_FUNCTION double exp2(double __x) { return __wp_exp(__wp_multiply(__WP_SINGLE(__x), __WP_LN2), 1); }

__WP_FUNCTION double exp10(double __x) {
  return __wp_exp(__wp_multiply(__WP_SINGLE(__x), __WP_PAIR(0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53)), 1);
}

// factor * log(x), with the logarithm's special cases.
__WP_INLINE double __wp_scaled_log(double __x, __WP_P __factor) {
  if (!(__x > 0 && __x < __WP_INFINITY)) return __x == 0 ? -__WP_INFINITY : __x < 0 ? __WP_NAN : __x;
  return __wp_round(__wp_multiply(__wp_log(__x), __factor));
}

__WP_FUNCTION double log(double __x) { return __wp_scaled_log(__x, __WP_SINGLE(1)); }
__WP_FUNCTION double log2(double __x) { return __wp_scaled_log(__x, __WP_PAIR(0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56)); }
__WP_FUNCTION double log10(double __x) { return __wp_scaled_log(__x, __WP_PAIR(0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57)); }
#endif

__WP_FUNCTION __WP_T __WP_F(expm1)(__WP_T __x) {
  return __x == 0 ? __x : __wp_abs(__x) < 80 ? __wp_expm1(__x).__hi : __wp_exp(__WP_SINGLE(__x), 1) - 1;
}

__WP_FUNCTION __WP_T __WP_F(log1p)(__WP_T __x) {
  if (!(__x > -1 && __x < __WP_INFINITY)) return __x == -1 ? -__WP_INFINITY : __x < 0 ? __WP_NAN : __x;
  return __x == 0 ? __x : __wp_log(__wp_sum(1, __x)).__hi;
}

// y is a pair so that it can hold any int.
__WP_HELPER __WP_T __wp_pow(__WP_T __x, __WP_P __y, int __whole, int __odd) {
  __WP_T __size = __wp_abs(__x), __result;
  if (__x == 1 || __y.__hi == 0) return 1;
  if (__builtin_isunordered(__x, __y.__hi)) return __x + __y.__hi;
  if (__size == 0 || __builtin_isinf(__size) || __builtin_isinf(__y.__hi))
    __result = __size == 1 ? 1 : (__size > 1) == (__y.__hi > 0) ? __WP_INFINITY : 0;
  else if (__x < 0 && !__whole) return __WP_NAN;
  else __result = __wp_exp(__wp_multiply(__wp_log(__size), __y), 1);
  return __odd ? __wp_signed(__result, __x) : __result;
}

__WP_INLINE __WP_T __WP_F(pow)(__WP_T __x, __WP_T __y) {
  if (__builtin_constant_p(__y) && __y == 2) return __x * __x;
  int __whole = __WP_F(trunc)(__y) == __y;
  return __wp_pow(__x, __WP_SINGLE(__y), __whole, __whole && __WP_F(trunc)(__y / 2) != __y / 2);
}

// x to the power of 1/3 or -1/3.
__WP_HELPER __WP_T __wp_cube_root(__WP_T __x, int __three) {
  if (__x == 0 || !__builtin_isfinite(__x)) return __three > 0 ? __x : 1 / __x;
  return __wp_signed(__wp_exp(__wp_divide(__wp_log(__wp_abs(__x)), __WP_SINGLE(__three)), 1), __x);
}

__WP_FUNCTION __WP_T __WP_F(cbrt)(__WP_T __x) { return __wp_cube_root(__x, 3); }

__WP_FUNCTION __WP_T __WP_F(rsqrt)(__WP_T __x) {
#if __WP_BY(1, 0)
  int __shift = __wp_abs(__x) < __FLT_MIN__ ? 12 : 0;  // The instruction takes denormals for zero.
  return __wp_scale(__builtin_amdgcn_rsqf(__wp_scale(__x, 2 * __shift)), __shift);
#else
  double __guess = __builtin_amdgcn_rsq(__x), __error = __wp_fma(-__x * __guess, __guess, 1);
  return __x > 0 && __x < __WP_INFINITY ? __wp_fma(__guess * __error, __wp_fma(__error, .375, .5), __guess) : __guess;
#endif
}

// The length of a vector, or its reciprocal, with no overflow on the way.
__WP_PRIMITIVE __WP_T __wp_vector_length(const __WP_T *__parts, int __count, int __reciprocal) {
  __WP_T __largest = 0, __sum = 0;
  for (int __at = 0; __at < __count; __at++) __largest = __WP_F(fmax)(__largest, __wp_abs(__parts[__at]));
  if (__builtin_isinf(__largest)) return __reciprocal ? 0 : __largest;
  int __power = __wp_exponent(__largest);
  for (int __at = 0; __at < __count; __at++) {
    __WP_T __part = __wp_scale(__parts[__at], -__power);
    __sum = __wp_fma(__part, __part, __sum);
  }
  return __reciprocal ? __wp_scale(__WP_F(rsqrt)(__sum), -__power) : __wp_scale(__WP_F(sqrt)(__sum), __power);
}

#ifndef __WP_LENGTH
#define __WP_LENGTH(reciprocal, ...)        \
  const __WP_T __parts[] = {__VA_ARGS__};   \
  return __wp_vector_length(__parts, sizeof __parts / sizeof *__parts, reciprocal)
#endif

__WP_FUNCTION __WP_T __WP_F(hypot)(__WP_T __x, __WP_T __y) { __WP_LENGTH(0, __x, __y); }

__WP_FUNCTION __WP_T __WP_F(sinh)(__WP_T __x) {
  if (!(__wp_abs(__x) < 40)) return __wp_signed(__wp_exp(__WP_SINGLE(__wp_abs(__x)), __WP_K(.5)), __x);
  __WP_P __e = __wp_expm1(__wp_abs(__x));
  return __wp_signed(__wp_add(__e, __wp_divide(__e, __wp_add(__e, __WP_SINGLE(1)))).__hi / 2, __x);
}

__WP_FUNCTION __WP_T __WP_F(cosh)(__WP_T __x) {
  if (!(__wp_abs(__x) < 40)) return __wp_exp(__WP_SINGLE(__wp_abs(__x)), __WP_K(.5));
  __WP_P __e = __wp_add(__wp_expm1(__wp_abs(__x)), __WP_SINGLE(1));
  return __wp_add(__e, __wp_divide(__WP_SINGLE(1), __e)).__hi / 2;
}

__WP_FUNCTION __WP_T __WP_F(tanh)(__WP_T __x) {
#if __WP_BY(1, 0)  // Neural networks call this often, so it does without pairs.
  float __z = __x * __x, __far = __wp_fma(-2.f, __builtin_amdgcn_rcpf(expf(2 * __wp_abs(__x)) + 1), 1);
  float __near = __z * __WP_FITTED(__z, 0.0020389156, -0.00808921, 0.021679992, -0.053946704, 0.13333242, -0.3333333);
  return __wp_signed(__z < .5f ? __wp_fma(__x, __near, __x) : __far, __x);
#else
  if (!(__wp_abs(__x) < 20)) return __builtin_isnan(__x) ? __x : __wp_signed(1, __x);
  __WP_P __e = __wp_expm1(2 * __wp_abs(__x));
  return __wp_signed(__wp_round(__wp_divide(__e, __wp_add(__e, __WP_SINGLE(2)))), __x);
#endif
}

__WP_FUNCTION __WP_T __WP_F(asinh)(__WP_T __x) {
  __WP_T __a = __wp_abs(__x);
  if (__a > 1 << 28) return __wp_signed(__WP_F(log)(__a) + __WP_LN2.__hi, __x);
  return __wp_signed(__WP_F(log1p)(__a + __a * __a / (1 + __WP_F(sqrt)(__wp_fma(__a, __a, 1)))), __x);
}

__WP_FUNCTION __WP_T __WP_F(acosh)(__WP_T __x) {
  if (__x > 1 << 28) return __WP_F(log)(__x) + __WP_LN2.__hi;
  return __x < 1 ? __WP_NAN : __WP_F(log1p)(__x - 1 + __WP_F(sqrt)(__wp_fma(__x, __x, -1)));
}

__WP_FUNCTION __WP_T __WP_F(atanh)(__WP_T __x) {
  __WP_T __a = __wp_abs(__x);
  if (!(__a < 1)) return __a == 1 ? __x * __WP_INFINITY : __WP_NAN;
  return __wp_signed(__wp_subtract(__wp_log(__wp_sum(1, __a)), __wp_log(__wp_sum(1, -__a))).__hi / 2, __x);
}
