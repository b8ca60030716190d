// Arithmetic in each of IEEE 754's roundings: the nearest result, and then a step if the exact one lies the wrong way.
// Errors are found from mantissas, since the operands themselves might overflow or underflow on the way.

// Only the sign of `__error`, the exact result less `__nearest`, matters. A NaN means that there is none.
__WP_PRIMITIVE __WP_T __wp_direct_rounding(__WP_T __nearest, __WP_T __error, enum __wp_rounding __mode) {
  if (__mode == __WP_TO_ZERO) __mode = __builtin_signbit(__nearest) ? __WP_UPWARD : __WP_DOWNWARD;
  int __wrong = __mode == __WP_UPWARD ? __error > 0 : __mode == __WP_DOWNWARD && __error < 0;
  return __wrong ? __WP_F(nextafter)(__nearest, __wp_signed(__WP_INFINITY, __error)) : __nearest;
}

// The error is Boldo and Muller's. A term far smaller than the other counts only by its sign, so it is kept in range.
__WP_HELPER __WP_T __wp_directed_fma(__WP_T __x, __WP_T __y, __WP_T __z, enum __wp_rounding __mode) {
  __WP_EXACT
  __WP_T __nearest = __wp_fma(__x, __y, __z);
  if (__mode == __WP_TO_NEAREST) return __nearest;
  int __product_power = __x == 0 || __y == 0 ? -9999 : __wp_exponent(__x) + __wp_exponent(__y);
  int __addend_power = __z == 0 ? -9999 : __wp_exponent(__z), __least = -2 * __WP_PRECISION - 8;
  int __power = __builtin_elementwise_max(__product_power, __addend_power);
  __WP_P __product = __wp_product(__wp_scale(__wp_mantissa(__x), __builtin_elementwise_max(__product_power - __power, __least)),
                                  __wp_mantissa(__y));
  __WP_P __low = __wp_sum(__wp_scale(__wp_mantissa(__z), __builtin_elementwise_max(__addend_power - __power, __least)),
                          __product.__lo);
  __WP_P __high = __wp_sum(__product.__hi, __low.__hi);
  __WP_T __error = __high.__hi - __wp_scale(__nearest, -__power) + __high.__lo + __low.__lo;
  // Downwards, terms that cancel give a negative zero.
  if (__mode == __WP_DOWNWARD && __nearest == 0 && __error == 0 && (__builtin_signbit(__z) || __builtin_signbit(__product.__hi)))
    return -__WP_K(0);
  return __wp_direct_rounding(__nearest, __error, __mode);
}

__WP_PRIMITIVE __WP_T __wp_directed_add(__WP_T __x, __WP_T __y, enum __wp_rounding __mode) {
  __WP_EXACT
  return __mode == __WP_TO_NEAREST ? __x + __y : __wp_directed_fma(__x, 1, __y, __mode);
}

__WP_PRIMITIVE __WP_T __wp_directed_multiply(__WP_T __x, __WP_T __y, enum __wp_rounding __mode) {
  __WP_EXACT
  __WP_T __nearest = __x * __y, __scaled = __wp_scale(__nearest, -__wp_exponent(__x) - __wp_exponent(__y));
  return __wp_direct_rounding(__nearest, __wp_fma(__wp_mantissa(__x), __wp_mantissa(__y), -__scaled), __mode);
}

__WP_PRIMITIVE __WP_T __wp_directed_divide(__WP_T __x, __WP_T __y, enum __wp_rounding __mode) {
  __WP_T __nearest = __x / __y, __scaled = __wp_scale(__nearest, __wp_exponent(__y) - __wp_exponent(__x));
  __WP_T __rest = __wp_fma(-__scaled, __wp_mantissa(__y), __wp_mantissa(__x));
  return __wp_direct_rounding(__nearest, __y < 0 ? -__rest : __rest, __mode);
}

__WP_PRIMITIVE __WP_T __wp_directed_sqrt(__WP_T __x, enum __wp_rounding __mode) {
  __WP_T __nearest = __WP_F(sqrt)(__x), __root = __wp_mantissa(__nearest);
  return __wp_direct_rounding(__nearest, __wp_fma(-__root, __root, __wp_scale(__x, -2 * __wp_exponent(__nearest))), __mode);
}

__WP_INLINE __WP_T __WP_F(__wp_from_integer)(uint64_t __size, int __negative, enum __wp_rounding __mode) {
  __WP_T __nearest = __WP_K(__size), __error = __nearest == 0x1p64f ? -1 : __WP_K((int64_t)(__size - (uint64_t)__nearest));
  return __wp_direct_rounding(__negative ? -__nearest : __nearest, __negative ? -__error : __error, __mode);
}

__WP_PRIMITIVE __WP_T __wp_to_whole(__WP_T __x, enum __wp_rounding __mode) {
  return __mode == __WP_TO_NEAREST ? __WP_F(rint)(__x) : __mode == __WP_TO_ZERO ? __WP_F(trunc)(__x)
         : __mode == __WP_UPWARD   ? __WP_F(ceil)(__x) : __WP_F(floor)(__x);
}
