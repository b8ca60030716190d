/* HIP 5 refuses pitched allocations on a device without images, though they are plain memory. These make them for it.
 * Every other runtime gets the call unchanged. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "link.h"

enum { HIP_SUCCESS, HIP_INVALID_VALUE, HIP_OUT_OF_MEMORY, HIP_NOT_INITIALIZED };
enum { PITCH_ALIGNMENT = 256 };

struct pitched_pointer {
  void *data;
  size_t pitch, width, height;
};

struct extent {
  size_t width, height, depth;
};

static int take_if_hip(struct dl_phdr_info *library, size_t size, void *path) {
  const char *name = strrchr(library->dlpi_name, '/');
  if (!name || strncmp(name, "/libamdhip64", strlen("/libamdhip64")) != 0) return 0;
  *(const char **)path = library->dlpi_name;
  return 1;
}

/* RTLD_NEXT would miss a runtime that was loaded with RTLD_LOCAL, as Python loads it. */
static void *runtime_function(const char *name) {
  const char *path = NULL;
  void *library = dl_iterate_phdr(take_if_hip, &path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  return dlsym(library ? library : RTLD_NEXT, name);
}

#define RUNTIME(name, ...) ((int (*)(__VA_ARGS__))runtime_function(#name))

static bool needs_help(const void *result, size_t width, size_t height, size_t depth) {
  int version;
  int (*get_version)(int *) = RUNTIME(hipRuntimeGetVersion, int *);
  return result && width && height && depth && get_version && get_version(&version) == HIP_SUCCESS &&
         version < 60000000;
}

static int allocate(void **data, size_t *pitch, size_t width, size_t height, size_t depth) {
  size_t size;
  if (!pitch || __builtin_add_overflow(width, -width % PITCH_ALIGNMENT, pitch)) return HIP_INVALID_VALUE;
  if (__builtin_mul_overflow(*pitch, height, &size) || __builtin_mul_overflow(size, depth, &size))
    return HIP_OUT_OF_MEMORY;
  return RUNTIME(hipMalloc, void **, size_t)(data, size);
}

EXPORT int hipMallocPitch(void **data, size_t *pitch, size_t width, size_t height) {
  if (needs_help(data, width, height, 1)) return allocate(data, pitch, width, height, 1);
  __typeof__(hipMallocPitch) *own = runtime_function("hipMallocPitch");
  return own ? own(data, pitch, width, height) : HIP_NOT_INITIALIZED;
}

EXPORT int hipMalloc3D(struct pitched_pointer *result, struct extent extent) {
  if (needs_help(result, extent.width, extent.height, extent.depth)) {
    result->width = extent.width, result->height = extent.height;
    return allocate(&result->data, &result->pitch, extent.width, extent.height, extent.depth);
  }
  __typeof__(hipMalloc3D) *own = runtime_function("hipMalloc3D");
  return own ? own(result, extent) : HIP_NOT_INITIALIZED;
}
