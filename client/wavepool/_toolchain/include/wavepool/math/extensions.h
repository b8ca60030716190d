// What HIP adds to C's maths.

__WP_FUNCTION __WP_T __WP_F(rcbrt)(__WP_T __x) { return __wp_cube_root(__x, -3); }
__WP_FUNCTION __WP_T __WP_F(rhypot)(__WP_T __x, __WP_T __y) { __WP_LENGTH(1, __x, __y); }
__WP_FUNCTION __WP_T __WP_F(norm3d)(__WP_T __x, __WP_T __y, __WP_T __z) { __WP_LENGTH(0, __x, __y, __z); }
__WP_FUNCTION __WP_T __WP_F(rnorm3d)(__WP_T __x, __WP_T __y, __WP_T __z) { __WP_LENGTH(1, __x, __y, __z); }
__WP_FUNCTION __WP_T __WP_F(norm4d)(__WP_T __x, __WP_T __y, __WP_T __z, __WP_T __w) { __WP_LENGTH(0, __x, __y, __z, __w); }
__WP_FUNCTION __WP_T __WP_F(rnorm4d)(__WP_T __x, __WP_T __y, __WP_T __z, __WP_T __w) { __WP_LENGTH(1, __x, __y, __z, __w); }
__WP_FUNCTION __WP_T __WP_F(norm)(int __count, const __WP_T *__parts) { return __wp_vector_length(__parts, __count, 0); }
__WP_FUNCTION __WP_T __WP_F(rnorm)(int __count, const __WP_T *__parts) { return __wp_vector_length(__parts, __count, 1); }

__WP_INLINE __WP_T __WP_F(powi)(__WP_T __x, int __y) {
  if (__builtin_constant_p(__y) && __y == 2) return __x * __x;
  return __wp_pow(__x, __wp_sum(__WP_K(__y & ~255), __WP_K(__y & 255)), 1, __y & 1);
}

__WP_FUNCTION void __WP_F(sincospi)(__WP_T __x, __WP_T *__sine, __WP_T *__cosine) {
  *__sine = __WP_F(sinpi)(__x), *__cosine = __WP_F(cospi)(__x);
}

__WP_FUNCTION __WP_T __WP_F(erfcx)(__WP_T __x) {
  __WP_T __scaled = __wp_erfcx(__wp_abs(__x));
  return __x < 0 ? __wp_exp(__wp_product(__x, __x), 2) - __scaled : __scaled;
}

__WP_FUNCTION __WP_T __WP_F(normcdf)(__WP_T __x) {
  __WP_T __scaled = __wp_erfcx(__wp_abs(__x) * __WP_K(0x1.6a09e667f3bcdp-1));
  __WP_T __tail = __wp_exp(__wp_product(-__x / 2, __x), __scaled / 2);
  return __x > 0 ? 1 - __tail : __tail;
}

// The x >= 0 at which erf is p and erfc is q, of which the smaller must be exact: a rough guess, then Newton's method.
__WP_HELPER __WP_T __wp_invert_erf(__WP_T __p, __WP_T __q) {
  if (!(__q > 0)) return __q == 0 ? __WP_INFINITY : __WP_NAN;
  const __WP_T __half_root_pi = 0.886226925452758;
  if (__p < .8f) {
    __WP_T __x = __p * __WP_FITTED(__p * __p, .19, .128, .232, __half_root_pi);
    for (int __step = 0; __step < __WP_BY(2, 3); __step++) {
      __WP_T __miss = __wp_fma(__x, __wp_erf_excess(__x), __p < .5f ? __x - __p : __x - 1 + __q);
      __x -= __miss * __half_root_pi * __WP_F(exp)(__x * __x);
    }
    return __x;
  }
  // Far out, it is the logarithm of erfc that is nearly straight. The guess is Winitzki's.
  __WP_P __target = __wp_log(__q);
  __WP_T __log = __target.__hi + __WP_F(log)(2 - __q), __b = 4.33f + __log / 2;
  __WP_T __x = __WP_F(sqrt)(__WP_F(sqrt)(__b * __b - 6.803f * __log) - __b);
  for (int __step = 0; __step < __WP_BY(2, 3); __step++) {
    __WP_T __scaled = __wp_erfcx(__x);
    __x += __wp_subtract(__wp_log(__scaled), __wp_add(__wp_product(__x, __x), __target)).__hi * __half_root_pi * __scaled;
  }
  return __x;
}

__WP_FUNCTION __WP_T __WP_F(erfinv)(__WP_T __p) { return __wp_signed(__wp_invert_erf(__wp_abs(__p), 1 - __wp_abs(__p)), __p); }

__WP_FUNCTION __WP_T __WP_F(erfcinv)(__WP_T __q) {
  return __wp_signed(__wp_invert_erf(__wp_abs(1 - __q), __q > 1 ? 2 - __q : __q), 1 - __q);
}

__WP_FUNCTION __WP_T __WP_F(normcdfinv)(__WP_T __p) {
  return __wp_signed(__WP_K(0x1.6a09e667f3bcdp+0) * __WP_F(erfcinv)(2 * __p), __p - .5f);
}

// The Bessel function of kind 'J', 'Y' or 'I' and order 0 or 1, from its power series. Pairs outlast the cancellation.
__WP_HELPER __WP_T __wp_bessel_series(char __kind, int __order, __WP_T __x) {
  __WP_P __ratio = __wp_product(__kind == 'I' ? __x / 4 : -__x / 4, __x);
  __WP_P __term = __WP_SINGLE(__order ? __x / 2 : 1), __sum = __term;
  __WP_P __harmonic = __WP_SINGLE(__order), __weighted = __wp_multiply(__term, __harmonic);
  for (int __k = 1; __wp_abs(__term.__hi) > __WP_BY(0x1p-40f, 0x1p-80); __k++) {
    __WP_P __divisor = __WP_SINGLE(__k * (__k + __order));
    __term = __wp_divide(__wp_multiply(__term, __ratio), __divisor);
    __sum = __wp_add(__sum, __term);
    __harmonic = __wp_add(__harmonic, __wp_divide(__WP_SINGLE(2 * __k + __order), __divisor));
    __weighted = __wp_add(__weighted, __wp_multiply(__term, __harmonic));
  }
  if (__kind != 'Y') return __sum.__hi;
  __WP_P __euler = __WP_CONSTANT(0x1.2788cfc6fb619p-1, -0x1.6cb90701fbfabp-58);
  __sum = __wp_multiply(__sum, __wp_add(__wp_subtract(__wp_log(__x), __WP_LN2), __euler));
  __sum = __wp_subtract(__sum, __wp_multiply(__weighted, __WP_SINGLE(.5)));
  if (__order && __x < 0x1p-60f) return -__WP_TWO_OVER_PI.__hi / __x;
  if (__order) __sum = __wp_subtract(__sum, __wp_divide(__WP_SINGLE(1), __WP_SINGLE(__x)));
  return __wp_round(__wp_multiply(__sum, __WP_TWO_OVER_PI));
}

// The same from Hankel's expansion, whose terms shrink until about the 2x-th.
__WP_HELPER __WP_T __wp_bessel_expansion(char __kind, int __order, __WP_T __x, int __terms) {
  __WP_T __term = 1, __even = 0, __odd = 0, __inverse = 1 / __x / 8;
  for (int __k = 1; __k <= __terms; __k++) {
    __term *= (4 * __order - (2 * __k - 1) * (2 * __k - 1)) * __inverse / __k;
    (__k & 1 ? __odd : __even) += (__kind == 'I' ? __k & 1 : __k & 2) ? -__term : __term;
  }
  __WP_T __size = __WP_K(0.7978845608028654) / __WP_F(sqrt)(__x);
  if (__kind == 'I') return __wp_exp(__WP_SINGLE(__x), __wp_fma(__size, __even + __odd, __size) / 2);
  __WP_ANGLE __phase = __wp_reduce(__x);  // and from there to x - (2 * order + 1) * pi/4
  int __behind = __phase.__r.__hi < 0, __turn = (__kind == 'J') - __order - __behind;
  __phase.__r = __wp_add(__phase.__r, __behind ? __WP_QUARTER_PI : __wp_negate(__WP_QUARTER_PI));
  __WP_T __wave = __wp_round(__wp_sine(__phase, __turn));
  return __size * (__wave + __wp_fma(__even, __wave, __odd * __wp_round(__wp_sine(__phase, __turn + 1))));
}

__WP_HELPER __WP_T __wp_bessel(char __kind, int __order, __WP_T __x) {
  const int __far = __WP_BY(10, 20);
  __WP_T __a = __wp_abs(__x);
  if (__kind == 'Y' && __x <= 0) return __x == 0 ? -__WP_INFINITY : __WP_NAN;
  __WP_T __value = __a < __far               ? __wp_bessel_series(__kind, __order, __a)
                   : __builtin_isfinite(__a) ? __wp_bessel_expansion(__kind, __order, __a, 2 * __far)
                   : __kind == 'I'           ? __a
                                             : 1 / __a;
  return __order && __builtin_signbit(__x) ? -__value : __value;
}

__WP_FUNCTION __WP_T __WP_F(j0)(__WP_T __x) { return __wp_bessel('J', 0, __x); }
__WP_FUNCTION __WP_T __WP_F(j1)(__WP_T __x) { return __wp_bessel('J', 1, __x); }
__WP_FUNCTION __WP_T __WP_F(y0)(__WP_T __x) { return __wp_bessel('Y', 0, __x); }
__WP_FUNCTION __WP_T __WP_F(y1)(__WP_T __x) { return __wp_bessel('Y', 1, __x); }
__WP_FUNCTION __WP_T __WP_F(cyl_bessel_i0)(__WP_T __x) { return __wp_bessel('I', 0, __x); }
__WP_FUNCTION __WP_T __WP_F(cyl_bessel_i1)(__WP_T __x) { return __wp_bessel('I', 1, __x); }

// J or Y of any order. The recurrence is stable upwards, but for J beyond x, where its ratios are found downwards.
__WP_HELPER __WP_T __wp_bessel_of_order(char __kind, int __order, __WP_T __x) {
  long __n = __order < 0 ? -(long)__order : __order;
  __WP_T __before = __wp_bessel(__kind, 0, __x), __value = __wp_bessel(__kind, 1, __x);
  if (__kind == 'J' && __n > 1 && __wp_abs(__x) < __n) {
    __WP_T __ratio = 0, __product = 1;
    for (long __k = __n + 16 + 6 * (long)__WP_F(sqrt)(__WP_K(__n)); __k > 1; __k--) {
      __ratio = __x / __wp_fma(-__x, __ratio, __WP_K(2 * __k));
      if (__k <= __n) __product *= __ratio;
    }
    if (__wp_abs(__before) > __wp_abs(__value)) __value = __before * __x / __wp_fma(-__x, __ratio, 2);
    __value *= __product;
  } else {
    for (long __k = 1; __k < __n && __builtin_isfinite(__value) && __builtin_isfinite(__x); __k++) {
      __WP_T __next = __wp_fma(2 * __k / __x, __value, -__before);
      __before = __value, __value = __next;
    }
  }
  return __n == 0 ? __before : __order < 0 && __n & 1 ? -__value : __value;
}

__WP_FUNCTION __WP_T __WP_F(jn)(int __order, __WP_T __x) { return __wp_bessel_of_order('J', __order, __x); }
__WP_FUNCTION __WP_T __WP_F(yn)(int __order, __WP_T __x) { return __wp_bessel_of_order('Y', __order, __x); }
