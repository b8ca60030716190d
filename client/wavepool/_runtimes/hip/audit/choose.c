/* Chooses the HIP runtime for each process of a command, as an auditor of the dynamic linker: see rtld-audit(7).
 *
 * A search path could only put our libraries before ROCm's, and only the linker knows whether a program would have
 * found those. RUNTIME is WAVEPOOL for ours always, AMD for ours never, and AUTO for ours if the search finds no other.
 * The file uses no C library, of which an auditor would need a second copy. */
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

enum { AUTO, WAVEPOOL, AMD };
enum { AS_REQUESTED = 0x01, IN_DEFAULT_FOLDER = 0x40 };

static const char *const ours[] = {LIBRARIES};

static const char *after(const char *text, const char *prefix) {
  while (*prefix && *text == *prefix) text++, prefix++;
  return *prefix ? NULL : text;
}

static const char *base_name(const char *path) {
  const char *base = path;
  while (*path)
    if (*path++ == '/') base = path;
  return base;
}

static const char *our_library(const char *path) {
  for (size_t i = 0; i < sizeof ours / sizeof *ours; i++) {
    const char *rest = after(base_name(path), base_name(ours[i]));
    if (rest && !*rest) return ours[i];
  }
  return NULL;
}

/* From any release of wavepool: a program keeps the folder that it was linked with. */
static int is_wavepools(const char *path) {
  for (; *path; path++)
    if (after(path, MARK)) return 1;
  return 0;
}

EXPORT unsigned la_version(unsigned offered) { return 1; }

/* Returns the path to try instead, or NULL to go on to the next. The default folders come last, after the cache that
 * lists what they hold. */
EXPORT const char *la_objsearch(const char *path, uintptr_t *cookie, unsigned stage) {
  const char *own = our_library(path);
  if (!own) return path;
  if (RUNTIME == AMD) return is_wavepools(path) ? NULL : path;
  return RUNTIME == WAVEPOOL || stage == IN_DEFAULT_FOLDER || is_wavepools(path) ? own : path;
}
