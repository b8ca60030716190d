/* A plain HSA program: loads a code object, and dispatches its kernel behind a barrier-AND that the host opens.
 *
 *   wavepool cc kernel.hip --target gfx942 -o kernel.hsaco
 *   cc dispatch.c -o dispatch -lhsa-runtime64
 *   wavepool exec --target gfx942 -- ./dispatch kernel.hsaco
 */
#include <fcntl.h>
#include <hsa/hsa.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 4 };

#define TRY(call) check(call, #call)

static void check(hsa_status_t status, const char *call) {
  const char *text = "?";
  if (status == HSA_STATUS_SUCCESS || status == HSA_STATUS_INFO_BREAK) return;
  hsa_status_string(status, &text);
  fprintf(stderr, "%s: %s\n", call, text);
  exit(1);
}

static hsa_status_t find_gpu(hsa_agent_t agent, void *found) {
  hsa_device_type_t type;
  TRY(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  if (type != HSA_DEVICE_TYPE_GPU) return HSA_STATUS_SUCCESS;
  *(hsa_agent_t *)found = agent;
  return HSA_STATUS_INFO_BREAK;
}

/* The kernarg region is visible to both host and device, so it serves for the data too. */
static hsa_status_t find_region(hsa_region_t region, void *found) {
  uint32_t flags;
  TRY(hsa_region_get_info(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags));
  if (!(flags & HSA_REGION_GLOBAL_FLAG_KERNARG)) return HSA_STATUS_SUCCESS;
  *(hsa_region_t *)found = region;
  return HSA_STATUS_INFO_BREAK;
}

static hsa_executable_symbol_t load_kernel(hsa_agent_t gpu, const char *path, const char *name) {
  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  hsa_executable_symbol_t symbol;
  TRY(hsa_code_object_reader_create_from_file(open(path, O_RDONLY), &reader));
  TRY(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &executable));
  TRY(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL));
  TRY(hsa_executable_freeze(executable, NULL));
  TRY(hsa_executable_get_symbol_by_name(executable, name, &gpu, &symbol));
  return symbol;
}

/* Writes the packet's body, then publishes its first 32 bits, then rings the doorbell. */
static void submit(hsa_queue_t *queue, const void *packet, hsa_packet_type_t type, uint16_t setup) {
  uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  while (index - hsa_queue_load_read_index_scacquire(queue) >= queue->size) continue;
  uint32_t *slot = (uint32_t *)queue->base_address + 16 * (index % queue->size);
  uint32_t header = type | 1 << HSA_PACKET_HEADER_BARRIER |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                    HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  memcpy(slot + 1, (const char *)packet + 4, 60);
  __atomic_store_n(slot, header | (uint32_t)setup << 16, __ATOMIC_RELEASE);
  hsa_signal_store_screlease(queue->doorbell_signal, (hsa_signal_value_t)index);
}

int main(int count, char **arguments) {
  if (count != 2) return fprintf(stderr, "usage: %s CODE_OBJECT\n", arguments[0]), 2;
  hsa_agent_t gpu = {0};
  hsa_region_t region = {0};
  hsa_queue_t *queue;
  hsa_signal_t ready, done;
  TRY(hsa_init());
  TRY(hsa_iterate_agents(find_gpu, &gpu));
  TRY(hsa_agent_iterate_regions(gpu, find_region, &region));
  TRY(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue));
  TRY(hsa_signal_create(1, 0, NULL, &ready));
  TRY(hsa_signal_create(1, 0, NULL, &done));

  hsa_executable_symbol_t kernel = load_kernel(gpu, arguments[1], "square.kd");
  hsa_kernel_dispatch_packet_t dispatch = {
      .workgroup_size_x = COUNT, .workgroup_size_y = 1, .workgroup_size_z = 1,
      .grid_size_x = COUNT, .grid_size_y = 1, .grid_size_z = 1, .completion_signal = done};
  uint32_t kernarg_size;
#define INFO(attribute, to) TRY(hsa_executable_symbol_get_info(kernel, HSA_EXECUTABLE_SYMBOL_INFO_##attribute, to))
  INFO(KERNEL_OBJECT, &dispatch.kernel_object);
  INFO(KERNEL_GROUP_SEGMENT_SIZE, &dispatch.group_segment_size);
  INFO(KERNEL_PRIVATE_SEGMENT_SIZE, &dispatch.private_segment_size);
  INFO(KERNEL_KERNARG_SEGMENT_SIZE, &kernarg_size);

  int *values;
  TRY(hsa_memory_allocate(region, COUNT * sizeof *values, (void **)&values));
  TRY(hsa_memory_allocate(region, kernarg_size, &dispatch.kernarg_address));
  memset(dispatch.kernarg_address, 0, kernarg_size);
  memcpy(dispatch.kernarg_address, &values, sizeof values);

  hsa_barrier_and_packet_t barrier = {.dep_signal = {ready}};
  submit(queue, &barrier, HSA_PACKET_TYPE_BARRIER_AND, 0);
  submit(queue, &dispatch, HSA_PACKET_TYPE_KERNEL_DISPATCH, 1);

  /* The kernel is queued already, but the barrier holds it until its input is there. */
  for (int i = 0; i < COUNT; i++) values[i] = i + 1;
  puts("opening the barrier");
  hsa_signal_store_screlease(ready, 0);
  while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED)) continue;

  printf("the host sees %d %d %d %d\n", values[0], values[1], values[2], values[3]);
  TRY(hsa_shut_down());
}
