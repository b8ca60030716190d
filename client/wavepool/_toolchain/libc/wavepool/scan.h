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
    int __range = *__at == '-' && __at != __first && __at[1] != ']' && __at[-1] <= __at[1];
    __found |= __range ? __character >= __at[-1] && __character <= __at[1] : __character == *__at;
  }
  *__end = (const char *)__at;
  return __found != __inverted;
}

__WP_FUNCTION void __wp_store_integer(void *__to, uint64_t __value, int __bytes) {
  for (int __at = 0; __at < __bytes; __at++) ((char *)__to)[__at] = (char)(__value >> 8 * __at);
}

// The base of a conversion's numbers: 0 if they say it themselves, -1 for floats, or 1 if C has no such conversion.
__WP_FUNCTION int __wp_scan_base(char __letter) {
  switch (__letter) {
    case 'i': return 0;
    case 'o': return 8;
    case 'd': case 'u': return 10;
    case 'x': case 'X': case 'p': return 16;
    case 'a': case 'A': case 'e': case 'E': case 'f': case 'F': case 'g': case 'G': return -1;
#if __STDC_VERSION__ >= 202311L
    case 'b': return 2;
#endif
    default: return 1;
  }
}

// How printf writes a null pointer.
__WP_FUNCTION int __wp_scan_nil(__wp_source *__from, int __width, void **__to) {
  for (const char *__at = "(nil)"; *__at; __at++, __wp_take(__from))
    if (!__width-- || __wp_look(__from) != *__at) return 0;
  if (__to) *__to = NULL;
  return 1;
}

// Reads as much as could be the start of a number. As C says, it fails unless all of that is one: "1e+" is not 1.
__WP_FUNCTION int __wp_scan_number(__wp_source *__from, char __letter, int __width, int __bytes, void *__to) {
  int __base = __wp_scan_base(__letter), __size = 0;
  if (__base == 1) __wp_abort("scanf's format has a conversion that C does not define"), __builtin_trap();
  if (__letter == 'p' && __wp_look(__from) == '(') return __wp_scan_nil(__from, __width, (void **)__to);
  char __short[64], *__token = __short, *__end;
  for (__wp_number __number = {__base}; __size < __width && __wp_number_takes(&__number, __wp_look(__from));) {
    __token[__size++] = __wp_take(__from);
    if (__size < (int)sizeof __short || __size & (__size - 1)) continue;
    char *__longer = (char *)__wp_allocate(2 * (size_t)__size);
    if (!__longer) __wp_abort("scanf found no memory for a long number"), __builtin_trap();
    for (int __at = 0; __at < __size; __at++) __longer[__at] = __token[__at];
    if (__token != __short) __wp_release(__token);
    __token = __longer;
  }
  __token[__size] = 0;
  __bytes = __letter == 'p' ? 8 : __base < 0 && __bytes < 4 ? 4 : __bytes;
  uint64_t __bits = __base < 0 ? __wp_parse_real(__token, &__end, __bytes)
                               : __wp_parse_integer(__token, &__end, __base, __letter == 'd' || __letter == 'i');
  int __matched = __size && __end == __token + __size;
  if (__matched && __to) __wp_store_integer(__to, __bits, __bytes);
  if (__token != __short) __wp_release(__token);
  return __matched;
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
  return *__conversion == 'c' ? __size == __width : __size > 0;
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
      for (; (*__format | 32) == 'l' || *__format == 'q' || *__format == 'z' || *__format == 'j' || *__format == 't'; __format++) __bytes = 8;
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
