#define _GNU_SOURCE
#include "pages.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BLOCK_BYTES = 4096, WINDOW_BITS = 32 };

/* By system call, since the program or a library of ours may define these functions too. */
static void *map(void *address, size_t size, long access, long flags, long file, long offset) {
  long got = syscall(SYS_mmap, address, size, access, flags | MAP_NORESERVE, file, offset);
  return got == -1 ? NULL : (void *)got;
}

long unmap_pages(void *address, size_t size) { return syscall(SYS_munmap, address, size); }

void *map_pages(void *address, size_t size, long file, long offset) {
  void *got = map(address, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
  if (got && address && got != address) {
    unmap_pages(got, size);
    return NULL;
  }
  if (got) madvise(got, size, MADV_DONTFORK);
  return got;
}

/* Not with memcpy, which a sanitizer would stop at the red zones between the program's objects. Zeros are left out,
 * so that what was never used needs no pages. */
static void copy_block(volatile uint64_t *to, const uint64_t *from) {
  uint64_t any = 0;
  for (size_t i = 0; i < BLOCK_BYTES / sizeof *from; i++) any |= from[i];
  for (size_t i = 0; any && i < BLOCK_BYTES / sizeof *from; i++) to[i] = from[i];
}

void *replace_pages(void *address, size_t size, long file, long offset) {
  long kind = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
  char *fresh = map(NULL, size, PROT_READ | PROT_WRITE, kind, file, offset);
  if (!fresh) return NULL;
  for (size_t at = 0; at < size; at += BLOCK_BYTES) copy_block((void *)(fresh + at), (void *)((char *)address + at));
  if (syscall(SYS_mremap, fresh, size, size, (long)(MREMAP_MAYMOVE | MREMAP_FIXED), address) != -1) return address;
  unmap_pages(fresh, size);
  return NULL;
}

void *overlay_pages(void *address, size_t size, long file, long offset) {
  return map(address, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, offset);
}

long drop_pages(void *address, size_t size) { return syscall(SYS_madvise, address, size, (long)MADV_DONTNEED); }

void *fresh_window(size_t size) {
  static _Atomic uintptr_t taken;
  const uintptr_t windows = (RESERVATIONS_END - RESERVATIONS_START) >> WINDOW_BITS, step = 16 << 20;
  uintptr_t number = atomic_fetch_add(&taken, (size >> WINDOW_BITS) + 1);
  char *start = (char *)RESERVATIONS_START + (number % windows << WINDOW_BITS);
  /* Where the window's start is still in use, further on in it. */
  unsigned char resident;
  if (mincore(start, 1, &resident) == 0) start += (uint32_t)(number / windows * step);
  return start;
}

void *reserve_addresses(size_t size, size_t alignment, void *wish) {
  const long flags = MAP_PRIVATE | MAP_ANONYMOUS;
  char *got = map(wish ? wish : fresh_window(size), size, PROT_NONE, flags, -1, 0);
  if (!got || (uintptr_t)got % alignment == 0) return got;
  unmap_pages(got, size);
  if (size + alignment < size || !(got = map(NULL, size + alignment, PROT_NONE, flags, -1, 0))) return NULL;
  size_t skipped = -(uintptr_t)got % alignment;
  if (skipped) unmap_pages(got, skipped);
  unmap_pages(got + skipped + size, alignment - skipped);
  return got + skipped;
}
