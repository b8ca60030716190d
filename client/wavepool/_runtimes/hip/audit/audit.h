/* An auditor of the dynamic linker: see rtld-audit(7). It uses no C library, of which it would need a second copy. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

/* The rest of the text, if it starts with the prefix. */
static inline const char *after(const char *text, const char *prefix) {
  while (*prefix && *text == *prefix) text++, prefix++;
  return *prefix ? NULL : text;
}
