// Numbers from text, for strtol, strtod and scanf.
#pragma once
#include <wavepool/rpc.h>

__WP_INLINE int __wp_is_space(int __c) { return __c == ' ' || (__c >= '\t' && __c <= '\r'); }

// A digit's value in any base up to 36, or more than that for anything else.
__WP_INLINE int __wp_digit(int __c) { return __c >= '0' && __c <= '9' ? __c - '0' : (__c | 32) >= 'a' ? (__c | 32) - 'a' + 10 : 99; }

// `__top` is the largest result, and `__bottom` the magnitude of the smallest.
__WP_FUNCTION uint64_t __wp_parse_integer(const char *__text, char **__end, int __base, uint64_t __top, uint64_t __bottom) {
  const char *__at = __text;
  while (__wp_is_space(*__at)) __at++;
  int __negative = *__at == '-', __overflow = 0;
  __at += *__at == '-' || *__at == '+';
  if ((__base == 0 || __base == 16) && __at[0] == '0' && (__at[1] | 32) == 'x') __text = __at + 1, __at += 2, __base = 16;
  if (__base == 0) __base = *__at == '0' ? 8 : 10;
  uint64_t __value = 0;
  for (;; __text = ++__at) {
    int __digit = __wp_digit(*__at);
    if (__digit >= __base) break;
    __overflow |= __builtin_mul_overflow(__value, (uint64_t)__base, &__value);
    __overflow |= __builtin_add_overflow(__value, (uint64_t)__digit, &__value);
  }
  if (__end) *__end = (char *)__text;
  uint64_t __limit = __negative ? __bottom : __top;
  if (__overflow || __value > __limit) return __wp_errno = 34, __limit;
  return __negative ? -__value : __value;
}

// The server converts, because rounding correctly takes long arithmetic.
__WP_FUNCTION double __wp_parse_real(const char *__text, char **__end) {
  uint32_t __port = __wp_open(__WP_STRTOD);
  __wp_send_bytes(__port, __text, __wp_length(__text, 1000));
  uint64_t __used = __wp_wait(__port)[2], __bits = __wp_finish(__port);
  if (__end) *__end = (char *)__text + __used;
  return __builtin_bit_cast(double, __bits);
}
