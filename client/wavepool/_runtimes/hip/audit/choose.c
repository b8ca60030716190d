/* Chooses the HIP runtime for each process of a command.
 *
 * A search path could only put our libraries before ROCm's, and only the linker knows whether a program would have
 * found those. RUNTIME is WAVEPOOL for ours always, AMD for ours never, and AUTO for ours if the search finds no other. */
#define _GNU_SOURCE
#include <link.h>

#include "audit.h"

enum { AUTO, WAVEPOOL, AMD };

static const char *const ours[] = {LIBRARIES};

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
static bool is_wavepools(const char *path) {
  for (; *path; path++)
    if (after(path, MARK)) return true;
  return false;
}

EXPORT unsigned la_version(unsigned offered) { return 1; }

/* Returns the path to try instead, or NULL to go on to the next. The default folders come last, after the cache that
 * lists what they hold. */
EXPORT char *la_objsearch(const char *path, uintptr_t *cookie, unsigned stage) {
  const char *own = our_library(path);
  if (own && RUNTIME == AMD && is_wavepools(path)) return NULL;
  bool use_own = own && RUNTIME != AMD && (RUNTIME == WAVEPOOL || stage == LA_SER_DEFAULT || is_wavepools(path));
  return (char *)(use_own ? own : path);
}
