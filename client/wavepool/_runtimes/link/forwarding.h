/* CALL_RETURNING(result, name, parameter types...) exports a function that the launcher carries out. Each parameter
 * must fit a 64-bit word. */
#pragma once

#include <string.h>

#include "link.h"

#define EACH_1(f, type) f(type, a1)
#define EACH_2(f, type, ...) f(type, a2), EACH_1(f, __VA_ARGS__)
#define EACH_3(f, type, ...) f(type, a3), EACH_2(f, __VA_ARGS__)
#define EACH_4(f, type, ...) f(type, a4), EACH_3(f, __VA_ARGS__)
#define EACH_5(f, type, ...) f(type, a5), EACH_4(f, __VA_ARGS__)
#define EACH_6(f, type, ...) f(type, a6), EACH_5(f, __VA_ARGS__)
#define EACH_7(f, type, ...) f(type, a7), EACH_6(f, __VA_ARGS__)
#define EACH_8(f, type, ...) f(type, a8), EACH_7(f, __VA_ARGS__)
#define EACH_9(f, type, ...) f(type, a9), EACH_8(f, __VA_ARGS__)
#define EACH_10(f, type, ...) f(type, a10), EACH_9(f, __VA_ARGS__)
#define ELEVENTH(a, b, c, d, e, f, g, h, i, j, k, ...) k
#define EACH(f, ...)                                                                                        \
  ELEVENTH(__VA_ARGS__, EACH_10, EACH_9, EACH_8, EACH_7, EACH_6, EACH_5, EACH_4, EACH_3, EACH_2, EACH_1, 0) \
  (f, __VA_ARGS__)

static inline uint64_t widen(const void *value, size_t size) {
  uint64_t word = 0;
  memcpy(&word, value, size);
  return word;
}

#define PARAMETER(type, name) __typeof__(type) name
#define WORD(type, name) widen(&name, sizeof name)
#define CALL_RETURNING(result, name, ...) \
  EXPORT result name(EACH(PARAMETER, __VA_ARGS__)) { return (result)FORWARD(#name, EACH(WORD, __VA_ARGS__)); }
