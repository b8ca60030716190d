// The compiler calls these for the product of two _Complex numbers when that comes out as NaN, and for any quotient.
// They keep infinities as C's Annex G asks.

// Of an infinite number, a part is 1 or 0 as it is infinite or not. Of any other, a part that is NaN is 0.
__WP_PRIMITIVE __WP_T __wp_bounded(__WP_T __part, int __infinite) {
  return __infinite || __builtin_isnan(__part) ? __wp_signed(__builtin_isinf(__part) ? 1 : 0, __part) : __part;
}

__WP_BEGIN_C
__WP_LINKED __WP_T _Complex __WP_BY(__mulsc3, __muldc3)(__WP_T __a, __WP_T __b, __WP_T __c, __WP_T __d) {
  int __left = __builtin_isinf(__a) || __builtin_isinf(__b), __right = __builtin_isinf(__c) || __builtin_isinf(__d);
  __WP_T _Complex __z = {__a * __c - __b * __d, __a * __d + __b * __c};
  if (!__builtin_isnan(__real__ __z) || !__builtin_isnan(__imag__ __z) || !(__left || __right)) return __z;
  __a = __wp_bounded(__a, __left), __b = __wp_bounded(__b, __left);
  __c = __wp_bounded(__c, __right), __d = __wp_bounded(__d, __right);
  __real__ __z = __WP_INFINITY * (__a * __c - __b * __d), __imag__ __z = __WP_INFINITY * (__a * __d + __b * __c);
  return __z;
}

__WP_LINKED __WP_T _Complex __WP_BY(__divsc3, __divdc3)(__WP_T __a, __WP_T __b, __WP_T __c, __WP_T __d) {
  int __left = __builtin_isinf(__a) || __builtin_isinf(__b), __right = __builtin_isinf(__c) || __builtin_isinf(__d);
  int __power = __wp_exponent(__WP_F(fmax)(__wp_abs(__c), __wp_abs(__d)));
  __c = __wp_scale(__c, -__power), __d = __wp_scale(__d, -__power);
  __WP_T __divisor = __c * __c + __d * __d;
  if (__divisor == 0) __c = __wp_signed(1, __c);
  else if (__left && !__right) __a = __wp_bounded(__a, 1), __b = __wp_bounded(__b, 1), __divisor *= 0;
  else if (__right && !__left) __c = __wp_bounded(__c, 1), __d = __wp_bounded(__d, 1), __divisor = __WP_INFINITY;
  __WP_T _Complex __z = {__wp_scale((__a * __c + __b * __d) / __divisor, -__power),
                         __wp_scale((__b * __c - __a * __d) / __divisor, -__power)};
  return __z;
}
__WP_END_C
