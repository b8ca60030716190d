// Parses each text in every way. The test asks the same of the host's C library.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <wavepool.h>

typedef struct { uint64_t bits, used, error; } Result;
#define RECORD(type, call)                          \
  {                                                 \
    errno = 0;                                      \
    type value = call;                              \
    __builtin_memcpy(&out->bits, &value, sizeof value); \
    out->used = end - text, out++->error = errno;   \
  }

// There is one errno, so one work-item does it all.
__global__ void convert(const char *text, int count, Result *out) {
  for (char *end; count--; text += __wp_length(text, SIZE_MAX) + 1) {
    RECORD(float, strtof(text, &end))
    RECORD(double, strtod(text, &end))
    RECORD(long, strtol(text, &end, 0))
    RECORD(long, strtol(text, &end, 36))
    RECORD(unsigned long, strtoul(text, &end, 16))
  }
}

__global__ void bad_base(int base, long *out) { errno = 0, out[0] = strtol("11", NULL, base), out[1] = errno; }

__global__ void scan(const char *text, const char *format, int *count, char (*out)[16]) {
  *count = sscanf(text, format, out, out + 1, out + 2);
}
