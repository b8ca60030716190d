/* printf, puts and putchar for OpenMP target regions. Compile this file with the program.
 * LLVM's device runtime turns printf into a call of rpc_fprintf on stdout, and leaves both for a C library to define. */
#ifdef __AMDGCN__
#include <stddef.h>
#include <stdint.h>

#pragma omp begin declare target device_type(nohost)
#include "../../_toolchain/include/wavepool/rpc.h"

__WP_BEGIN_C

void *stdout = (void *)2;

int rpc_fprintf(void *stream, const char *format, void *arguments, uint64_t size) {
  return __wp_printf(__WP_PRINTF_ALIGNED, (uint64_t)stream, format, arguments);
}

int puts(const char *text) {
  uint32_t port = __wp_open(__WP_PUTS);
  __wp_send_bytes(port, text, __wp_length(text, SIZE_MAX));
  return (int)__wp_finish(port);
}

/* glibc's header turns putchar into this. */
int putc(int character, void *stream) {
  rpc_fprintf(stream, "%c", &character, sizeof character);
  return (unsigned char)character;
}

int putchar(int character) { return putc(character, stdout); }

__WP_END_C
#pragma omp end declare target
#endif
