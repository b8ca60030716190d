// Streams. They live in the client, and nothing is buffered on the device.
#pragma once
#include <stdarg.h>
#include <wavepool/error_text.h>
#include <wavepool/rpc.h>

typedef struct __wp_file FILE;
#define stdin ((FILE *)1)
#define stdout ((FILE *)2)
#define stderr ((FILE *)3)
#define EOF (-1)
#define BUFSIZ 8192
#define FILENAME_MAX 4096
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2

// One call moves at most this much, so that a large fread or fwrite takes bounded memory on the way.
#define __WP_PIECE ((size_t)1 << 19)

__WP_FUNCTION size_t __wp_write(FILE *__stream, const void *__data, size_t __size) {
  size_t __written = 0;
#pragma nounroll
  for (uint32_t __kind = 0; __kind < 3; __kind++) {
    if (__kind != (__stream == stdout ? 0u : __stream == stderr ? 1u : 2u)) continue;
    uint32_t __port = __wp_open(__WP_WRITE_STDOUT + __kind);
    if (__kind == 2) __wp_send(__port, (uint64_t)__stream, 0, 0);
    __wp_send_bytes(__port, __data, __size);
    __written = __wp_finish(__port);
  }
  return __written;
}

__WP_FUNCTION size_t __wp_read(FILE *__stream, void *__data, size_t __size) {
  uint32_t __port = __wp_open(__WP_READ);
  __wp_send(__port, __size, (uint64_t)__stream, __wp_direct(__data, __size));
  __wp_receive_bytes(__port, __data);
  __wp_flip(__port);
  return __wp_finish(__port);
}

#define __WP_FORMATS(format, first) __attribute__((__format__(__printf__, format, first)))

__WP_BEGIN_C

// On this target a va_list is a pointer to the packed arguments.
__WP_FUNCTION int vfprintf(FILE *__stream, const char *__format, va_list __list) {
  return __wp_printf(__WP_PRINTF_PACKED, (uint64_t)__stream, __format, __list);
}

__WP_FUNCTION int vprintf(const char *__format, va_list __list) { return __wp_print(__format, __list); }

__WP_FUNCTION int vsnprintf(char *__text, size_t __capacity, const char *__format, va_list __list) {
  uint32_t __port = __wp_open(__WP_SNPRINTF);
  int __result = __wp_format(__port, __format, __list);
  __wp_send(__port, __capacity, 0, __wp_direct(__text, __capacity));
  __wp_receive_bytes(__port, __text);
  __wp_close(__port);
  return __result;
}

__WP_FUNCTION int vsprintf(char *__text, const char *__format, va_list __list) {
  return vsnprintf(__text, INT32_MAX, __format, __list);
}

__WP_FORMATS(1, 2) __WP_FUNCTION int printf(const char *__format, ...) {
  __WP_WITH_ARGUMENTS(vprintf(__format, __list));
}

__WP_FORMATS(2, 3) __WP_FUNCTION int fprintf(FILE *__stream, const char *__format, ...) {
  __WP_WITH_ARGUMENTS(vfprintf(__stream, __format, __list));
}

__WP_FORMATS(2, 3) __WP_FUNCTION int sprintf(char *__text, const char *__format, ...) {
  __WP_WITH_ARGUMENTS(vsprintf(__text, __format, __list));
}

__WP_FORMATS(3, 4) __WP_FUNCTION int snprintf(char *__text, size_t __capacity, const char *__format, ...) {
  __WP_WITH_ARGUMENTS(vsnprintf(__text, __capacity, __format, __list));
}

__WP_FUNCTION int puts(const char *__text) {
  uint32_t __port = __wp_open(__WP_PUTS);
  __wp_send_bytes(__port, __text, __wp_length(__text, SIZE_MAX));
  return (int)__wp_finish(__port);
}

__WP_FUNCTION size_t fwrite(const void *__data, size_t __size, size_t __count, FILE *__stream) {
  size_t __total = __size * __count, __done = 0;
  while (__done < __total) {
    size_t __piece = __total - __done < __WP_PIECE ? __total - __done : __WP_PIECE;
    size_t __moved = __wp_write(__stream, (const char *)__data + __done, __piece);
    __done += __moved;
    if (__moved < __piece) return __done / __size;
  }
  return __size ? __count : 0;
}

__WP_FUNCTION size_t fread(void *__data, size_t __size, size_t __count, FILE *__stream) {
  size_t __total = __size * __count, __done = 0;
  while (__done < __total) {
    size_t __piece = __total - __done < __WP_PIECE ? __total - __done : __WP_PIECE;
    size_t __moved = __wp_read(__stream, (char *)__data + __done, __piece);
    __done += __moved;
    if (__moved < __piece) return __done / __size;
  }
  return __size ? __count : 0;
}

__WP_FUNCTION int fputs(const char *__text, FILE *__stream) {
  size_t __size = __wp_length(__text, SIZE_MAX);
  return fwrite(__text, 1, __size, __stream) == __size ? 1 : EOF;
}

__WP_FUNCTION int fputc(int __character, FILE *__stream) {
  unsigned char __byte = (unsigned char)__character;
  return __wp_write(__stream, &__byte, 1) ? __byte : EOF;
}

__WP_FUNCTION int fgetc(FILE *__stream) {
  unsigned char __byte;
  return __wp_read(__stream, &__byte, 1) ? __byte : EOF;
}

__WP_FUNCTION int putc(int __character, FILE *__stream) { return fputc(__character, __stream); }
__WP_FUNCTION int putchar(int __character) { return fputc(__character, stdout); }
__WP_FUNCTION int getc(FILE *__stream) { return fgetc(__stream); }
__WP_FUNCTION int getchar(void) { return fgetc(stdin); }

__WP_FUNCTION char *fgets(char *__line, int __capacity, FILE *__stream) {
  if (__capacity <= 0) return NULL;
  uint32_t __port = __wp_open(__WP_FGETS);
  __wp_send(__port, (uint64_t)__capacity, (uint64_t)__stream, 0);
  uint64_t __size = __wp_receive_bytes(__port, __line);
  __wp_close(__port);
  return __size ? __line : NULL;
}

__WP_FUNCTION FILE *fopen(const char *__path, const char *__mode) {
  uint64_t __letters = 0;
  for (int __at = 0; __at < 7 && __mode[__at]; __at++) __letters |= (uint64_t)(unsigned char)__mode[__at] << 8 * __at;
  uint32_t __port = __wp_open(__WP_FOPEN);
  __wp_send_string(__port, __path);
  __wp_send(__port, __letters, 0, 0);
  return (FILE *)__wp_finish(__port);
}

__WP_FUNCTION int fclose(FILE *__stream) { return (int)__wp_call(__WP_FCLOSE, (uint64_t)__stream, 0, 0); }
__WP_FUNCTION int fflush(FILE *__stream) { return (int)__wp_call(__WP_FFLUSH, (uint64_t)__stream, 0, 0); }
__WP_FUNCTION int feof(FILE *__stream) { return (int)__wp_call(__WP_FEOF, (uint64_t)__stream, 0, 0); }
__WP_FUNCTION int ferror(FILE *__stream) { return (int)__wp_call(__WP_FERROR, (uint64_t)__stream, 0, 0); }
__WP_FUNCTION long ftell(FILE *__stream) { return (long)__wp_call(__WP_FTELL, (uint64_t)__stream, 0, 0); }
__WP_FUNCTION void clearerr(FILE *__stream) { __wp_post(__WP_CLEARERR, (uint64_t)__stream); }

__WP_FUNCTION int fseek(FILE *__stream, long __offset, int __whence) {
  return (int)__wp_call(__WP_FSEEK, (uint64_t)__stream, (uint64_t)__offset, (uint64_t)__whence);
}

__WP_FUNCTION void rewind(FILE *__stream) { fseek(__stream, 0, SEEK_SET), clearerr(__stream); }

__WP_FUNCTION int ungetc(int __character, FILE *__stream) {
  return (int)__wp_call(__WP_UNGETC, (uint64_t)__character, (uint64_t)__stream, 0);
}

__WP_FUNCTION int remove(const char *__path) {
  uint32_t __port = __wp_open(__WP_REMOVE);
  __wp_send_string(__port, __path);
  return (int)__wp_finish(__port);
}

__WP_FUNCTION int rename(const char *__old, const char *__new) {
  uint32_t __port = __wp_open(__WP_RENAME);
  __wp_send_string(__port, __old);
  __wp_send_string(__port, __new);
  return (int)__wp_finish(__port);
}

__WP_FUNCTION void perror(const char *__prefix) {
  int __named = __prefix && *__prefix;
  fprintf(stderr, "%s%s%s\n", __named ? __prefix : "", __named ? ": " : "", __wp_error_text(__wp_errno));
}

// Every stream already behaves as an unbuffered one.
__WP_FUNCTION int setvbuf(FILE *__stream, char *__buffer, int __mode, size_t __size) { return 0; }
__WP_FUNCTION void setbuf(FILE *__stream, char *__buffer) {}

__WP_END_C

#include <wavepool/scan.h>
