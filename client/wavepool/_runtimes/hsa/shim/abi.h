/* The types of libhsa-runtime64's interface, as far as a calling convention sees them.
 * Enumerations are plain numbers here; the launcher gives them meaning. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HANDLE(name) \
  typedef struct {   \
    uint64_t handle; \
  } name

HANDLE(hsa_agent_t);
HANDLE(hsa_amd_memory_pool_t);
HANDLE(hsa_cache_t);
HANDLE(hsa_callback_data_t);
HANDLE(hsa_code_object_reader_t);
HANDLE(hsa_code_object_t);
HANDLE(hsa_executable_symbol_t);
HANDLE(hsa_executable_t);
HANDLE(hsa_isa_t);
HANDLE(hsa_loaded_code_object_t);
HANDLE(hsa_region_t);
HANDLE(hsa_signal_group_t);
HANDLE(hsa_signal_t);
HANDLE(hsa_wavefront_t);

typedef uint32_t hsa_status_t;
enum {
  STATUS_SUCCESS = 0,
  STATUS_INVALID_ARGUMENT = 0x1001,
  STATUS_OUT_OF_RESOURCES = 0x1008,
  STATUS_NOT_INITIALIZED = 0x100B,
};

typedef uint32_t hsa_signal_condition_t;
typedef int64_t hsa_signal_value_t;

/* Passed by address only. */
typedef struct hsa_amd_event_s hsa_amd_event_t;
typedef struct hsa_amd_pointer_info_s hsa_amd_pointer_info_t;
typedef struct hsa_amd_profiling_async_copy_time_s hsa_amd_profiling_async_copy_time_t;
typedef struct hsa_amd_profiling_dispatch_time_s hsa_amd_profiling_dispatch_time_t;
typedef struct hsa_amd_ipc_memory_s hsa_amd_ipc_memory_t;
typedef struct hsa_amd_svm_attribute_pair_s hsa_amd_svm_attribute_pair_t;
typedef struct hsa_dim3_s hsa_dim3_t;
typedef struct hsa_ext_image_format_s hsa_ext_image_format_t;
typedef struct hsa_pitched_ptr_s hsa_pitched_ptr_t;
typedef struct hsa_queue_s hsa_queue_t;
typedef struct hsa_ven_amd_loader_segment_descriptor_s hsa_ven_amd_loader_segment_descriptor_t;
