// The functions whose results are exact or rounded once. Most are an instruction or two.

#ifndef __WP_NATIVE_1
#define __WP_NATIVE_1(name) __WP_INLINE __WP_T __WP_F(name)(__WP_T __x) { return __WP_F(__builtin_##name)(__x); }
#define __WP_NATIVE_2(name) \
  __WP_INLINE __WP_T __WP_F(name)(__WP_T __x, __WP_T __y) { return __WP_F(__builtin_##name)(__x, __y); }
#define __WP_CLASSIFY(x) __builtin_fpclassify(0, 1, 4, 3, 2, x)  // FP_NAN and the rest, as glibc numbers them
#endif

__WP_NATIVE_1(fabs) __WP_NATIVE_1(sqrt) __WP_NATIVE_1(floor) __WP_NATIVE_1(ceil) __WP_NATIVE_1(trunc)
__WP_NATIVE_1(round) __WP_NATIVE_1(rint) __WP_NATIVE_1(nearbyint)
__WP_NATIVE_2(fmin) __WP_NATIVE_2(fmax) __WP_NATIVE_2(copysign)

__WP_INLINE __WP_T __WP_F(fma)(__WP_T __x, __WP_T __y, __WP_T __z) { return __wp_fma(__x, __y, __z); }
__WP_INLINE __WP_T __WP_F(fdim)(__WP_T __x, __WP_T __y) { return __x <= __y ? 0 : __x - __y; }
__WP_INLINE __WP_T __WP_F(ldexp)(__WP_T __x, int __power) { return __wp_scale(__x, __power); }
__WP_INLINE __WP_T __WP_F(scalbn)(__WP_T __x, int __power) { return __wp_scale(__x, __power); }
__WP_INLINE __WP_T __WP_F(frexp)(__WP_T __x, int *__power) { return *__power = __wp_exponent(__x), __wp_mantissa(__x); }
__WP_INLINE __WP_T __WP_F(nan)(const char *__tag) { return __WP_NAN; }
__WP_INLINE long __WP_F(lrint)(__WP_T __x) { return (long)__WP_F(rint)(__x); }
__WP_INLINE long __WP_F(lround)(__WP_T __x) { return (long)__WP_F(round)(__x); }
__WP_INLINE long long __WP_F(llrint)(__WP_T __x) { return __WP_F(lrint)(__x); }
__WP_INLINE long long __WP_F(llround)(__WP_T __x) { return __WP_F(lround)(__x); }

__WP_FUNCTION __WP_T __WP_F(scalbln)(__WP_T __x, long __power) {
  return __wp_scale(__x, __power < -9999 ? -9999 : __power > 9999 ? 9999 : (int)__power);
}

__WP_FUNCTION __WP_T __WP_F(modf)(__WP_T __x, __WP_T *__whole) {
  *__whole = __WP_F(trunc)(__x);
  return __wp_signed(__builtin_isinf(__x) ? 0 : __x - *__whole, __x);
}

__WP_FUNCTION __WP_T __WP_F(logb)(__WP_T __x) {
  return __x == 0 ? -__WP_INFINITY : __builtin_isfinite(__x) ? __wp_exponent(__x) - 1 : __wp_abs(__x);
}

__WP_FUNCTION int __WP_F(ilogb)(__WP_T __x) {
  return __builtin_isinf(__x) ? INT32_MAX : __wp_abs(__x) > 0 ? __wp_exponent(__x) - 1 : INT32_MIN;
}

__WP_FUNCTION __WP_T __WP_F(nextafter)(__WP_T __x, __WP_T __y) {
  if (__x == __y || __builtin_isunordered(__x, __y)) return __x == __y ? __y : __x + __y;
  if (__x == 0) return __wp_signed(__WP_BY(__FLT_DENORM_MIN__, __DBL_DENORM_MIN__), __y);
  int __step = (__x < __y) == (__x > 0) ? 1 : -1;
  return __builtin_bit_cast(__WP_T, __builtin_bit_cast(__WP_BY(int32_t, int64_t), __x) + __step);
}

// x modulo y, for finite x >= 0 and y > 0. Also gives the low bits of the quotient.
__WP_HELPER __WP_T __wp_modulo(__WP_T __x, __WP_T __y, unsigned *__quotient) {
  *__quotient = 0;
  while (__x >= __y) {
    // Taking at most 20 bits of quotient at a time keeps each step exact.
    int __shift = __builtin_elementwise_max(__wp_exponent(__x) - __wp_exponent(__y) - 20, 0);
    __WP_T __step = __wp_scale(__y, __shift), __times = __WP_F(rint)(__x / __step);
    if (__wp_fma(-__times, __step, __x) < 0) __times--;
    __x = __wp_fma(-__times, __step, __x);
    if (__shift < 32) *__quotient += (unsigned)__times << __shift;
  }
  return __x;
}

__WP_FUNCTION __WP_T __WP_F(fmod)(__WP_T __x, __WP_T __y) {
  if (!__builtin_isfinite(__x) || !(__wp_abs(__y) > 0)) return __WP_NAN;
  unsigned __quotient;
  return __wp_signed(__wp_modulo(__wp_abs(__x), __wp_abs(__y), &__quotient), __x);
}

__WP_FUNCTION __WP_T __WP_F(remquo)(__WP_T __x, __WP_T __y, int *__low_bits) {
  *__low_bits = 0;
  if (!__builtin_isfinite(__x) || !(__wp_abs(__y) > 0)) return __WP_NAN;
  unsigned __quotient;
  __WP_T __rest = __wp_modulo(__wp_abs(__x), __wp_abs(__y), &__quotient), __short = __wp_abs(__y) - __rest;
  if (__rest > __short || (__rest == __short && __quotient & 1)) __rest = -__short, __quotient++;
  *__low_bits = (__x < 0) != (__y < 0) ? -(int)(__quotient & 127) : (int)(__quotient & 127);
  return __builtin_signbit(__x) ? -__rest : __rest;
}

__WP_FUNCTION __WP_T __WP_F(remainder)(__WP_T __x, __WP_T __y) {
  int __low_bits;
  return __WP_F(remquo)(__x, __y, &__low_bits);
}
