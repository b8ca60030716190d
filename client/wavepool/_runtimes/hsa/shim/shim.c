/* The exported HSA functions. Queue indices, signal loads and signal waits work on shared memory; the rest is
 * forwarded to the launcher, which alone writes signal values. */
#define _GNU_SOURCE
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "abi.h"
#include "forwarding.h"

const uint64_t link_unattached_result = STATUS_NOT_INITIALIZED;

EXPORT hsa_status_t hsa_init(void) {
  return link_attach("hsa") ? (hsa_status_t)FORWARD("hsa_init", 0) : STATUS_OUT_OF_RESOURCES;
}

EXPORT hsa_status_t hsa_shut_down(void) { return (hsa_status_t)FORWARD("hsa_shut_down", 0); }

/* Forwarded calls */

#define CALL(name, ...) CALL_RETURNING(hsa_status_t, name, __VA_ARGS__)
#define MISSING(name) \
  EXPORT hsa_status_t name(void) { return (hsa_status_t)FORWARD(#name, 0); }
#define IMAGE_CALL MISSING

#include "calls.h"

/* Every memory order gets the strongest. The names without "sc" are those of HSA 1.0. */

#define LOAD_ORDERS(define, ...) \
  define(relaxed, __VA_ARGS__) define(acquire, __VA_ARGS__) define(scacquire, __VA_ARGS__)
#define STORE_ORDERS(define, ...) \
  define(relaxed, __VA_ARGS__) define(release, __VA_ARGS__) define(screlease, __VA_ARGS__)
#define ALL_ORDERS(define, ...)                                                                \
  LOAD_ORDERS(define, __VA_ARGS__)                                                             \
  define(release, __VA_ARGS__) define(screlease, __VA_ARGS__) define(acq_rel, __VA_ARGS__) \
      define(scacq_screl, __VA_ARGS__)

/* Queue indices, at their offsets in amd_queue_t */

#define write_index(queue) ((_Atomic uint64_t *)((uintptr_t)(queue) + 56))
#define read_index(queue) ((_Atomic uint64_t *)((uintptr_t)(queue) + 128))

#define LOAD_INDEX(order, index) \
  EXPORT uint64_t hsa_queue_load_##index##_##order(const hsa_queue_t *queue) { return *index(queue); }
#define STORE_INDEX(order, index) \
  EXPORT void hsa_queue_store_##index##_##order(const hsa_queue_t *queue, uint64_t value) { *index(queue) = value; }
#define UPDATE_INDEX(order, index)                                                                                 \
  EXPORT uint64_t hsa_queue_add_##index##_##order(const hsa_queue_t *queue, uint64_t value) {                     \
    return atomic_fetch_add(index(queue), value);                                                                  \
  }                                                                                                                \
  EXPORT uint64_t hsa_queue_cas_##index##_##order(const hsa_queue_t *queue, uint64_t expected, uint64_t value) {  \
    atomic_compare_exchange_strong(index(queue), &expected, value);                                                \
    return expected;                                                                                               \
  }

LOAD_ORDERS(LOAD_INDEX, read_index)
LOAD_ORDERS(LOAD_INDEX, write_index)
STORE_ORDERS(STORE_INDEX, read_index)
STORE_ORDERS(STORE_INDEX, write_index)
ALL_ORDERS(UPDATE_INDEX, write_index)

/* Signals. A handle is the address of an amd_signal_t. */

static int64_t load(hsa_signal_t signal) {
  int64_t value = *(_Atomic int64_t *)(signal.handle + 8);
  while (control->publishing) sched_yield();
  return value;
}

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static bool holds(uint32_t condition, int64_t value, int64_t bound) {
  const bool by_condition[] = {value == bound, value != bound, value < bound, value >= bound};
  return condition > 3 || by_condition[condition];
}

/* System ticks are nanoseconds. A timeout is only a hint, and a very short one would make its caller spin on a core
 * that the device may need. */
static int64_t wait_for(hsa_signal_t signal, uint32_t condition, int64_t bound, uint64_t timeout) {
  const uint64_t shortest = 1000000, endless = (uint64_t)1 << 56;
  uint64_t deadline = now() + (timeout && timeout < shortest ? shortest : timeout < endless ? timeout : endless);
  struct timespec until = {(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)};
  for (;;) {
    uint32_t epoch = control->epoch;
    int64_t value = load(signal);
    if (holds(condition, value, bound) || now() >= deadline) return value;
    control->waits++, control->endless_waits += timeout >= endless;
    syscall(SYS_futex, &control->epoch, FUTEX_WAIT_BITSET, epoch, &until, NULL, FUTEX_BITSET_MATCH_ANY);
    control->waits--, control->endless_waits -= timeout >= endless;
  }
}

#define OBSERVE(order, unused)                                                                             \
  EXPORT int64_t hsa_signal_load_##order(hsa_signal_t signal) { return load(signal); }                     \
  EXPORT int64_t hsa_signal_wait_##order(hsa_signal_t signal, uint32_t condition, int64_t bound,          \
                                         uint64_t timeout, uint32_t state) {                               \
    return wait_for(signal, condition, bound, timeout);                                                    \
  }
#define UPDATE(order, name, operation) \
  EXPORT void hsa_signal_##name##_##order(hsa_signal_t signal, int64_t value) { \
    FORWARD("signal_" #operation, signal.handle, (uint64_t)value);              \
  }
#define SWAP(order, unused)                                                                      \
  EXPORT int64_t hsa_signal_exchange_##order(hsa_signal_t signal, int64_t value) {               \
    return (int64_t)FORWARD("signal_exchange", signal.handle, (uint64_t)value);                  \
  }                                                                                              \
  EXPORT int64_t hsa_signal_cas_##order(hsa_signal_t signal, int64_t expected, int64_t value) {  \
    return (int64_t)FORWARD("signal_cas", signal.handle, (uint64_t)expected, (uint64_t)value);   \
  }

LOAD_ORDERS(OBSERVE, 0)
STORE_ORDERS(UPDATE, store, store)
UPDATE(relaxed, silent_store, store)
UPDATE(screlease, silent_store, store)
ALL_ORDERS(UPDATE, add, add)
ALL_ORDERS(UPDATE, subtract, subtract)
ALL_ORDERS(UPDATE, and, and)
ALL_ORDERS(UPDATE, or, or)
ALL_ORDERS(UPDATE, xor, xor)
ALL_ORDERS(SWAP, 0)
