// Memory, ending a program, and conversions from text.
#pragma once
#include <wavepool/abs.h>
#include <wavepool/numbers.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#define RAND_MAX 0x7fffffff

typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
typedef struct { long long quot, rem; } lldiv_t;

// In a program that never calls atexit, the flag stays 0 and the optimiser removes the indirect call.
#define __WP_HAS_EXIT_HANDLERS
static __WP_DEVICE struct { void (*__run)(void *); void *__argument; } __wp_exit_handlers[64];
static __WP_DEVICE int __wp_exit_handler_count, __wp_has_exit_handlers;

__WP_FUNCTION void __wp_run_exit_handlers(void) {
  while (__wp_has_exit_handlers && __wp_exit_handler_count) {
    int __at = --__wp_exit_handler_count;
    __wp_exit_handlers[__at].__run(__wp_exit_handlers[__at].__argument);
  }
}

__WP_FUNCTION int __wp_at_exit(void (*__run)(void *), void *__argument) {
  if (__wp_exit_handler_count == 64) return -1;
  __wp_has_exit_handlers = 1;
  __wp_exit_handlers[__wp_exit_handler_count].__run = __run;
  __wp_exit_handlers[__wp_exit_handler_count++].__argument = __argument;
  return 0;
}

__WP_FUNCTION void __wp_call_plain(void *__function) { ((void (*)(void))__function)(); }

__WP_FUNCTION void __wp_swap(char *__a, char *__b, size_t __size) {
  for (size_t __at = 0; __at < __size; __at++) {
    char __byte = __a[__at];
    __a[__at] = __b[__at], __b[__at] = __byte;
  }
}

static __WP_DEVICE uint64_t __wp_random_state;

__WP_BEGIN_C

__WP_FUNCTION void *malloc(size_t __size) { return __wp_allocate(__size); }
__WP_FUNCTION void free(void *__block) { __wp_release(__block); }

__WP_FUNCTION void *realloc(void *__block, size_t __size) {
  return (void *)__wp_call(__WP_REALLOC, (uint64_t)__block, __size, 0);
}

// A block from realloc is zero wherever nothing was copied.
__WP_FUNCTION void *calloc(size_t __count, size_t __size) {
  return __builtin_mul_overflow(__count, __size, &__size) ? NULL : realloc(NULL, __size);
}

// A block is aligned to its size, rounded up to a power of two.
__WP_FUNCTION void *aligned_alloc(size_t __alignment, size_t __size) {
  return malloc(__size > __alignment ? __size : __alignment);
}

__attribute__((noreturn)) __WP_INLINE void abort(void) {
  __wp_abort(NULL);
  __builtin_trap();
}

__attribute__((noreturn)) __WP_FUNCTION void _Exit(int __status) {
  uint32_t __port = __wp_open(__WP_EXIT);
  __wp_send(__port, 0, 0, 0);
  __wp_send(__port, (uint32_t)__status, 0, 0);
  for (;;) __builtin_amdgcn_s_sleep(2);  // The server ends the whole dispatch.
}

__attribute__((noreturn)) __WP_FUNCTION void exit(int __status) {
  __wp_run_exit_handlers();
  _Exit(__status);
}

__WP_FUNCTION int atexit(void (*__handler)(void)) { return __wp_at_exit(__wp_call_plain, (void *)__handler); }

// A wavepool server refuses, and fails the dispatch. system(NULL) says so beforehand.
__WP_FUNCTION int system(const char *__command) {
  if (!__command) return 0;
  uint32_t __port = __wp_open(__WP_SYSTEM);
  __wp_send_string(__port, __command);
  return (int)__wp_finish(__port);
}

// Device code has no environment.
__WP_FUNCTION char *getenv(const char *__name) { return NULL; }

__WP_FUNCTION long strtol(const char *__text, char **__end, int __base) {
  return (long)__wp_parse_integer(__text, __end, __base, 1);
}

__WP_FUNCTION unsigned long strtoul(const char *__text, char **__end, int __base) {
  return __wp_parse_integer(__text, __end, __base, 0);
}

__WP_FUNCTION double strtod(const char *__text, char **__end) { return __builtin_bit_cast(double, __wp_parse_real(__text, __end, 8)); }
__WP_FUNCTION long double strtold(const char *__text, char **__end) { return strtod(__text, __end); }
__WP_FUNCTION long long strtoll(const char *__text, char **__end, int __base) { return strtol(__text, __end, __base); }
__WP_FUNCTION unsigned long long strtoull(const char *__text, char **__end, int __base) { return strtoul(__text, __end, __base); }
__WP_FUNCTION float strtof(const char *__text, char **__end) { return __builtin_bit_cast(float, (uint32_t)__wp_parse_real(__text, __end, 4)); }
__WP_FUNCTION int atoi(const char *__text) { return (int)strtol(__text, NULL, 10); }
__WP_FUNCTION long atol(const char *__text) { return strtol(__text, NULL, 10); }
__WP_FUNCTION long long atoll(const char *__text) { return strtol(__text, NULL, 10); }
__WP_FUNCTION double atof(const char *__text) { return strtod(__text, NULL); }

__WP_FUNCTION div_t div(int __a, int __b) { div_t __result = {__a / __b, __a % __b}; return __result; }
__WP_FUNCTION ldiv_t ldiv(long __a, long __b) { ldiv_t __result = {__a / __b, __a % __b}; return __result; }
__WP_FUNCTION lldiv_t lldiv(long long __a, long long __b) { lldiv_t __result = {__a / __b, __a % __b}; return __result; }

__WP_FUNCTION void srand(unsigned __seed) { __wp_random_state = __seed - 1; }

__WP_FUNCTION int rand(void) {
  __wp_random_state = __wp_random_state * 6364136223846793005u + 1442695040888963407u;
  return (int)(__wp_random_state >> 33);
}

// Heapsort, which needs no recursion and so no dynamic stack.
__WP_FUNCTION void qsort(void *__items, size_t __count, size_t __size, int (*__compare)(const void *, const void *)) {
  char *__base = (char *)__items;
  for (size_t __unsifted = __count / 2; __count > 1;) {
    if (__unsifted) __unsifted--;
    else __wp_swap(__base, __base + --__count * __size, __size);
    for (size_t __parent = __unsifted, __child; (__child = 2 * __parent + 1) < __count; __parent = __child) {
      __child += __child + 1 < __count && __compare(__base + __child * __size, __base + (__child + 1) * __size) < 0;
      if (__compare(__base + __parent * __size, __base + __child * __size) >= 0) break;
      __wp_swap(__base + __parent * __size, __base + __child * __size, __size);
    }
  }
}

__WP_FUNCTION void *bsearch(const void *__key, const void *__items, size_t __count, size_t __size,
                            int (*__compare)(const void *, const void *)) {
  for (size_t __low = 0; __low < __count;) {
    size_t __middle = __low + (__count - __low) / 2;
    char *__item = (char *)__items + __middle * __size;
    int __order = __compare(__key, __item);
    if (!__order) return __item;
    if (__order < 0) __count = __middle;
    else __low = __middle + 1;
  }
  return NULL;
}

__WP_END_C
