/* Launches that need no answer. Once a thread has launched a kernel twice with one block size on one stream, nothing
 * that could fail differs the next time. The launcher then gives it a plan of the arguments, by which it packs further
 * launches itself, and posts them. repeats.py is the other end. */
#include <pthread.h>

#include "shim.h"

enum { PLANS = 64, PLAN_ARGUMENTS = 48, PACKED_BYTES = 448 };

struct key {
  const void *kernel;
  hipStream_t stream;
  uint64_t shared, generation;
  dim3 block;
  uint32_t per_thread;
};

struct plan {
  hipStream_t stream; /* What the key's stream means to this thread; null until the plan is given. */
  uint16_t count, size;
  struct { uint16_t offset, size; } arguments[PLAN_ARGUMENTS];
};

struct packed {
  const void *kernel;
  hipStream_t stream;
  dim3 threads, block;
  uint64_t shared;
  char arguments[PACKED_BYTES];
};

volatile uint64_t plans_generation;

static _Thread_local struct known {
  struct key key;
  struct plan plan;
} known[PLANS];

/* One more than can be waiting, since a record is written before `post` makes room for it. */
static struct packed ring[MAX_POSTS + 1];
static size_t next;
static pthread_mutex_t packing = PTHREAD_MUTEX_INITIALIZER;

void forget_plans(void) {
  pthread_mutex_init(&packing, NULL);
  memset(known, 0, sizeof known);
}

static bool multiply(uint32_t blocks, uint32_t size, uint32_t *threads) {
  return blocks && !__builtin_mul_overflow(blocks, size, threads);
}

static bool repeat(const struct key *key, const struct plan *plan, dim3 grid, void **arguments) {
  dim3 threads, block = key->block;
  if (!multiply(grid.x, block.x, &threads.x) || !multiply(grid.y, block.y, &threads.y) ||
      !multiply(grid.z, block.z, &threads.z) || (plan->count && !arguments))
    return false;
  pthread_mutex_lock(&packing);
  struct packed *packed = &ring[next++ % (MAX_POSTS + 1)];
  *packed = (struct packed){key->kernel, plan->stream, threads, block, key->shared};
  for (unsigned i = 0; i < plan->count; i++)
    memcpy(packed->arguments + plan->arguments[i].offset, arguments[i], plan->arguments[i].size);
  post((struct post){.arguments = {(uint64_t)packed, offsetof(struct packed, arguments) + plan->size}});
  pthread_mutex_unlock(&packing);
  return true;
}

static hipError_t launch(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, hipStream_t stream,
                         bool per_thread) {
  struct key key = {kernel, stream, shared, plans_generation, block, per_thread};
  struct known *entry = &known[((uintptr_t)kernel / 8 + (uintptr_t)stream / 64) % PLANS];
  bool again = !memcmp(&entry->key, &key, sizeof key);
  if (again && entry->plan.stream && repeat(&key, &entry->plan, grid, arguments)) return note(hipSuccess);
  entry->key = key, entry->plan.stream = NULL;
  return STATUS(per_thread ? "hipLaunchKernel_spt" : "hipLaunchKernel", (uint64_t)kernel, grid.x, grid.y, grid.z, block.x,
                block.y, block.z, (uint64_t)arguments, shared, (uint64_t)stream, again ? (uint64_t)&entry->plan : 0);
}

EXPORT hipError_t hipLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                                  hipStream_t stream) {
  return launch(kernel, grid, block, arguments, shared, stream, false);
}

EXPORT hipError_t hipLaunchKernel_spt(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared,
                                      hipStream_t stream) {
  return launch(kernel, grid, block, arguments, shared, stream, true);
}
