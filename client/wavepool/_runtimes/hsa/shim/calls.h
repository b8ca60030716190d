/* The calls that the launcher answers. To add one, declare it here and write a Python function of the same name.
 *
 * CALL(name, parameter types...) returns a status, and CALL_RETURNING another type.
 * IMAGE_CALL(name) needs an image or a sampler, and is refused whatever its arguments.
 * MISSING(name) is exported so that programs link; calling it says its name and returns an error. */

#define VISITOR(...) hsa_status_t (*)(__VA_ARGS__, void *)

/* System and agents */
CALL(hsa_system_get_info, uint32_t, void *)
CALL(hsa_extension_get_name, uint16_t, const char **)
CALL(hsa_system_extension_supported, uint16_t, uint16_t, uint16_t, bool *)
CALL(hsa_system_major_extension_supported, uint16_t, uint16_t, uint16_t *, bool *)
CALL(hsa_system_get_extension_table, uint16_t, uint16_t, uint16_t, void *)
CALL(hsa_system_get_major_extension_table, uint16_t, uint16_t, size_t, void *)
CALL(hsa_iterate_agents, VISITOR(hsa_agent_t), void *)
CALL(hsa_agent_get_info, hsa_agent_t, uint32_t, void *)
CALL(hsa_agent_get_exception_policies, hsa_agent_t, uint32_t, uint16_t *)
CALL(hsa_agent_extension_supported, uint16_t, hsa_agent_t, uint16_t, uint16_t, bool *)
CALL(hsa_agent_major_extension_supported, uint16_t, hsa_agent_t, uint16_t, uint16_t *, bool *)
CALL(hsa_agent_iterate_caches, hsa_agent_t, VISITOR(hsa_cache_t), void *)
CALL(hsa_cache_get_info, hsa_cache_t, uint32_t, void *)
CALL(hsa_amd_coherency_get_type, hsa_agent_t, uint32_t *)
CALL(hsa_amd_coherency_set_type, hsa_agent_t, uint32_t)
CALL(hsa_amd_agent_preload, hsa_agent_t, uint64_t)
CALL(hsa_amd_agent_set_async_scratch_limit, hsa_agent_t, size_t)
CALL(hsa_amd_enable_logging, uint8_t *, void *)
CALL(hsa_amd_register_system_event_handler, VISITOR(const hsa_amd_event_t *), void *)

/* Instruction sets */
CALL(hsa_agent_iterate_isas, hsa_agent_t, VISITOR(hsa_isa_t), void *)
CALL(hsa_isa_from_name, const char *, hsa_isa_t *)
CALL(hsa_isa_get_info, hsa_isa_t, uint32_t, uint32_t, void *)
CALL(hsa_isa_get_info_alt, hsa_isa_t, uint32_t, void *)
CALL(hsa_isa_get_exception_policies, hsa_isa_t, uint32_t, uint16_t *)
CALL(hsa_isa_get_round_method, hsa_isa_t, uint32_t, uint32_t, uint32_t *)
CALL(hsa_isa_compatible, hsa_isa_t, hsa_isa_t, bool *)
CALL(hsa_isa_iterate_wavefronts, hsa_isa_t, VISITOR(hsa_wavefront_t), void *)
CALL(hsa_wavefront_get_info, hsa_wavefront_t, uint32_t, void *)

/* Regions and pools */
CALL(hsa_agent_iterate_regions, hsa_agent_t, VISITOR(hsa_region_t), void *)
CALL(hsa_region_get_info, hsa_region_t, uint32_t, void *)
CALL(hsa_amd_agent_iterate_memory_pools, hsa_agent_t, VISITOR(hsa_amd_memory_pool_t), void *)
CALL(hsa_amd_memory_pool_get_info, hsa_amd_memory_pool_t, uint32_t, void *)
CALL(hsa_amd_agent_memory_pool_get_info, hsa_agent_t, hsa_amd_memory_pool_t, uint32_t, void *)
CALL(hsa_amd_memory_pool_can_migrate, hsa_amd_memory_pool_t, hsa_amd_memory_pool_t, bool *)
CALL(hsa_amd_memory_migrate, const void *, hsa_amd_memory_pool_t, uint32_t)

/* Memory */
CALL(hsa_memory_allocate, hsa_region_t, size_t, void **)
CALL(hsa_memory_free, void *)
CALL(hsa_memory_assign_agent, void *, hsa_agent_t, uint32_t)
CALL(hsa_memory_register, void *, size_t)
CALL(hsa_memory_deregister, void *, size_t)
CALL(hsa_amd_memory_pool_allocate, hsa_amd_memory_pool_t, size_t, uint32_t, void **)
CALL(hsa_amd_memory_pool_free, void *)
CALL(hsa_amd_agents_allow_access, uint32_t, const hsa_agent_t *, const uint32_t *, const void *)
CALL(hsa_amd_memory_lock, void *, size_t, hsa_agent_t *, int, void **)
CALL(hsa_amd_memory_lock_to_pool, void *, size_t, hsa_agent_t *, int, hsa_amd_memory_pool_t, uint32_t, void **)
CALL(hsa_amd_memory_unlock, void *)
CALL(hsa_amd_pointer_info, const void *, hsa_amd_pointer_info_t *, void *(*)(size_t), uint32_t *, hsa_agent_t **)
CALL(hsa_amd_pointer_info_set_userdata, const void *, void *)
CALL(hsa_amd_register_deallocation_callback, void *, void (*)(void *, void *), void *)
CALL(hsa_amd_deregister_deallocation_callback, void *, void (*)(void *, void *))

/* Shared virtual memory, virtual memory management, and memory that is shared between processes */
CALL(hsa_amd_svm_attributes_set, void *, size_t, hsa_amd_svm_attribute_pair_t *, size_t)
CALL(hsa_amd_svm_attributes_get, void *, size_t, hsa_amd_svm_attribute_pair_t *, size_t)
CALL(hsa_amd_svm_prefetch_async, void *, size_t, hsa_agent_t, uint32_t, const hsa_signal_t *, hsa_signal_t)
CALL(hsa_amd_vmem_address_reserve, void **, size_t, uint64_t, uint64_t)
CALL(hsa_amd_vmem_address_reserve_align, void **, size_t, uint64_t, uint64_t, uint64_t)
CALL(hsa_amd_vmem_address_free, void *, size_t)
CALL(hsa_amd_vmem_handle_create, hsa_amd_memory_pool_t, size_t, uint32_t, uint64_t, uint64_t *)
CALL(hsa_amd_vmem_handle_release, uint64_t)
CALL(hsa_amd_vmem_map, void *, size_t, size_t, uint64_t, uint64_t)
CALL(hsa_amd_vmem_unmap, void *, size_t)
CALL(hsa_amd_vmem_set_access, void *, size_t, const void *, size_t)
CALL(hsa_amd_vmem_get_access, void *, uint32_t *, hsa_agent_t)
CALL(hsa_amd_vmem_retain_alloc_handle, uint64_t *, void *)
CALL(hsa_amd_vmem_get_alloc_properties_from_handle, uint64_t, hsa_amd_memory_pool_t *, uint32_t *)
CALL(hsa_amd_vmem_export_shareable_handle, int *, uint64_t, uint64_t)
CALL(hsa_amd_vmem_import_shareable_handle, int, uint64_t *)
CALL(hsa_amd_ipc_memory_create, void *, size_t, hsa_amd_ipc_memory_t *)
CALL(hsa_amd_ipc_memory_attach, const hsa_amd_ipc_memory_t *, size_t, uint32_t, const hsa_agent_t *, void **)
CALL(hsa_amd_ipc_memory_detach, void *)

/* Copies */
CALL(hsa_memory_copy, void *, const void *, size_t)
CALL(hsa_amd_memory_fill, void *, uint32_t, size_t)
CALL(hsa_amd_memory_async_copy, void *, hsa_agent_t, const void *, hsa_agent_t, size_t, uint32_t, const hsa_signal_t *,
     hsa_signal_t)
CALL(hsa_amd_memory_async_copy_on_engine, void *, hsa_agent_t, const void *, hsa_agent_t, size_t, uint32_t,
     const hsa_signal_t *, hsa_signal_t, uint32_t, bool)
CALL(hsa_amd_memory_async_copy_rect, const hsa_pitched_ptr_t *, const hsa_dim3_t *, const hsa_pitched_ptr_t *,
     const hsa_dim3_t *, const hsa_dim3_t *, hsa_agent_t, uint32_t, uint32_t, const hsa_signal_t *, hsa_signal_t)
CALL(hsa_amd_memory_copy_engine_status, hsa_agent_t, hsa_agent_t, uint32_t *)
CALL(hsa_amd_memory_get_preferred_copy_engine, hsa_agent_t, hsa_agent_t, uint32_t *)

/* Signals. Loads, waits and arithmetic are in shim.c. */
CALL(hsa_signal_create, hsa_signal_value_t, uint32_t, const hsa_agent_t *, hsa_signal_t *)
CALL(hsa_signal_destroy, hsa_signal_t)
CALL(hsa_signal_group_create, uint32_t, const hsa_signal_t *, uint32_t, const hsa_agent_t *, hsa_signal_group_t *)
CALL(hsa_signal_group_destroy, hsa_signal_group_t)
CALL(hsa_signal_group_wait_any_relaxed, hsa_signal_group_t, const hsa_signal_condition_t *,
     const hsa_signal_value_t *, uint32_t, hsa_signal_t *, hsa_signal_value_t *)
CALL(hsa_signal_group_wait_any_scacquire, hsa_signal_group_t, const hsa_signal_condition_t *,
     const hsa_signal_value_t *, uint32_t, hsa_signal_t *, hsa_signal_value_t *)
CALL(hsa_amd_signal_create, hsa_signal_value_t, uint32_t, const hsa_agent_t *, uint64_t, hsa_signal_t *)
CALL(hsa_amd_signal_value_pointer, hsa_signal_t, volatile hsa_signal_value_t **)
CALL(hsa_amd_signal_async_handler, hsa_signal_t, uint32_t, hsa_signal_value_t, bool (*)(hsa_signal_value_t, void *),
     void *)
CALL(hsa_amd_async_function, void (*)(void *), void *)
CALL_RETURNING(uint32_t, hsa_amd_signal_wait_any, uint32_t, hsa_signal_t *, uint32_t *, hsa_signal_value_t *, uint64_t,
               uint32_t, hsa_signal_value_t *)
CALL_RETURNING(uint32_t, hsa_amd_signal_wait_all, uint32_t, hsa_signal_t *, uint32_t *, hsa_signal_value_t *, uint64_t,
               uint32_t, hsa_signal_value_t *)

/* Queues. The indices are in shim.c. */
CALL(hsa_queue_create, hsa_agent_t, uint32_t, uint32_t, void (*)(hsa_status_t, hsa_queue_t *, void *), void *, uint32_t,
     uint32_t, hsa_queue_t **)
CALL(hsa_soft_queue_create, hsa_region_t, uint32_t, uint32_t, uint32_t, hsa_signal_t, hsa_queue_t **)
CALL(hsa_queue_destroy, hsa_queue_t *)
CALL(hsa_queue_inactivate, hsa_queue_t *)
CALL(hsa_amd_queue_set_priority, hsa_queue_t *, uint32_t)
CALL(hsa_amd_queue_cu_set_mask, const hsa_queue_t *, uint32_t, const uint32_t *)
CALL(hsa_amd_queue_cu_get_mask, const hsa_queue_t *, uint32_t, uint32_t *)
CALL(hsa_amd_queue_get_info, hsa_queue_t *, uint32_t, void *)

/* Timestamps */
CALL(hsa_amd_profiling_set_profiler_enabled, hsa_queue_t *, int)
CALL(hsa_amd_profiling_async_copy_enable, bool)
CALL(hsa_amd_profiling_get_dispatch_time, hsa_agent_t, hsa_signal_t, hsa_amd_profiling_dispatch_time_t *)
CALL(hsa_amd_profiling_get_async_copy_time, hsa_signal_t, hsa_amd_profiling_async_copy_time_t *)
CALL(hsa_amd_profiling_convert_tick_to_system_domain, hsa_agent_t, uint64_t, uint64_t *)

/* Code objects and executables */
CALL(hsa_code_object_reader_create_from_file, int, hsa_code_object_reader_t *)
CALL(hsa_code_object_reader_create_from_memory, const void *, size_t, hsa_code_object_reader_t *)
CALL(hsa_code_object_reader_destroy, hsa_code_object_reader_t)
CALL(hsa_code_object_deserialize, void *, size_t, const char *, hsa_code_object_t *)
CALL(hsa_code_object_serialize, hsa_code_object_t, hsa_status_t (*)(size_t, hsa_callback_data_t, void **),
     hsa_callback_data_t, const char *, void **, size_t *)
CALL(hsa_code_object_destroy, hsa_code_object_t)
CALL(hsa_executable_create, uint32_t, uint32_t, const char *, hsa_executable_t *)
CALL(hsa_executable_create_alt, uint32_t, uint32_t, const char *, hsa_executable_t *)
CALL(hsa_executable_destroy, hsa_executable_t)
CALL(hsa_executable_load_code_object, hsa_executable_t, hsa_agent_t, hsa_code_object_t, const char *)
CALL(hsa_executable_load_agent_code_object, hsa_executable_t, hsa_agent_t, hsa_code_object_reader_t, const char *,
     hsa_loaded_code_object_t *)
CALL(hsa_executable_freeze, hsa_executable_t, const char *)
CALL(hsa_executable_get_info, hsa_executable_t, uint32_t, void *)
CALL(hsa_executable_validate, hsa_executable_t, uint32_t *)
CALL(hsa_executable_validate_alt, hsa_executable_t, const char *, uint32_t *)
CALL(hsa_executable_global_variable_define, hsa_executable_t, const char *, void *)
CALL(hsa_executable_agent_global_variable_define, hsa_executable_t, hsa_agent_t, const char *, void *)
CALL(hsa_executable_readonly_variable_define, hsa_executable_t, hsa_agent_t, const char *, void *)
CALL(hsa_executable_get_symbol, hsa_executable_t, const char *, const char *, hsa_agent_t, int32_t,
     hsa_executable_symbol_t *)
CALL(hsa_executable_get_symbol_by_name, hsa_executable_t, const char *, const hsa_agent_t *, hsa_executable_symbol_t *)
CALL(hsa_executable_symbol_get_info, hsa_executable_symbol_t, uint32_t, void *)
CALL(hsa_executable_iterate_symbols, hsa_executable_t, VISITOR(hsa_executable_t, hsa_executable_symbol_t), void *)
CALL(hsa_executable_iterate_agent_symbols, hsa_executable_t, hsa_agent_t,
     VISITOR(hsa_executable_t, hsa_agent_t, hsa_executable_symbol_t), void *)
CALL(hsa_executable_iterate_program_symbols, hsa_executable_t, VISITOR(hsa_executable_t, hsa_executable_symbol_t),
     void *)

/* AMD's loader extension */
CALL(hsa_ven_amd_loader_query_host_address, const void *, const void **)
CALL(hsa_ven_amd_loader_query_segment_descriptors, hsa_ven_amd_loader_segment_descriptor_t *, size_t *)
CALL(hsa_ven_amd_loader_query_executable, const void *, hsa_executable_t *)
CALL(hsa_ven_amd_loader_executable_iterate_loaded_code_objects, hsa_executable_t,
     VISITOR(hsa_executable_t, hsa_loaded_code_object_t), void *)
CALL(hsa_ven_amd_loader_loaded_code_object_get_info, hsa_loaded_code_object_t, uint32_t, void *)
CALL(hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size, int, size_t, size_t,
     hsa_code_object_reader_t *)
CALL(hsa_ven_amd_loader_iterate_executables, VISITOR(hsa_executable_t), void *)

/* Images */
CALL(hsa_amd_image_get_info_max_dim, hsa_agent_t, uint32_t, void *)
CALL(hsa_ext_image_get_capability, hsa_agent_t, uint32_t, const hsa_ext_image_format_t *, uint32_t *)
CALL(hsa_ext_image_get_capability_with_layout, hsa_agent_t, uint32_t, const hsa_ext_image_format_t *, uint32_t,
     uint32_t *)
IMAGE_CALL(hsa_amd_image_create)
IMAGE_CALL(hsa_ext_image_clear)
IMAGE_CALL(hsa_ext_image_copy)
IMAGE_CALL(hsa_ext_image_create)
IMAGE_CALL(hsa_ext_image_create_v2)
IMAGE_CALL(hsa_ext_image_create_with_layout)
IMAGE_CALL(hsa_ext_image_data_get_info)
IMAGE_CALL(hsa_ext_image_data_get_info_v2)
IMAGE_CALL(hsa_ext_image_data_get_info_with_layout)
IMAGE_CALL(hsa_ext_image_destroy)
IMAGE_CALL(hsa_ext_image_destroy_v2)
IMAGE_CALL(hsa_ext_image_export)
IMAGE_CALL(hsa_ext_image_import)
IMAGE_CALL(hsa_ext_image_mipmap_array_get_level)
IMAGE_CALL(hsa_ext_sampler_create)
IMAGE_CALL(hsa_ext_sampler_create_v2)
IMAGE_CALL(hsa_ext_sampler_destroy)

MISSING(hsa_amd_ais_file_read)
MISSING(hsa_amd_ais_file_write)
MISSING(hsa_amd_counted_queue_acquire)
MISSING(hsa_amd_counted_queue_release)
MISSING(hsa_amd_interop_map_buffer)
MISSING(hsa_amd_interop_unmap_buffer)
MISSING(hsa_amd_ipc_signal_attach)
MISSING(hsa_amd_ipc_signal_create)
MISSING(hsa_amd_memory_async_batch_copy)
MISSING(hsa_amd_portable_close_dmabuf)
MISSING(hsa_amd_portable_export_dmabuf)
MISSING(hsa_amd_portable_export_dmabuf_v2)
MISSING(hsa_amd_queue_intercept_create)
MISSING(hsa_amd_queue_intercept_register)
MISSING(hsa_amd_sdma_queue_create)
MISSING(hsa_amd_sdma_queue_destroy)
MISSING(hsa_amd_sdma_queue_get_info)
MISSING(hsa_amd_sdma_queue_ring_doorbell)
MISSING(hsa_amd_signal_get_event_id)
MISSING(hsa_amd_spm_acquire)
MISSING(hsa_amd_spm_release)
MISSING(hsa_amd_spm_set_dest_buffer)
MISSING(hsa_amd_svm_discard_batch_async)
MISSING(hsa_code_object_get_info)
MISSING(hsa_code_object_get_symbol)
MISSING(hsa_code_object_get_symbol_from_name)
MISSING(hsa_code_object_iterate_symbols)
MISSING(hsa_code_symbol_get_info)
MISSING(hsa_executable_load_program_code_object)
MISSING(hsa_ext_program_add_module)
MISSING(hsa_ext_program_create)
MISSING(hsa_ext_program_destroy)
MISSING(hsa_ext_program_finalize)
MISSING(hsa_ext_program_get_info)
MISSING(hsa_ext_program_iterate_modules)
MISSING(hsa_ven_amd_pcs_create)
MISSING(hsa_ven_amd_pcs_create_from_id)
MISSING(hsa_ven_amd_pcs_destroy)
MISSING(hsa_ven_amd_pcs_flush)
MISSING(hsa_ven_amd_pcs_iterate_configuration)
MISSING(hsa_ven_amd_pcs_start)
MISSING(hsa_ven_amd_pcs_stop)
