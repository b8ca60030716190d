/* The calls of libamdhip64 that the launcher does not see: a thread's last error, its launch configurations, and the
 * kernels and variables that constructors register. A library may register thousands, of which it uses a few. */
#include <pthread.h>
#include <stdlib.h>

#include "shim.h"

/* Errors. Before ROCm 7 a call that succeeds clears the last error. */

static _Thread_local hipError_t last_error, last_status;

hipError_t note(hipError_t status) {
  if (library_major < 7 || (status != hipSuccess && status != hipErrorNotReady)) last_error = status;
  return last_status = status;
}

static hipError_t take(hipError_t *kept) {
  hipError_t status = *kept;
  *kept = hipSuccess;
  if (library_major < 7) last_error = last_status = hipSuccess;
  return status;
}

EXPORT hipError_t hipPeekAtLastError(void) { return last_error; }
EXPORT hipError_t hipGetLastError(void) { return take(&last_error); }
EXPORT hipError_t hipExtGetLastError(void) { return take(&last_status); }

/* Launch configurations. They nest when a kernel's argument is computed by a function that launches. */

struct configuration {
  dim3 grid, block;
  size_t shared;
  hipStream_t stream;
  char *arguments;
  size_t size;
  struct configuration *outer;
};
static _Thread_local struct configuration *configuration;

EXPORT hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared, hipStream_t stream) {
  struct configuration *pushed = malloc(sizeof *pushed);
  if (!pushed) return note(hipErrorOutOfMemory);
  *pushed = (struct configuration){grid, block, shared, stream, .outer = configuration};
  configuration = pushed;
  return note(hipSuccess);
}

static struct configuration pop(void) {
  struct configuration popped = *configuration;
  free(configuration);
  configuration = popped.outer;
  return popped;
}

EXPORT hipError_t __hipPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, hipStream_t *stream) {
  if (!configuration) return note(hipErrorMissingConfiguration);
  struct configuration popped = pop();
  *grid = popped.grid, *block = popped.block, *shared = popped.shared, *stream = popped.stream;
  return note(hipSuccess);
}

EXPORT hipError_t hipConfigureCall(dim3 grid, dim3 block, size_t shared, hipStream_t stream) {
  return __hipPushCallConfiguration(grid, block, shared, stream);
}

EXPORT hipError_t hipSetupArgument(const void *argument, size_t size, size_t offset) {
  if (!configuration) return note(hipErrorMissingConfiguration);
  if (offset + size > configuration->size) {
    char *grown = realloc(configuration->arguments, offset + size);
    if (!grown) return note(hipErrorOutOfMemory);
    configuration->arguments = grown, configuration->size = offset + size;
  }
  memcpy(configuration->arguments + offset, argument, size);
  return note(hipSuccess);
}

EXPORT hipError_t hipLaunchByPtr(const void *kernel) {
  if (!configuration) return note(hipErrorMissingConfiguration);
  struct configuration c = pop();
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, c.arguments, HIP_LAUNCH_PARAM_BUFFER_SIZE, &c.size,
                   HIP_LAUNCH_PARAM_END};
  hipFunction_t function;
  hipError_t status = hipGetFuncBySymbol(&function, kernel);
  if (!status)
    status = hipModuleLaunchKernel(function, c.grid.x, c.grid.y, c.grid.z, c.block.x, c.block.y, c.block.z, c.shared,
                                   c.stream, NULL, extra);
  free(c.arguments);
  return status;
}

/* Registration. The handle of a fat binary is the address of its image. */

static pthread_mutex_t registering = PTHREAD_MUTEX_INITIALIZER;
static struct registration *registrations;

static void enter(const void *image, const void *host, const char *name) {
  struct registration *entry = malloc(sizeof *entry);
  if (!entry) abort();
  pthread_mutex_lock(&registering);
  *entry = (struct registration){host, image, name, registrations};
  registrations = entry;
  pthread_mutex_unlock(&registering);
}

/* A template's kernel is registered by each file that uses it. As on ROCm, the earliest counts. */
const struct registration *find_registration(const void *host) {
  const struct registration *found = NULL;
  pthread_mutex_lock(&registering);
  for (const struct registration *entry = registrations; entry; entry = entry->next)
    if (entry->host == host) found = entry;
  pthread_mutex_unlock(&registering);
  return found;
}

struct fat_binary {
  uint32_t magic, version;
  const void *image;
};

EXPORT const void *__hipRegisterFatBinary(const struct fat_binary *wrapper) { return wrapper->image; }

EXPORT void __hipUnregisterFatBinary(const void *image) {
  if (attached()) FORWARD("unregister_image", (uint64_t)image);
  pthread_mutex_lock(&registering);
  for (struct registration **link = &registrations, *entry; (entry = *link);) {
    if (entry->image == image) *link = entry->next, free(entry);
    else link = &entry->next;
  }
  pthread_mutex_unlock(&registering);
}

/* Clang passes further arguments, which say nothing that the image does not. */
#define REGISTER(name) \
  EXPORT void name(const void *image, const void *host, const char *unused, const char *symbol) { enter(image, host, symbol); }
REGISTER(__hipRegisterFunction)
REGISTER(__hipRegisterVar)
REGISTER(__hipRegisterTexture)
REGISTER(__hipRegisterSurface)

/* The program may read the variable before its first call, so this cannot wait. */
EXPORT void __hipRegisterManagedVar(const void *image, void **pointer, void *initial, const char *name, size_t size) {
  *pointer = initial;
  if (ready()) FORWARD("register_managed", (uint64_t)image, (uint64_t)pointer, (uint64_t)name, size);
}

EXPORT hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind) {
  return (hipChannelFormatDesc){x, y, z, w, kind};
}

/* Programs built for ROCm 5 convert _Float16 on the host with these. */

EXPORT float __gnu_h2f_ieee(uint16_t half) {
  union { uint32_t bits; float value; } wide = {(half & 0x7fffu) << 13};
  if ((half & 0x7c00) == 0x7c00) wide.bits |= 0x7f800000;
  else wide.value *= 0x1p112f;
  return half >> 15 ? -wide.value : wide.value;
}

EXPORT uint16_t __gnu_f2h_ieee(float value) {
  union { float value; uint32_t bits; } wide = {value};
  uint16_t sign = wide.bits >> 16 & 0x8000;
  wide.bits &= 0x7fffffff;
  if (wide.bits >= 0x47800000) return sign | (wide.bits > 0x7f800000 ? 0x7e00 : 0x7c00);
  if (wide.bits >= 0x38800000) return sign | (wide.bits - 0x38000000 + 0xfff + (wide.bits >> 13 & 1)) >> 13;
  wide.value += 0.5f; /* The sum's last place is that of a subnormal half, so the addition rounds. */
  return sign | (wide.bits - 0x3f000000);
}
