/* rocminfo gives up before hsa_init unless it can open the kernel driver's files. It uses them for nothing else. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "link.h"

static const char *stand_in(const char *path) {
  if (!path || strcmp(program_invocation_short_name, "rocminfo") != 0) return path;
  if (strcmp(path, "/dev/kfd") == 0) return "/dev/null";
  const char *state = getenv("WAVEPOOL_EXEC_DRIVER_STATE");
  return state && strcmp(path, "/sys/module/amdgpu/initstate") == 0 ? state : path;
}

EXPORT int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return openat(AT_FDCWD, stand_in(path), flags, mode);
}

/* What a C++ stream calls. */
EXPORT FILE *fopen64(const char *path, const char *mode) { return fopen(stand_in(path), mode); }
