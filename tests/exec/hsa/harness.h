/* What the cases share: one GPU, its pools, a queue, and the loaded kernels. */
#include <fcntl.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_loader.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("FAIL: line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == HSA_STATUS_SUCCESS)
#define FAILS(call, status) CHECK((int)(call) == (int)HSA_STATUS_ERROR_##status)

static const char *object_path;
static hsa_agent_t cpu, gpu;
static hsa_amd_memory_pool_t host_pool, device_pool;
static hsa_executable_t executable;
static hsa_queue_t *queue;
static int *supplied;
static int release_scope = HSA_FENCE_SCOPE_SYSTEM;

static hsa_status_t take_agent(hsa_agent_t agent, void *unused) {
  hsa_device_type_t type;
  OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  *(type == HSA_DEVICE_TYPE_GPU ? &gpu : &cpu) = agent;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t take_first_pool(hsa_amd_memory_pool_t pool, void *into) {
  *(hsa_amd_memory_pool_t *)into = pool;
  return HSA_STATUS_INFO_BREAK;
}

static void *allocate(hsa_amd_memory_pool_t pool, size_t size) {
  void *memory;
  OK(hsa_amd_memory_pool_allocate(pool, size, 0, &memory));
  return memory;
}

static hsa_signal_t new_signal(hsa_signal_value_t value) {
  hsa_signal_t signal;
  OK(hsa_signal_create(value, 0, NULL, &signal));
  return signal;
}

static void await(hsa_signal_t signal, hsa_signal_value_t value) {
  CHECK(hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, value, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) == value);
}

static hsa_signal_value_t after_a_while(hsa_signal_t signal) {
  return hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, 30000000, HSA_WAIT_STATE_BLOCKED);
}

static hsa_executable_symbol_t symbol(const char *name) {
  hsa_executable_symbol_t found;
  OK(hsa_executable_get_symbol_by_name(executable, name, &gpu, &found));
  return found;
}

static uint32_t *reserve(const void *packet, uint64_t *index) {
  *index = hsa_queue_add_write_index_scacq_screl(queue, 1);
  while (*index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) usleep(100);
  uint32_t *slot = (uint32_t *)queue->base_address + 16 * (*index % queue->size);
  CHECK((*slot & 0xFF) == HSA_PACKET_TYPE_INVALID);
  memcpy(slot + 1, (const char *)packet + 4, 60);
  return slot;
}

static void publish(uint32_t *slot, int type) {
  uint32_t setup = type == HSA_PACKET_TYPE_KERNEL_DISPATCH;
  __atomic_store_n(slot, type | 1 << 8 | HSA_FENCE_SCOPE_SYSTEM << 9 | release_scope << 11 | setup << 16,
                   __ATOMIC_RELEASE);
}

static void submit(const void *packet, int type) {
  uint64_t index;
  publish(reserve(packet, &index), type);
  hsa_signal_store_screlease(queue->doorbell_signal, index);
}

static void hold_until(hsa_signal_t gate) {
  submit(&(hsa_barrier_and_packet_t){.dep_signal = {gate}}, HSA_PACKET_TYPE_BARRIER_AND);
}

/* The arguments get only the 16 bytes that they need, as in many programs. */
static hsa_kernel_dispatch_packet_t packet_for(const char *name, int items, void *data, long n, hsa_signal_t done) {
  hsa_kernel_dispatch_packet_t packet = {0, 0, items, 1, 1, 0, items, 1, 1, .completion_signal = done};
  hsa_executable_symbol_t kernel = symbol(name);
  OK(hsa_executable_symbol_get_info(kernel, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &packet.kernel_object));
  packet.private_segment_size = 4096;
  long *arguments = packet.kernarg_address = allocate(host_pool, 16);
  arguments[0] = (long)data, arguments[1] = n;
  return packet;
}

static hsa_signal_t launch(const char *name, int items, void *data, long n) {
  hsa_kernel_dispatch_packet_t packet = packet_for(name, items, data, n, new_signal(1));
  submit(&packet, HSA_PACKET_TYPE_KERNEL_DISPATCH);
  return packet.completion_signal;
}

static void run(const char *name, int items, void *data, long n) { await(launch(name, items, data, n), 0); }

static void set_up(void) {
  hsa_code_object_reader_t reader;
  OK(hsa_init());
  OK(hsa_iterate_agents(take_agent, NULL));
  CHECK(hsa_amd_agent_iterate_memory_pools(cpu, take_first_pool, &host_pool) == HSA_STATUS_INFO_BREAK);
  CHECK(hsa_amd_agent_iterate_memory_pools(gpu, take_first_pool, &device_pool) == HSA_STATUS_INFO_BREAK);
  OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
  OK(hsa_code_object_reader_create_from_file(open(object_path, O_RDONLY), &reader));
  OK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
  supplied = allocate(host_pool, sizeof *supplied);
  OK(hsa_executable_agent_global_variable_define(executable, gpu, "supplied", supplied));
  OK(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
  OK(hsa_executable_freeze(executable, NULL));
  OK(hsa_code_object_reader_destroy(reader));
}
