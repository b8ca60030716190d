/* Usage: rocr CODE_OBJECT [CODE_OBJECT...]. The statuses and attributes here are those in ROCR's source.
 * The further objects are each loaded into an executable that has the first, and the status is printed. */
#include <hsa/hsa_ext_image.h>

#include "harness.h"

/* Newer than Debian's headers. */
uint32_t hsa_amd_signal_wait_all(uint32_t, hsa_signal_t *, hsa_signal_condition_t *, hsa_signal_value_t *, uint64_t,
                                 hsa_wait_state_t, hsa_signal_value_t *) __attribute__((weak));
hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t, hsa_agent_t, uint32_t *) __attribute__((weak));
hsa_status_t hsa_amd_memory_get_preferred_copy_engine(hsa_agent_t, hsa_agent_t, uint32_t *) __attribute__((weak));
hsa_status_t hsa_amd_agent_set_async_scratch_limit(hsa_agent_t, size_t) __attribute__((weak));
enum { SCRATCH_LIMIT_MAX = 0xA116, SCRATCH_LIMIT_CURRENT, POOL_LOCATION = 17 };

static void before_init(void) {
  const char *text;
  hsa_signal_t signal;
  OK(hsa_status_string(HSA_STATUS_ERROR_OUT_OF_RESOURCES, &text));
  CHECK(strstr(text, "HSA_STATUS_ERROR_OUT_OF_RESOURCES") == text);
  OK(hsa_status_string((hsa_status_t)HSA_STATUS_ERROR_MEMORY_FAULT, &text));
  FAILS(hsa_status_string(0x7777, &text), INVALID_ARGUMENT);
  FAILS(hsa_status_string(HSA_STATUS_SUCCESS, NULL), INVALID_ARGUMENT);
  FAILS(hsa_signal_create(0, 0, NULL, &signal), NOT_INITIALIZED);
  FAILS(hsa_amd_interop_unmap_buffer(NULL), NOT_INITIALIZED);
  FAILS(hsa_shut_down(), NOT_INITIALIZED);
}

static void extensions(void) {
  bool yes;
  uint16_t minor;
  const char *name;
  hsa_ven_amd_loader_1_03_pfn_t loader;
  FAILS(hsa_extension_get_name(77, &name), INVALID_ARGUMENT);
  CHECK(!strcmp(name, "HSA_EXTENSION_INVALID"));
  FAILS(hsa_system_extension_supported(77, 1, 0, &yes), INVALID_ARGUMENT);
  OK(hsa_system_major_extension_supported(77, 1, &minor, &yes));
  CHECK(!yes);
  OK(hsa_system_major_extension_supported(HSA_EXTENSION_AMD_LOADER, 1, &minor, &yes));
  CHECK(yes && minor == 0);
  OK(hsa_agent_extension_supported(HSA_EXTENSION_AMD_LOADER, cpu, 1, 0, &yes));
  CHECK(!yes);
  FAILS(hsa_system_get_extension_table(HSA_EXTENSION_AMD_LOADER, 1, 9, &loader), INVALID_ARGUMENT);
  CHECK(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 2, 8, &loader) == HSA_STATUS_ERROR);

  size_t count = 0;
  hsa_ven_amd_loader_segment_descriptor_t segments[2];
  uint64_t object;
  OK(hsa_system_get_extension_table(HSA_EXTENSION_AMD_LOADER, 1, 3, &loader));
  OK(loader.hsa_ven_amd_loader_query_segment_descriptors(NULL, &count));
  OK(loader.hsa_ven_amd_loader_query_segment_descriptors(segments, &count));
  OK(hsa_executable_symbol_get_info(symbol("store.kd"), HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &object));
  CHECK(count == 1 && object - (uint64_t)segments->segment_base < segments->segment_size);
  CHECK(segments->executable.handle == executable.handle);
  FAILS(loader.hsa_ven_amd_loader_query_segment_descriptors(segments, &(size_t){2}), INCOMPATIBLE_ARGUMENTS);
}

static void no_images(void) {
  uint32_t limits[3] = {1, 1, 1}, capability = 1;
  hsa_ext_images_1_pfn_t images;
  hsa_ext_image_descriptor_t image = {HSA_EXT_IMAGE_GEOMETRY_2D, 4, 4};
  hsa_ext_image_data_info_t info;
  OK(hsa_agent_get_info(gpu, (int)HSA_EXT_AGENT_INFO_IMAGE_3D_MAX_ELEMENTS, limits));
  OK(hsa_system_get_major_extension_table(HSA_EXTENSION_IMAGES, 1, sizeof images, &images));
  OK(images.hsa_ext_image_get_capability(gpu, image.geometry, &image.format, &capability));
  CHECK(!(limits[0] | limits[1] | limits[2]) && capability == HSA_EXT_IMAGE_CAPABILITY_NOT_SUPPORTED);
  CHECK((int)images.hsa_ext_image_data_get_info(gpu, &image, HSA_ACCESS_PERMISSION_RW, &info) ==
        HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED);
}

static void agents(void) {
  uint64_t most, current;
  hsa_amd_coherency_type_t coherency;
  FAILS(hsa_agent_get_info(cpu, (int)HSA_AMD_AGENT_INFO_MEMORY_WIDTH, &most), INVALID_ARGUMENT);
  FAILS(hsa_amd_coherency_get_type(cpu, &coherency), INVALID_AGENT);
  OK(hsa_amd_coherency_get_type(gpu, &coherency));
  CHECK(coherency == HSA_AMD_COHERENCY_TYPE_NONCOHERENT);
  OK(hsa_agent_get_info(gpu, (int)SCRATCH_LIMIT_MAX, &most));
  FAILS(hsa_amd_agent_set_async_scratch_limit(gpu, most + 1), INVALID_ARGUMENT);
  OK(hsa_amd_agent_set_async_scratch_limit(gpu, most / 2));
  OK(hsa_agent_get_info(gpu, (int)SCRATCH_LIMIT_CURRENT, &current));
  CHECK(most && current == most / 2);
}

static hsa_status_t append_isa(hsa_isa_t isa, void *end) {
  *(*(hsa_isa_t **)end)++ = isa;
  return HSA_STATUS_SUCCESS;
}

static hsa_isa_t isa_named(const char *target) {
  char name[80], reported[80];
  hsa_isa_t isa;
  sprintf(name, "amdgcn-amd-amdhsa--%s", target);
  OK(hsa_isa_from_name(name, &isa));
  OK(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, reported));
  CHECK(!strcmp(name, reported));
  return isa;
}

static bool runs(hsa_isa_t agent, const char *code) {
  bool compatible;
  OK(hsa_isa_compatible(isa_named(code), agent, &compatible));
  return compatible;
}

static void isas(void) {
  hsa_isa_t listed[4], *end = listed, none;
  OK(hsa_agent_iterate_isas(cpu, append_isa, &end));
  OK(hsa_agent_iterate_isas(gpu, append_isa, &end));
  CHECK(end == listed + 2 && listed[0].handle == isa_named("gfx942:sramecc+:xnack-").handle);
  CHECK(listed[1].handle == isa_named("gfx9-4-generic:sramecc+:xnack-").handle);
  CHECK(runs(*listed, "gfx942") && runs(*listed, "gfx942:xnack-") && runs(*listed, "gfx942:sramecc+"));
  CHECK(!runs(*listed, "gfx942:xnack+") && !runs(*listed, "gfx942:sramecc-") && !runs(*listed, "gfx1100"));
  FAILS(hsa_isa_from_name("amdgcn-amd-amdhsa--gfx1100:xnack-", &none), INVALID_ISA_NAME);
  FAILS(hsa_isa_from_name("amdgcn-amd-amdhsa--gfx942:xnack-:sramecc+", &none), INVALID_ISA_NAME);
  FAILS(hsa_isa_from_name("amdgcn-amd-amdhsa--", &none), INVALID_ISA_NAME);
  FAILS(hsa_isa_from_name("gfx942", &none), INVALID_ISA_NAME);
}

static hsa_status_t take_last_pool(hsa_amd_memory_pool_t pool, void *into) {
  *(hsa_amd_memory_pool_t *)into = pool;
  return HSA_STATUS_SUCCESS;
}

static int access_to(hsa_agent_t agent, hsa_amd_memory_pool_t pool) {
  int access;
  OK(hsa_amd_agent_memory_pool_get_info(agent, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access));
  return access;
}

static void pools(void) {
  hsa_amd_memory_pool_t lds;
  hsa_amd_memory_pool_link_info_t link;
  size_t size;
  bool yes = true;
  CHECK(access_to(gpu, device_pool) == HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT);
  CHECK(access_to(gpu, host_pool) == HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
  CHECK(access_to(cpu, device_pool) == HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
  OK(hsa_amd_agent_memory_pool_get_info(gpu, host_pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_LINK_INFO, &link));
  CHECK(link.atomic_support_32bit && link.atomic_support_64bit && link.link_type == HSA_AMD_LINK_INFO_TYPE_PCIE);
  OK(hsa_amd_agent_iterate_memory_pools(gpu, take_last_pool, &lds));
  OK(hsa_region_get_info((hsa_region_t){lds.handle}, HSA_REGION_INFO_ALLOC_MAX_SIZE, &size));
  CHECK(size == 0);
  FAILS(hsa_amd_memory_pool_get_info(lds, (int)POOL_LOCATION, &size), INVALID_ARGUMENT);
  FAILS(hsa_amd_memory_pool_can_migrate(host_pool, device_pool, &yes), OUT_OF_RESOURCES);
  CHECK(!yes);
}

static void note_address(void *address, void *into) { *(void **)into = address; }

static void memory(void) {
  char own[8], *device = allocate(device_pool, 64), *noted = NULL;
  uint32_t engines;
  hsa_signal_t done = new_signal(1);
  hsa_amd_profiling_async_copy_time_t time;
  hsa_pitched_ptr_t rows = {device, 8, 8};
  hsa_dim3_t zero = {0}, one = {4, 1, 1};
  FAILS(hsa_amd_memory_fill(device, 0, 17), INVALID_ALLOCATION);
  FAILS(hsa_amd_memory_fill(&engines, 0, 1), INVALID_ALLOCATION);
  OK(hsa_amd_memory_fill(&engines, 0, 0));
  FAILS(hsa_amd_agents_allow_access(1, &gpu, NULL, own), INVALID_ALLOCATION);
  FAILS(hsa_amd_memory_async_copy(device, gpu, own, cpu, 8, 0, &done, done), INVALID_ARGUMENT);
  FAILS(hsa_amd_memory_async_copy(device, gpu, own, cpu, 8, 0, NULL, (hsa_signal_t){0}), INVALID_ARGUMENT);
  FAILS(hsa_amd_memory_async_copy_rect(&rows, &zero, &rows, &zero, &one, cpu, hsaDeviceToDevice, 0, NULL, done),
        INVALID_AGENT);
  FAILS(hsa_amd_memory_async_copy_rect(&rows, &zero, &rows, &zero, &one, gpu, hsaHostToHost, 0, NULL, done),
        INVALID_ARGUMENT);
  OK(hsa_amd_memory_async_copy(device, gpu, own, cpu, 0, 0, NULL, done));
  CHECK(after_a_while(done) == 1 && hsa_amd_profiling_get_async_copy_time(done, &time) == HSA_STATUS_ERROR);
  FAILS(hsa_amd_memory_copy_engine_status(gpu, gpu, &engines), INVALID_AGENT);
  OK(hsa_amd_memory_get_preferred_copy_engine(gpu, cpu, &engines));
  CHECK(engines == 1);
  OK(hsa_amd_register_deallocation_callback(device + 5, note_address, &noted));
  FAILS(hsa_amd_deregister_deallocation_callback(device, note_address), INVALID_ARGUMENT);
  OK(hsa_amd_memory_pool_free(device));
  CHECK(noted == device + 5);
}

static bool never_again(hsa_signal_value_t value, void *unused) { return false; }

static void signals(void) {
  hsa_signal_t both[3] = {new_signal(1)};
  volatile hsa_signal_value_t *pointer;
  hsa_signal_t gpu_only;
  OK(hsa_amd_signal_create(1, 0, NULL, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &gpu_only));
  OK(hsa_signal_create(5, 1, &gpu, &both[1]));
  FAILS(hsa_amd_signal_async_handler(gpu_only, HSA_SIGNAL_CONDITION_EQ, 0, never_again, NULL), INVALID_SIGNAL);
  FAILS(hsa_amd_signal_async_handler(both[1], HSA_SIGNAL_CONDITION_EQ, 0, never_again, NULL), INVALID_SIGNAL);
  FAILS(hsa_amd_signal_value_pointer(both[0], &pointer), INVALID_ARGUMENT);
  OK(hsa_amd_signal_value_pointer(both[1], &pointer));
  FAILS(hsa_signal_create(0, 2, (hsa_agent_t[]){gpu, gpu}, &gpu_only), INVALID_ARGUMENT);
  FAILS(hsa_signal_destroy(both[2]), INVALID_ARGUMENT);

  hsa_signal_condition_t conditions[3] = {HSA_SIGNAL_CONDITION_EQ, HSA_SIGNAL_CONDITION_GTE};
  hsa_signal_value_t bounds[3] = {0, 2}, values[3] = {9, 9, 9};
  CHECK(hsa_amd_signal_wait_all(3, both, conditions, bounds, 1000, HSA_WAIT_STATE_BLOCKED, values) == UINT32_MAX);
  submit(&(hsa_barrier_and_packet_t){.completion_signal = both[0]}, HSA_PACKET_TYPE_BARRIER_AND);
  CHECK(hsa_amd_signal_wait_all(3, both, conditions, bounds, UINT64_MAX, HSA_WAIT_STATE_BLOCKED, values) == 0);
  CHECK(values[0] == 0 && values[1] == 5 && values[2] == 0);
}

static void queues(void) {
  hsa_queue_t *other;
  hsa_region_t region = {host_pool.handle};
  CHECK(hsa_queue_create(cpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &other) == HSA_STATUS_ERROR);
  FAILS(hsa_queue_create((hsa_agent_t){0}, 3, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 0, 0, &other), INVALID_ARGUMENT);
  FAILS(hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, 1 << 20, 0, &other), OUT_OF_RESOURCES);
  FAILS(hsa_soft_queue_create(region, 4, HSA_QUEUE_TYPE_MULTI, 0, new_signal(0), &other), INVALID_ARGUMENT);
  OK(hsa_soft_queue_create(region, 4, HSA_QUEUE_TYPE_MULTI, HSA_QUEUE_FEATURE_AGENT_DISPATCH, new_signal(0), &other));
  FAILS(hsa_amd_queue_set_priority(other, HSA_AMD_QUEUE_PRIORITY_HIGH), INVALID_QUEUE);
  FAILS(hsa_amd_queue_cu_set_mask(other, 0, NULL), INVALID_QUEUE);
  FAILS(hsa_amd_profiling_set_profiler_enabled(NULL, 1), INVALID_QUEUE);
}

static hsa_status_t load(hsa_executable_t into, hsa_agent_t agent, const char *path) {
  hsa_code_object_reader_t reader;
  OK(hsa_code_object_reader_create_from_file(open(path, O_RDONLY), &reader));
  return hsa_executable_load_agent_code_object(into, agent, reader, NULL, NULL);
}

static hsa_executable_t with_first_object(void) {
  hsa_executable_t made;
  OK(hsa_executable_create(HSA_PROFILE_BASE, HSA_EXECUTABLE_STATE_UNFROZEN, NULL, &made));
  OK(hsa_executable_global_variable_define(made, "supplied", supplied));
  OK(load(made, gpu, object_path));
  return made;
}

static hsa_status_t allocate_copy(size_t size, hsa_callback_data_t unused, void **address) {
  *address = malloc(size);
  return HSA_STATUS_SUCCESS;
}

static void executables(void) {
  hsa_executable_t made = with_first_object();
  hsa_executable_symbol_t found;
  uint32_t value;
  OK(hsa_executable_get_info(made, HSA_EXECUTABLE_INFO_DEFAULT_FLOAT_ROUNDING_MODE, &value));
  CHECK(value == HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT);
  FAILS(load(made, cpu, object_path), INCOMPATIBLE_ARGUMENTS);
  FAILS(hsa_executable_agent_global_variable_define(made, gpu, "counter", supplied), VARIABLE_ALREADY_DEFINED);
  FAILS(hsa_executable_get_symbol_by_name(made, "supplied", &gpu, &found), INVALID_SYMBOL_NAME);
  FAILS(hsa_executable_get_symbol_by_name(made, "counter", NULL, &found), INVALID_SYMBOL_NAME);
  FAILS(hsa_executable_get_symbol(made, "module", "counter", gpu, 0, &found), INVALID_SYMBOL_NAME);
  OK(hsa_executable_get_symbol(made, NULL, "supplied", gpu, 0, &found));
  OK(hsa_executable_readonly_variable_define(made, gpu, "fixed", supplied));
  OK(hsa_executable_get_symbol_by_name(made, "fixed", &gpu, &found));
  OK(hsa_executable_symbol_get_info(found, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SEGMENT, &value));
  CHECK(value == HSA_VARIABLE_SEGMENT_READONLY);

  hsa_code_object_t object;
  void *copy;
  size_t size;
  OK(hsa_code_object_deserialize("\177ELF", 4, NULL, &object));
  OK(hsa_code_object_serialize(object, allocate_copy, (hsa_callback_data_t){0}, NULL, &copy, &size));
  CHECK(size == 4 && !memcmp(copy, "\177ELF", 4));
}

int main(int count, char **arguments) {
  object_path = arguments[1];
  before_init();
  set_up();
  extensions(), no_images(), agents(), isas(), pools(), memory(), signals(), queues(), executables();
  for (int i = 2; i < count; i++) {
    const char *text;
    OK(hsa_status_string(load(with_first_object(), gpu, arguments[i]), &text));
    printf("%.*s\n", (int)strcspn(text, ":"), text);
  }
  OK(hsa_shut_down());
  before_init();
}
