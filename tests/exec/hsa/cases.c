/* Usage: cases CODE_OBJECT CASE... Each case prints "CASE passed", unless ending the process is its point. */
#include "harness.h"

static void life_cycle(void) {
  uint64_t ticks;
  const char *text;
  OK(hsa_init());
  OK(hsa_shut_down());
  OK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &ticks));
  OK(hsa_shut_down());
  FAILS(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &ticks), NOT_INITIALIZED);
  FAILS(hsa_shut_down(), NOT_INITIALIZED);
  OK(hsa_status_string(HSA_STATUS_ERROR_INVALID_AGENT, &text));
  CHECK(strstr(text, "HSA_STATUS_ERROR_INVALID_AGENT") == text);
  set_up();
  run("add_one.kd", 64, supplied, 1);
  CHECK(*supplied == 1);
}

static void forked_child(void) {
  int status;
  fflush(stdout);
  if (!fork()) {
    set_up();
    run("add_one.kd", 64, supplied, 1);
    _exit(*supplied + 6);
  }
  wait(&status);
  CHECK(WEXITSTATUS(status) == 7);
  run("add_one.kd", 64, supplied, 1);
  CHECK(*supplied == 1);
}

static void bad_arguments(void) {
  hsa_queue_t *other;
  hsa_executable_t empty;
  hsa_executable_symbol_t found;
  hsa_code_object_reader_t reader;
  hsa_signal_t gone = new_signal(0);
  char buffer[64] = "not a code object", *device = allocate(device_pool, 32);
  void *result;
  FAILS(hsa_agent_get_info((hsa_agent_t){1}, HSA_AGENT_INFO_NAME, buffer), INVALID_AGENT);
  FAILS(hsa_agent_get_info(gpu, 999, buffer), INVALID_ARGUMENT);
  FAILS(hsa_agent_get_info(gpu, HSA_AGENT_INFO_NAME, NULL), INVALID_ARGUMENT);
  FAILS(hsa_queue_create(gpu, 100, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &other), INVALID_ARGUMENT);
  FAILS(hsa_amd_memory_pool_allocate(device_pool, 0, 0, &result), INVALID_ARGUMENT);
  FAILS(hsa_amd_memory_pool_allocate(device_pool, (size_t)1 << 50, 0, &result), INVALID_ALLOCATION);
  FAILS(hsa_amd_memory_pool_free(device + 1), INVALID_ALLOCATION);
  FAILS(hsa_memory_copy(device, buffer, 33), INVALID_ARGUMENT);
  FAILS(hsa_memory_copy(device, (void *)8, 32), INVALID_ARGUMENT);
  OK(hsa_signal_destroy(gone));
  FAILS(hsa_signal_destroy(gone), INVALID_SIGNAL);
  FAILS(hsa_executable_get_symbol_by_name(executable, "add_one", &gpu, &found), INVALID_SYMBOL_NAME);
  FAILS(hsa_code_object_reader_create_from_file(-1, &reader), INVALID_FILE);
  OK(hsa_code_object_reader_create_from_memory(buffer, sizeof buffer, &reader));
  FAILS(hsa_executable_load_agent_code_object(executable, gpu, reader, NULL, NULL), FROZEN_EXECUTABLE);
  OK(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, NULL, &empty));
  FAILS(hsa_executable_load_agent_code_object(empty, gpu, reader, NULL, NULL), INVALID_CODE_OBJECT);
  run("add_one.kd", 64, device, 8);
}

static void unimplemented(void) { CHECK(hsa_amd_interop_unmap_buffer(NULL) == HSA_STATUS_ERROR); }

static void check_operations(void) {
  hsa_signal_t signal, other = new_signal(9), which;
  volatile hsa_signal_value_t *pointer;
  OK(hsa_amd_signal_create(-3, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal));
  hsa_signal_add_relaxed(signal, 15);
  hsa_signal_subtract_screlease(signal, 2);
  hsa_signal_or_scacquire(signal, 0x105);
  hsa_signal_and_acq_rel(signal, 0x10E);
  hsa_signal_xor_scacq_screl(signal, 3);
  CHECK(hsa_signal_load_scacquire(signal) == 0x10D);
  CHECK(hsa_signal_exchange_relaxed(signal, INT64_MAX) == 0x10D);
  hsa_signal_add_relaxed(signal, 1);
  CHECK(hsa_signal_cas_relaxed(signal, 0, 1) == INT64_MIN);
  CHECK(hsa_signal_cas_relaxed(signal, INT64_MIN, 4) == INT64_MIN);
  OK(hsa_amd_signal_value_pointer(signal, &pointer));
  CHECK(*pointer == 4 && after_a_while(signal) == 4);
  CHECK(hsa_signal_wait_relaxed(signal, HSA_SIGNAL_CONDITION_GTE, 4, UINT64_MAX, HSA_WAIT_STATE_ACTIVE) == 4);

  hsa_signal_t both[] = {signal, other};
  hsa_signal_condition_t conditions[] = {HSA_SIGNAL_CONDITION_LT, HSA_SIGNAL_CONDITION_NE};
  hsa_signal_value_t bounds[] = {4, 9}, value;
  hsa_signal_group_t group;
  CHECK(hsa_amd_signal_wait_any(2, both, conditions, bounds, 1000, HSA_WAIT_STATE_BLOCKED, &value) == UINT32_MAX);
  submit(&(hsa_barrier_and_packet_t){.completion_signal = other}, HSA_PACKET_TYPE_BARRIER_AND);
  OK(hsa_signal_group_create(2, both, 1, &cpu, &group));
  OK(hsa_signal_group_wait_any_scacquire(group, conditions, bounds, HSA_WAIT_STATE_BLOCKED, &which, &value));
  CHECK(which.handle == other.handle && value == 8);
}

/* Once with the device idle, and once while it has a packet, when each operation goes to the server. */
static void signal_operations(void) {
  hsa_queue_t *first = queue;
  check_operations();
  OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &queue));
  hold_until(new_signal(1));
  queue = first;
  check_operations();
}

static hsa_signal_t relay;
static bool count_down(hsa_signal_value_t value, void *calls) {
  hsa_signal_subtract_screlease(relay, 1);
  return ++*(int *)calls < 3;
}

/* A packet's completion runs a handler three times, which opens a barrier. */
static void handlers(void) {
  int calls = 0;
  hsa_signal_t trigger = new_signal(1);
  relay = new_signal(3);
  OK(hsa_amd_signal_async_handler(trigger, HSA_SIGNAL_CONDITION_LT, 1, count_down, &calls));
  CHECK(after_a_while(relay) == 3);
  submit(&(hsa_barrier_and_packet_t){.completion_signal = trigger}, HSA_PACKET_TYPE_BARRIER_AND);
  hold_until(relay);
  run("add_one.kd", 64, supplied, 1);
  CHECK(after_a_while(new_signal(1)) == 1 && calls == 3 && hsa_signal_load_relaxed(relay) == 0);
}

enum { PRODUCERS = 4, EACH = 100 };
static hsa_kernel_dispatch_packet_t shared_packet;

static void *produce(void *unused) {
  for (int i = 0; i < EACH; i++) {
    hsa_signal_add_relaxed(shared_packet.completion_signal, 1);
    submit(&shared_packet, HSA_PACKET_TYPE_KERNEL_DISPATCH);
  }
  return NULL;
}

static void producers(void) {
  pthread_t threads[PRODUCERS];
  shared_packet = packet_for("add_one.kd", 1, supplied, 1, new_signal(0));
  for (int i = 0; i < PRODUCERS; i++) pthread_create(&threads[i], NULL, produce, NULL);
  for (int i = 0; i < PRODUCERS; i++) pthread_join(threads[i], NULL);
  await(shared_packet.completion_signal, 0);
  CHECK(*supplied == PRODUCERS * EACH && hsa_queue_load_read_index_relaxed(queue) == PRODUCERS * EACH);
}

static void late_header(void) {
  uint64_t index;
  hsa_kernel_dispatch_packet_t packet = packet_for("add_one.kd", 1, supplied, 1, new_signal(1));
  uint32_t *slot = reserve(&packet, &index);
  hsa_signal_t later = launch("add_one.kd", 1, supplied, 1);
  CHECK(after_a_while(later) == 1 && *supplied == 0);
  publish(slot, HSA_PACKET_TYPE_KERNEL_DISPATCH);
  await(later, 0);
  CHECK(*supplied == 2);
}

/* The device writes the even bytes while the host writes the odd ones. */
static void interleave(char *host, char *device, long size) {
  memset(host, '.', size);
  hsa_signal_t done = launch("mark_even_bytes.kd", 64, device, size);
  do
    for (long i = 1; i < size; i += 2) host[i] = 'h';
  while (hsa_signal_load_scacquire(done) && !usleep(200));
  for (long i = 0; i < size; i++) CHECK(host[i] == (i % 2 ? 'h' : 'd'));
}

static void neighbouring_writes(void) {
  enum { SIZE = 1500001 };
  char *pooled = allocate(host_pool, SIZE), *own = (char *)malloc(SIZE + 3) + 3, *alias;
  interleave(pooled, pooled, SIZE);
  OK(hsa_amd_memory_lock(own, SIZE, NULL, 0, (void **)&alias));
  interleave(own, alias, SIZE);
  OK(hsa_amd_memory_unlock(own));
}

static void running_kernel(void) {
  int *data = allocate(host_pool, 12);
  hsa_signal_t step = new_signal(0), done = launch("handshake.kd", 1, data, step.handle);
  await(step, 1);
  CHECK(data[0] == 11);
  data[1] = 20;
  hsa_signal_store_screlease(step, 2);
  await(done, 0);
  CHECK(data[2] == 21);
}

static void copies(void) {
  enum { N = 1 << 19 };
  int *own = malloc(4 * N), *pooled = allocate(host_pool, 4 * N), *device = allocate(device_pool, 4 * N);
  hsa_signal_t gate = new_signal(1), up = new_signal(1), down = new_signal(1);
  OK(hsa_amd_memory_async_copy(device, gpu, own, cpu, 4 * N, 1, &gate, up));
  hold_until(up);
  hsa_signal_t computed = launch("add_one.kd", 64, device, 1000);
  OK(hsa_amd_memory_async_copy(pooled, cpu, device, gpu, 4 * N, 1, &computed, down));
  CHECK(after_a_while(up) == 1);
  for (int i = 0; i < N; i++) own[i] = i, pooled[i] = -1;
  hsa_signal_store_screlease(gate, 0);
  await(down, 0);
  for (int i = 0; i < N; i++) CHECK(pooled[i] == i + (i < 1000));

  OK(hsa_amd_memory_fill(device + 1, 0xABCD, 2));
  OK(hsa_amd_memory_fill(pooled, 7, 2));
  OK(hsa_memory_copy(device + 3, pooled + 1, 8));
  OK(hsa_memory_copy(own, device, 24));
  CHECK(!memcmp(own, (int[]){1, 0xABCD, 0xABCD, 7, 3, 6}, 24));

  hsa_pitched_ptr_t to = {own, 8, 16}, from = {device, 4096, 8192};
  hsa_signal_store_relaxed(down, 1);
  OK(hsa_amd_memory_async_copy_rect(&to, &(hsa_dim3_t){0}, &from, &(hsa_dim3_t){4, 1, 0}, &(hsa_dim3_t){8, 2, 1}, gpu,
                                    hsaDeviceToHost, 0, NULL, down));
  await(down, 0);
  CHECK(!memcmp(own, (int[]){1025, 1026, 2049, 2050}, 16));
  OK(hsa_amd_agents_allow_access(1, &cpu, NULL, device));
  CHECK(device[N - 1] == N - 1);
}

static void pointer_info(void) {
  char *device = allocate(device_pool, 100), own[64], *alias;
  hsa_amd_pointer_info_t info = {.size = sizeof info};
  OK(hsa_amd_pointer_info_set_userdata(device, own));
  OK(hsa_amd_pointer_info(device + 99, &info, NULL, NULL, NULL));
  CHECK(info.type == HSA_EXT_POINTER_TYPE_HSA && info.agentBaseAddress == device && info.sizeInBytes == 100);
  CHECK(info.agentOwner.handle == gpu.handle && info.userData == own && !info.hostBaseAddress);
  OK(hsa_amd_memory_lock(own, sizeof own, &gpu, 1, (void **)&alias));
  OK(hsa_amd_pointer_info(own + 5, &info, NULL, NULL, NULL));
  CHECK(info.type == HSA_EXT_POINTER_TYPE_LOCKED && info.hostBaseAddress == own && info.agentBaseAddress == alias);
  OK(hsa_amd_memory_unlock(own));
  info.size = 32, info.userData = &info;
  OK(hsa_amd_pointer_info(own, &info, NULL, NULL, NULL));
  CHECK(info.type == HSA_EXT_POINTER_TYPE_UNKNOWN && info.userData == &info);
}

static void symbols(void) {
  int *counter, *result = allocate(host_pool, 4), value;
  uint32_t size;
  uint64_t object;
  const uint32_t *descriptor;
  hsa_ven_amd_loader_1_03_pfn_t loader;
  OK(hsa_executable_symbol_get_info(symbol("counter"), HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &counter));
  OK(hsa_executable_symbol_get_info(symbol("counter"), HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE, &size));
  *supplied = 100;
  run("use_globals.kd", 1, result, 0);
  OK(hsa_memory_copy(&value, counter, size));
  CHECK(size == 4 && value == 6 && *result == 106);
  OK(hsa_executable_symbol_get_info(symbol("store.kd"), HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
  OK(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader));
  OK(loader.hsa_ven_amd_loader_query_host_address((void *)object, (const void **)&descriptor));
  CHECK(descriptor[2] == 16);
  OK(hsa_executable_destroy(executable));
  FAILS(hsa_executable_freeze(executable, NULL), INVALID_EXECUTABLE);
}

static void timestamps(void) {
  uint64_t before, after;
  hsa_amd_profiling_dispatch_time_t first, second;
  OK(hsa_amd_profiling_set_profiler_enabled(queue, 1));
  OK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &before));
  hsa_signal_t one = launch("add_one.kd", 1, supplied, 1), two = launch("add_one.kd", 1, supplied, 1);
  await(two, 0);
  OK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &after));
  OK(hsa_amd_profiling_get_dispatch_time(gpu, one, &first));
  OK(hsa_amd_profiling_get_dispatch_time(gpu, two, &second));
  CHECK(before < first.start && first.start < first.end && first.end <= second.start && second.end <= after);
}

static void queue_reuse(void) {
  for (int i = 0; i < 100; i++) {
    if (i % 2) hold_until(new_signal(1));
    OK(hsa_queue_destroy(queue));
    OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, 0, 0, &queue));
    run("add_one.kd", 1, supplied, 1);
  }
  CHECK(*supplied == 100);
}

static void on_queue_error(hsa_status_t status, hsa_queue_t *source, void *signal) {
  CHECK(source == queue);
  hsa_signal_store_screlease(*(hsa_signal_t *)signal, status);
}

static hsa_signal_t watch_new_queue(void) {
  static hsa_signal_t status;
  status = new_signal(0);
  OK(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, on_queue_error, &status, 0, 0, &queue));
  return status;
}

static hsa_status_t on_event(const hsa_amd_event_t *event, void *copy) {
  *(hsa_amd_event_t *)copy = *event;
  return HSA_STATUS_SUCCESS;
}

static void handled_faults(void) {
  static hsa_amd_event_t event;
  int *data = allocate(device_pool, 40);
  OK(hsa_amd_register_system_event_handler(on_event, &event));
  hsa_signal_t status = watch_new_queue(), done = launch("store.kd", 1, data, 10);
  await(status, HSA_STATUS_ERROR_MEMORY_FAULT);
  CHECK(event.memory_fault.virtual_address == (uint64_t)(data + 10) && event.memory_fault.agent.handle == gpu.handle);
  CHECK(hsa_signal_load_relaxed(done) == 1);
  status = watch_new_queue();
  launch("trap.kd", 1, NULL, 0);
  await(status, HSA_STATUS_ERROR_EXCEPTION);
  status = watch_new_queue();
  submit(&(hsa_barrier_and_packet_t){0}, 77);
  await(status, HSA_STATUS_ERROR_INVALID_PACKET_FORMAT);
  watch_new_queue();
  run("store.kd", 1, data, 9);
}

static void echo(void) {
  char line[32];
  printf("host read %s", fgets(line, sizeof line, stdin));
  run("echo.kd", 1, NULL, 0);
}

/* Touches a few bytes of a large buffer, many times. */
static void sparse_changes(void) {
  enum { N = 4 << 20 };
  int *data = allocate(host_pool, 4 * N);
  for (int i = 0; i < 20; i++) {
    data[i * 100000] = i;
    run("add_one.kd", 1, data + i * 100000, 1);
    CHECK(data[i * 100000] == i + 1);
  }
}

static void unhandled_fault(void) { run("store.kd", 1, allocate(device_pool, 40), 10); }
static void device_exit(void) { run("leave.kd", 1, NULL, 9); }

static void narrow_release(void) {
  release_scope = HSA_FENCE_SCOPE_AGENT;
  run("store.kd", 1, supplied, 0);
}

static void wait_for_ever(void) {
  hold_until(new_signal(1));
  hsa_signal_t done = launch("store.kd", 1, supplied, 0);
  puts("waiting");
  fflush(stdout);
  await(done, 0);
}

static void no_doorbell(void) {
  uint64_t index;
  hsa_barrier_and_packet_t packet = {.completion_signal = new_signal(1)};
  publish(reserve(&packet, &index), HSA_PACKET_TYPE_BARRIER_AND);
  await(packet.completion_signal, 0);
}

#define CASE(name) {#name, name}
static const struct {
  const char *name;
  void (*run)(void);
} cases[] = {CASE(life_cycle), CASE(forked_child), CASE(bad_arguments), CASE(unimplemented), CASE(signal_operations),
             CASE(handlers), CASE(producers), CASE(late_header), CASE(neighbouring_writes), CASE(running_kernel),
             CASE(copies), CASE(pointer_info), CASE(symbols), CASE(timestamps), CASE(queue_reuse),
             CASE(handled_faults), CASE(echo), CASE(sparse_changes), CASE(unhandled_fault), CASE(device_exit),
             CASE(narrow_release), CASE(wait_for_ever), CASE(no_doorbell)};

int main(int count, char **arguments) {
  object_path = arguments[1];
  for (int i = 2; i < count; i++)
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
      if (!strcmp(arguments[i], cases[k].name)) {
        set_up();
        cases[k].run();
        OK(hsa_shut_down());
        printf("%s passed\n", cases[k].name);
      }
}
