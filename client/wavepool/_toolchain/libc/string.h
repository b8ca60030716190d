// Strings and blocks of memory.
#pragma once
#include <wavepool/error_text.h>
#include <wavepool/rpc.h>

__WP_BEGIN_C

__WP_INLINE void *memcpy(void *__to, const void *__from, size_t __size) { return __builtin_memcpy(__to, __from, __size); }
__WP_INLINE void *memmove(void *__to, const void *__from, size_t __size) { return __builtin_memmove(__to, __from, __size); }
__WP_INLINE void *memset(void *__to, int __byte, size_t __size) { return __builtin_memset(__to, __byte, __size); }
__WP_FUNCTION size_t strlen(const char *__text) { return __wp_length(__text, SIZE_MAX); }
__WP_FUNCTION size_t strnlen(const char *__text, size_t __limit) { return __wp_length(__text, __limit); }
__WP_FUNCTION char *strerror(int __number) { return (char *)__wp_error_text(__number); }

__WP_FUNCTION int memcmp(const void *__a, const void *__b, size_t __size) {
  for (size_t __at = 0; __at < __size; __at++) {
    int __order = ((const unsigned char *)__a)[__at] - ((const unsigned char *)__b)[__at];
    if (__order) return __order;
  }
  return 0;
}

__WP_FUNCTION void *memchr(const void *__data, int __byte, size_t __size) {
  for (const char *__at = (const char *)__data; __size--; __at++)
    if (*__at == (char)__byte) return (void *)__at;
  return NULL;
}

__WP_FUNCTION int strncmp(const char *__a, const char *__b, size_t __limit) {
  for (; __limit--; __a++, __b++)
    if (*__a != *__b || !*__a) return (unsigned char)*__a - (unsigned char)*__b;
  return 0;
}

__WP_FUNCTION int strcmp(const char *__a, const char *__b) { return strncmp(__a, __b, SIZE_MAX); }
__WP_FUNCTION char *strcpy(char *__to, const char *__from) { return (char *)memcpy(__to, __from, strlen(__from) + 1); }

__WP_FUNCTION char *strncpy(char *__to, const char *__from, size_t __size) {
  size_t __length = strnlen(__from, __size);
  memset(__to + __length, 0, __size - __length);
  return (char *)memcpy(__to, __from, __length);
}

__WP_FUNCTION char *strncat(char *__to, const char *__from, size_t __limit) {
  size_t __length = strnlen(__from, __limit);
  ((char *)memcpy(__to + strlen(__to), __from, __length))[__length] = 0;
  return __to;
}

__WP_FUNCTION char *strcat(char *__to, const char *__from) { return strncat(__to, __from, SIZE_MAX); }

__WP_FUNCTION char *strchr(const char *__text, int __character) {
  for (; *__text != (char)__character; __text++)
    if (!*__text) return NULL;
  return (char *)__text;
}

__WP_FUNCTION char *strrchr(const char *__text, int __character) {
  const char *__last = NULL;
  do {
    if (*__text == (char)__character) __last = __text;
  } while (*__text++);
  return (char *)__last;
}

__WP_FUNCTION char *strstr(const char *__text, const char *__part) {
  for (size_t __length = strlen(__part); strncmp(__text, __part, __length); __text++)
    if (!*__text) return NULL;
  return (char *)__text;
}

__WP_FUNCTION size_t strspn(const char *__text, const char *__set) {
  size_t __at = 0;
  while (__text[__at] && strchr(__set, __text[__at])) __at++;
  return __at;
}

__WP_FUNCTION size_t strcspn(const char *__text, const char *__set) {
  size_t __at = 0;
  while (!strchr(__set, __text[__at])) __at++;
  return __at;
}

__WP_FUNCTION char *strpbrk(const char *__text, const char *__set) {
  __text += strcspn(__text, __set);
  return *__text ? (char *)__text : NULL;
}

__WP_FUNCTION char *strtok_r(char *__text, const char *__separators, char **__rest) {
  if (!__text) __text = *__rest;
  __text += strspn(__text, __separators);
  *__rest = __text + strcspn(__text, __separators);
  if (**__rest) *(*__rest)++ = 0;
  return *__text ? __text : NULL;
}

__WP_FUNCTION char *strtok(char *__text, const char *__separators) {
  static char *__rest;
  return strtok_r(__text, __separators, &__rest);
}

__WP_FUNCTION char *strndup(const char *__text, size_t __limit) {
  size_t __length = strnlen(__text, __limit);
  char *__copy = (char *)__wp_call(__WP_REALLOC, 0, __length + 1, 0);
  return __copy ? (char *)memcpy(__copy, __text, __length) : NULL;
}

__WP_FUNCTION char *strdup(const char *__text) { return strndup(__text, SIZE_MAX); }

__WP_END_C
