/* The exported HSA functions. Queue indices, signal loads and signal waits work on shared memory. Updates of
 * signals are posted to the launcher, which alone writes their values, and the rest is forwarded to it. */
#define _GNU_SOURCE
#include <sched.h>

#include "abi.h"
#include "forwarding.h"

const uint64_t link_unattached_result = STATUS_NOT_INITIALIZED;

EXPORT hsa_status_t hsa_init(void) {
  return link_attach("hsa") ? (hsa_status_t)FORWARD("hsa_init", 0) : STATUS_OUT_OF_RESOURCES;
}

EXPORT hsa_status_t hsa_shut_down(void) { return (hsa_status_t)FORWARD("hsa_shut_down", 0); }

__attribute__((destructor)) static void at_exit(void) { FORWARD("at_exit", 0); }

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

/* Whoever asks about a full ring is about to ask again, on a core that the device needs. */
static uint64_t load_read_index(const hsa_queue_t *queue) {
  uint32_t epoch = control->epoch, size = *(uint32_t *)((uintptr_t)queue + 24);
  if (size > 4 && *write_index(queue) - *read_index(queue) >= size) link_sleep(epoch, link_now() + 1000000, false);
  return *read_index(queue);
}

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

#define LOAD_READ_INDEX(order, unused) \
  EXPORT uint64_t hsa_queue_load_read_index_##order(const hsa_queue_t *queue) { return load_read_index(queue); }

LOAD_ORDERS(LOAD_READ_INDEX, 0)
LOAD_ORDERS(LOAD_INDEX, write_index)
STORE_ORDERS(STORE_INDEX, read_index)
STORE_ORDERS(STORE_INDEX, write_index)
ALL_ORDERS(UPDATE_INDEX, write_index)

/* Signals. A handle is the address of an amd_signal_t. */

#define signal_kind(signal) (*(int64_t *)(signal).handle)
#define signal_value(signal) ((_Atomic int64_t *)((signal).handle + 8))
#define event_id(signal) (*(uint32_t *)((signal).handle + 24))
#define last_post(signal) ((_Atomic uint64_t *)((signal).handle + 56)) /* in a reserved field */

enum { USER_SIGNAL = 1, DOORBELL = -1 };

/* In the order of calls/signals.py. */
enum operation { STORE, ADD, SUBTRACT, AND, OR, XOR, ADD_HANDLER };

static bool is_signal(hsa_signal_t signal) {
  return control && signal.handle >> 32 && (signal_kind(signal) == USER_SIGNAL || signal_kind(signal) == DOORBELL);
}

static void update(enum operation operation, hsa_signal_t signal, int64_t value) {
  if (!is_signal(signal)) {
    FORWARD("signal_exchange", signal.handle, (uint64_t)value); /* which says what is wrong, and does not return */
    return;
  }
  uint64_t count = post((struct post){operation, {signal.handle, (uint64_t)value}}), known = *last_post(signal);
  while (known < count && !atomic_compare_exchange_weak(last_post(signal), &known, count)) continue;
}

/* HIP adds one for each wait. Only a wrong call needs the launcher's answer. */
EXPORT hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, uint32_t condition, int64_t bound,
                                                 bool (*handler)(int64_t, void *), void *data) {
  struct post what = {ADD_HANDLER, {signal.handle, condition, (uint64_t)bound, (uintptr_t)handler, (uintptr_t)data}};
  if (!is_signal(signal) || !event_id(signal) || !handler || condition > 3)
    return (hsa_status_t)forward("hsa_amd_signal_async_handler", what.arguments, 5);
  post(what);
  return 0;
}

/* Once the program's own updates have been carried out. */
static int64_t load(hsa_signal_t signal) {
  for (uint32_t epoch; epoch = control->epoch, *last_post(signal) > control->carried_out;)
    link_sleep(epoch, link_now() + 1000000000, false);
  int64_t value = *signal_value(signal);
  while (control->publishing) sched_yield();
  return value;
}

static bool holds(uint32_t condition, int64_t value, int64_t bound) {
  const bool by_condition[] = {value == bound, value != bound, value < bound, value >= bound};
  return condition > 3 || by_condition[condition];
}

/* System ticks are nanoseconds. A timeout is only a hint, and a very short one would make its caller spin on a core
 * that the device may need. */
static int64_t wait_for(hsa_signal_t signal, uint32_t condition, int64_t bound, uint64_t timeout) {
  const uint64_t shortest = 1000000, endless = (uint64_t)1 << 56;
  uint64_t deadline = link_now() + (timeout && timeout < shortest ? shortest : timeout < endless ? timeout : endless);
  for (;;) {
    uint32_t epoch = control->epoch;
    int64_t value = load(signal);
    if (holds(condition, value, bound) || link_now() >= deadline) return value;
    link_sleep(epoch, deadline, timeout >= endless);
  }
}

#define OBSERVE(order, unused)                                                                             \
  EXPORT int64_t hsa_signal_load_##order(hsa_signal_t signal) { return load(signal); }                     \
  EXPORT int64_t hsa_signal_wait_##order(hsa_signal_t signal, uint32_t condition, int64_t bound,          \
                                         uint64_t timeout, uint32_t state) {                               \
    return wait_for(signal, condition, bound, timeout);                                                    \
  }
#define UPDATE(order, name, operation) \
  EXPORT void hsa_signal_##name##_##order(hsa_signal_t signal, int64_t value) { update(operation, signal, value); }
#define SWAP(order, unused)                                                                      \
  EXPORT int64_t hsa_signal_exchange_##order(hsa_signal_t signal, int64_t value) {               \
    return (int64_t)FORWARD("signal_exchange", signal.handle, (uint64_t)value);                  \
  }                                                                                              \
  EXPORT int64_t hsa_signal_cas_##order(hsa_signal_t signal, int64_t expected, int64_t value) {  \
    return (int64_t)FORWARD("signal_cas", signal.handle, (uint64_t)expected, (uint64_t)value);   \
  }

LOAD_ORDERS(OBSERVE, 0)
STORE_ORDERS(UPDATE, store, STORE)
UPDATE(relaxed, silent_store, STORE)
UPDATE(screlease, silent_store, STORE)
ALL_ORDERS(UPDATE, add, ADD)
ALL_ORDERS(UPDATE, subtract, SUBTRACT)
ALL_ORDERS(UPDATE, and, AND)
ALL_ORDERS(UPDATE, or, OR)
ALL_ORDERS(UPDATE, xor, XOR)
ALL_ORDERS(SWAP, 0)
