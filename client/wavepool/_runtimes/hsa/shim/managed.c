/* AMD's HIP takes managed memory from mmap and gives it back with munmap, and tells HSA of neither. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "link.h"
#include "pages.h"

/* Until they are known, as when malloc maps memory for dlsym itself, the system calls serve. */
static __typeof__(mmap) *next_mmap;
static __typeof__(munmap) *next_munmap;

__attribute__((constructor)) static void find_next(void) {
  next_mmap = dlsym(RTLD_NEXT, "mmap");
  next_munmap = dlsym(RTLD_NEXT, "munmap");
}

/* HIP's calls are told by their descriptor of 0. They only get a hint, so that does no harm to anyone else's. */
EXPORT void *mmap(void *address, size_t size, int access, int flags, int file, off_t offset) {
  if (control && !address && !file && flags == (MAP_PRIVATE | MAP_NORESERVE | MAP_ANONYMOUS)) address = fresh_window(size);
  if (next_mmap) return next_mmap(address, size, access, flags, file, offset);
  return (void *)syscall(SYS_mmap, address, size, (long)access, (long)flags, (long)file, offset);
}

EXPORT int munmap(void *address, size_t size) {
  int result = next_munmap ? next_munmap(address, size) : (int)unmap_pages(address, size);
  bool hinted = RESERVATIONS_START <= (uintptr_t)address && (uintptr_t)address < RESERVATIONS_END;
  if (hinted && !result) FORWARD("munmap", (uintptr_t)address, size);
  return result;
}
