// Numbers from text, for strtol, strtod and scanf.
#pragma once
#include <wavepool/rpc.h>

enum { __WP_INVALID_ARGUMENT = 22, __WP_OUT_OF_RANGE = 34 };

__WP_INLINE int __wp_is_space(int __c) { return __c == ' ' || (__c >= '\t' && __c <= '\r'); }

// A digit's value in any base up to 36, or more than that for anything else.
__WP_INLINE int __wp_digit(int __c) {
  return __c >= '0' && __c <= '9' ? __c - '0' : (__c | 32) >= 'a' && (__c | 32) <= 'z' ? (__c | 32) - 'a' + 10 : 99;
}

// The base that a letter after a leading 0 announces, if `__base` allows it, or else 0. C23 added 0b to base 0.
__WP_INLINE int __wp_prefixed_base(int __letter, int __base) {
  if ((__letter | 32) == 'x') return __base == 0 || __base == 16 ? 16 : 0;
#if __STDC_VERSION__ >= 202311L
  if ((__letter | 32) == 'b') return __base == 0 || __base == 2 ? 2 : 0;
#endif
  return 0;
}

__WP_FUNCTION uint64_t __wp_parse_integer(const char *__text, char **__end, int __base, int __signs) {
  if (__base < 0 || __base == 1 || __base > 36) return __wp_errno = __WP_INVALID_ARGUMENT, 0;
  const char *__at = __text;
  while (__wp_is_space(*__at)) __at++;
  int __negative = *__at == '-', __overflow = 0;
  __at += *__at == '-' || *__at == '+';
  int __prefixed = *__at == '0' ? __wp_prefixed_base(__at[1], __base) : 0;
  if (__prefixed) __text = __at + 1, __at += 2, __base = __prefixed;  // With no digit after it, the 0 is the number.
  if (__base == 0) __base = *__at == '0' ? 8 : 10;
  uint64_t __value = 0;
  for (;; __text = ++__at) {
    int __digit = __wp_digit(*__at);
    if (__digit >= __base) break;
    __overflow |= __builtin_mul_overflow(__value, (uint64_t)__base, &__value);
    __overflow |= __builtin_add_overflow(__value, (uint64_t)__digit, &__value);
  }
  if (__end) *__end = (char *)__text;
  uint64_t __limit = __signs ? (uint64_t)INT64_MAX + __negative : UINT64_MAX;
  if (__overflow || __value > __limit) return __wp_errno = __WP_OUT_OF_RANGE, __limit;
  return __negative ? -__value : __value;
}

// Follows a number through its characters. Begin with all zeros but `__base`, which is 0 for %i and -1 for a float.
typedef struct {
  int __base, __stage, __digits, __hex, __point;
  const char *__word;  // the letters yet to come in "infinity" or "nan("
} __wp_number;
enum { __WP_START, __WP_SIGNED, __WP_ZERO, __WP_DIGITS, __WP_MARK, __WP_EXPONENT, __WP_WORD, __WP_TAG, __WP_END };

// Whether what has been read, and then this character, is a number or could begin one.
__WP_FUNCTION int __wp_number_takes(__wp_number *__n, int __c) {
  int __stage = __n->__stage, __floating = __n->__base < 0, __lower = __wp_digit(__c) < 36 ? __c | 32 : __c;
  if ((__stage == __WP_START || __stage == __WP_MARK) && (__c == '+' || __c == '-')) return ++__n->__stage;
  if (__stage == __WP_MARK || __stage == __WP_EXPONENT) return __n->__stage = __WP_EXPONENT, __wp_digit(__c) < 10;
  if (__stage == __WP_WORD) {
    if (__c == '(') __n->__stage = __WP_TAG;
    return *__n->__word && __lower == *__n->__word++;
  }
  if (__stage == __WP_TAG) return __c == ')' ? ++__n->__stage : __c == '_' || __wp_digit(__c) < 36;
  if (__stage == __WP_END) return 0;
  if (__floating && __stage <= __WP_SIGNED && (__lower == 'i' || __lower == 'n'))
    return __n->__word = __lower == 'i' ? "nfinity" : "an(", __n->__stage = __WP_WORD;
  __n->__stage = __stage <= __WP_SIGNED && __c == '0' ? __WP_ZERO : __WP_DIGITS;
  if (!__floating) {
    int __prefixed = __stage == __WP_ZERO ? __wp_prefixed_base(__c, __n->__base) : 0;
    if (__prefixed) return __n->__base = __prefixed;
    if (!__n->__base && __n->__stage == __WP_DIGITS) __n->__base = __stage == __WP_ZERO ? 8 : 10;
    return __c == '0' || __wp_digit(__c) < __n->__base;
  }
  if (__stage == __WP_ZERO && __lower == 'x') return __n->__digits = 0, __n->__hex = 1;
  if (__c == '.') return !__n->__point++;
  if (__wp_digit(__c) < (__n->__hex ? 16 : 10)) return __n->__digits = 1;
  __n->__stage = __WP_MARK;
  return __n->__digits && __lower == (__n->__hex ? 'p' : 'e');
}

// The bits of a float or double. The server converts, because rounding correctly takes long arithmetic.
__WP_FUNCTION uint64_t __wp_parse_real(const char *__text, char **__end, int __bytes) {
  const char *__start = __text;
  while (__wp_is_space(*__start)) __start++;
  __wp_number __number = {-1};
  size_t __size = 0;
  while (__wp_number_takes(&__number, __start[__size])) __size++;
  uint64_t __bits = 0, __used = 0;
  // The lanes of one call share an opcode, so lanes that want different types take turns.
#pragma nounroll
  for (int __turn = 4; __turn <= 8; __turn += 4) {
    if (__turn != __bytes) continue;
    uint32_t __port = __wp_open(__turn == 4 ? __WP_STRTOF : __WP_STRTOD);
    __wp_send_bytes(__port, __start, __size);
    __used = __wp_wait(__port)[2], __bits = __wp_finish(__port);
  }
  if (__end) *__end = (char *)(__used ? __start + __used : __text);
  return __bits;
}
