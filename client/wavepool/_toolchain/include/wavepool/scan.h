// The scanf family. Included by <stdio.h>.
#pragma once
#include <wavepool/numbers.h>

// A string or, if `__text` is null, a stream, with one character of look-ahead.
typedef struct {
  const char *__text;
  FILE *__stream;
  int __ahead, __has_ahead, __used;
} __wp_source;

__WP_FUNCTION int __wp_look(__wp_source *__from) {
  if (__from->__text) return __from->__text[__from->__used] ? (unsigned char)__from->__text[__from->__used] : EOF;
  if (!__from->__has_ahead) __from->__ahead = fgetc(__from->__stream), __from->__has_ahead = 1;
  return __from->__ahead;
}

__WP_FUNCTION char __wp_take(__wp_source *__from) {
  int __character = __wp_look(__from);
  __from->__has_ahead = 0, __from->__used++;
  return (char)__character;
}

// Whether a scanset, given from just after its '[', holds a character. Also finds its closing ']'.
__WP_FUNCTION int __wp_in_set(const char *__set, int __character, const char **__end) {
  int __inverted = *__set == '^', __found = 0;
  const unsigned char *__first = (const unsigned char *)__set + __inverted, *__at = __first;
  for (; *__at && (*__at != ']' || __at == __first); __at++) {
    int __range = *__at == '-' && __at != __first && __at[1] && __at[1] != ']';
    __found |= __range ? __character >= __at[-1] && __character <= __at[1] : __character == *__at;
  }
  *__end = (const char *)__at;
  return __found != __inverted;
}

// Whether a character can come after the first `__size` of a number's. Base 0 is %i's, and -1 a float's.
__WP_FUNCTION int __wp_continues_number(const char *__token, int __size, int __character, int __base) {
  if (!__size && (__character == '+' || __character == '-')) return 1;
  if (__size && (*__token == '+' || *__token == '-')) __token++, __size--;
  int __lower = __character | 32, __hex = __size > 1 && (__token[1] | 32) == 'x';
  if (__lower == 'x') return __size == 1 && *__token == '0' && (__base <= 0 || __base == 16);
  if (__base >= 0) return __wp_digit(__character) < (__base ? __base : __hex ? 16 : __size && *__token == '0' ? 8 : 10);
  int __initial = __size ? *__token | 32 : __lower, __marker = __hex ? 'p' : 'e', __point = 0, __exponent = 0;
  if (__initial == 'i') return __size < 8 && __lower == "infinity"[__size];
  if (__initial == 'n') return __size < 3 && __lower == "nan"[__size];
  for (int __at = 0; __at < __size; __at++) __point |= __token[__at] == '.', __exponent |= (__token[__at] | 32) == __marker;
  if (__character == '+' || __character == '-') return __size && (__token[__size - 1] | 32) == __marker;
  if (__character == '.') return !__point && !__exponent;
  return __lower == __marker ? __size && !__exponent : __wp_digit(__character) < (__hex && !__exponent ? 16 : 10);
}

__WP_FUNCTION void __wp_store_integer(void *__to, uint64_t __value, int __bytes) {
  for (int __at = 0; __at < __bytes; __at++) ((char *)__to)[__at] = (char)(__value >> 8 * __at);
}

__WP_FUNCTION int __wp_scan_number(__wp_source *__from, char __letter, int __width, int __bytes, void *__to) {
  int __base = __letter == 'd' || __letter == 'u' ? 10 : __letter == 'i' ? 0 : __letter == 'o' ? 8
               : (__letter | 32) == 'x' || __letter == 'p' ? 16 : -1;
  char __token[400], *__end;
  int __size = 0;
  while (__size < __width && __wp_continues_number(__token, __size, __wp_look(__from), __base)) {
    if (__size == sizeof __token - 1) return 0;
    __token[__size++] = __wp_take(__from);
  }
  __token[__size] = 0;
  if (__base >= 0) {
    uint64_t __value = __wp_parse_integer(__token, &__end, __base, UINT64_MAX, UINT64_MAX);
    if (__to && __end != __token) __wp_store_integer(__to, __value, __letter == 'p' ? 8 : __bytes);
  } else {
    double __value = __wp_parse_real(__token, &__end);
    if (__to && __end != __token && __bytes == 8) *(double *)__to = __value;
    else if (__to && __end != __token) *(float *)__to = (float)__value;
  }
  return __end != __token;
}

__WP_FUNCTION int __wp_scan_text(__wp_source *__from, const char *__conversion, int __width, char *__to) {
  int __size = 0;
  for (int __next; __size < __width && (__next = __wp_look(__from)) != EOF; __size++) {
    const char *__end;
    if (*__conversion == 's' ? __wp_is_space(__next) : *__conversion == '[' && !__wp_in_set(__conversion + 1, __next, &__end)) break;
    char __character = __wp_take(__from);
    if (__to) __to[__size] = __character;
  }
  if (__to && __size && *__conversion != 'c') __to[__size] = 0;
  return __size > 0;
}

__WP_OUTLINE int __wp_scan(const char *__text, FILE *__stream, const char *__format, va_list __list) {
  __wp_source __from = {__text, __stream, 0, 0, 0};
  const char *__targets = (const char *)__list;  // older clangs refuse va_arg in HIP
  int __stored = 0, __ended = 0;
  for (; *__format; __format++) {
    int __converts = *__format == '%', __wanted = 1, __width = 0, __bytes = 4;
    if (__converts) {
      __wanted = *++__format != '*';
      for (__format += !__wanted; __wp_digit(*__format) < 10; __format++) __width = 10 * __width + *__format - '0';
      for (; *__format == 'h'; __format++) __bytes /= 2;
      for (; (*__format | 32) == 'l' || *__format == 'z' || *__format == 'j' || *__format == 't'; __format++) __bytes = 8;
    }
    char __letter = *__format;
    if (__converts ? __letter != 'c' && __letter != '[' && __letter != 'n' : __wp_is_space(__letter))
      while (__wp_is_space(__wp_look(&__from))) __wp_take(&__from);
    if (!__converts && __wp_is_space(__letter)) continue;
    void *__to = NULL;
    if (__converts && __wanted && __letter != '%') __builtin_memcpy(&__to, __targets, 8), __targets += 8;
    if (__converts && __letter == 'n') {
      if (__to) __wp_store_integer(__to, (uint64_t)__from.__used, __bytes);
      continue;
    }
    if ((__ended = __wp_look(&__from) == EOF)) break;
    if (!__width) __width = __letter == 'c' ? 1 : INT32_MAX;
    if (!__converts || __letter == '%') {
      if (__wp_look(&__from) != (unsigned char)__letter) break;
      __wp_take(&__from);
    } else if (__letter == 's' || __letter == 'c' || __letter == '[') {
      if (__bytes != 4) __wp_abort("scanf cannot read wide characters"), __builtin_trap();
      if (!__wp_scan_text(&__from, __format, __width, (char *)__to)) break;
      if (__letter == '[') __wp_in_set(__format + 1, 0, &__format);
    } else if (!__wp_scan_number(&__from, __letter, __width, __bytes, __to)) {
      break;
    }
    __stored += __to != NULL;
    if (!*__format) break;
  }
  if (__from.__has_ahead) ungetc(__from.__ahead, __stream);
  return __ended && !__stored ? EOF : __stored;
}

__WP_BEGIN_C
__WP_FUNCTION int vsscanf(const char *__text, const char *__format, va_list __list) { return __wp_scan(__text, NULL, __format, __list); }
__WP_FUNCTION int vfscanf(FILE *__stream, const char *__format, va_list __list) { return __wp_scan(NULL, __stream, __format, __list); }
__WP_FUNCTION int vscanf(const char *__format, va_list __list) { return vfscanf(stdin, __format, __list); }
#define __WP_SCANS(format, first) __attribute__((__format__(__scanf__, format, first))) __WP_FUNCTION
__WP_SCANS(2, 3) int sscanf(const char *__text, const char *__format, ...) { __WP_WITH_ARGUMENTS(vsscanf(__text, __format, __list)); }
__WP_SCANS(2, 3) int fscanf(FILE *__stream, const char *__format, ...) { __WP_WITH_ARGUMENTS(vfscanf(__stream, __format, __list)); }
__WP_SCANS(1, 2) int scanf(const char *__format, ...) { __WP_WITH_ARGUMENTS(vscanf(__format, __list)); }
__WP_END_C
