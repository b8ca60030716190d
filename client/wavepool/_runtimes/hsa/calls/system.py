"""What a program can ask about the system and its extensions."""

import time

from wavepool._runtimes.hsa.calls.registry import Attributes, Caller, call
from wavepool._runtimes.hsa.status import Refusal, Status, require
from wavepool._runtimes.hsa.topology import Node

_IMAGES, _PROFILER, _LOADER = 1, 0x200, 0x201
_EXTENSION_NAMES = {
    0: "FINALIZER",
    _IMAGES: "IMAGES",
    2: "PERFORMANCE_COUNTERS",
    3: "PROFILING_EVENTS",
    _PROFILER: "AMD_PROFILER",
    _LOADER: "AMD_LOADER",
    0x202: "AMD_AQLPROFILE",
    0x203: "AMD_PC_SAMPLING",
}
# As on an MI300, the images extension is there, with limits of zero. Without it HIP's pitched allocations are empty.
_SUPPORTED = (_IMAGES, _PROFILER, _LOADER)
EXTENSION_BITS = sum(1 << extension for extension in _SUPPORTED).to_bytes(128, "little")

_TABLES = {
    _IMAGES: (
        "hsa_ext_image_get_capability",
        "hsa_ext_image_data_get_info",
        "hsa_ext_image_create",
        "hsa_ext_image_destroy",
        "hsa_ext_image_copy",
        "hsa_ext_image_import",
        "hsa_ext_image_export",
        "hsa_ext_image_clear",
        "hsa_ext_sampler_create",
        "hsa_ext_sampler_destroy",
        "hsa_ext_image_get_capability_with_layout",
        "hsa_ext_image_data_get_info_with_layout",
        "hsa_ext_image_create_with_layout",
        "hsa_ext_sampler_create_v2",
    ),
    _LOADER: (
        "hsa_ven_amd_loader_query_host_address",
        "hsa_ven_amd_loader_query_segment_descriptors",
        "hsa_ven_amd_loader_query_executable",
        "hsa_ven_amd_loader_executable_iterate_loaded_code_objects",
        "hsa_ven_amd_loader_loaded_code_object_get_info",
        "hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size",
        "hsa_ven_amd_loader_iterate_executables",
    ),
}
# By extension, major and minor version. Each version's table adds to the one before.
_TABLE_LENGTHS = {(_IMAGES, 1, 0): 10, (_LOADER, 1, 0): 3, (_LOADER, 1, 1): 5, (_LOADER, 1, 2): 6, (_LOADER, 1, 3): 7}


@call
def hsa_system_get_info(c: Caller, attribute: int, value: int) -> None:
    attributes: Attributes = {
        0: ("H", 1),  # version
        1: ("H", 1),
        2: ("Q", time.monotonic_ns()),
        3: ("Q", 10**9),  # timestamp frequency
        4: ("Q", (1 << 64) - 1),  # longest wait
        5: ("I", 0),  # little-endian
        6: ("I", 1),  # large machine model
        7: ("128s", EXTENSION_BITS),
        0x200: ("Q", c.runtime.helper.constant("wavepool")),  # build version
        0x201: ("?", True),  # shared virtual memory
        0x202: ("?", False),  # kernels reach it by default
        0x203: ("?", False),  # mwaitx
        0x204: ("?", False),  # dma-buf
        0x205: ("?", True),  # the virtual memory calls
        0x206: ("?", False),  # xnack
        0x207: ("H", 1),  # version of AMD's extensions
        0x208: ("H", 11),
    }
    c.answer(attributes, attribute, value)


@call
def hsa_extension_get_name(c: Caller, extension: int, name: int) -> None:
    c.process.pack("Q", name, c.runtime.helper.constant(f"HSA_EXTENSION_{_EXTENSION_NAMES.get(extension, 'INVALID')}"))
    require(extension in _EXTENSION_NAMES)


@call
def hsa_system_extension_supported(c: Caller, extension: int, major: int, minor: int, result: int) -> None:
    """ROCR owns to version 1.0 of each, though it hands out the loader's later tables."""
    require(extension in _EXTENSION_NAMES)
    c.process.pack("?", result, extension in _SUPPORTED and major <= 1 and minor == 0)


@call
def hsa_system_major_extension_supported(c: Caller, extension: int, major: int, minor: int, result: int) -> None:
    c.process.pack("H", minor, 0)
    c.process.pack("?", result, extension in _TABLES and major == 1)


@call
def hsa_agent_extension_supported(c: Caller, extension: int, agent: int, major: int, minor: int, result: int) -> None:
    hsa_system_extension_supported(c, extension, major, minor, result)
    if c.get(Node, agent).gpu is None:
        c.process.pack("?", result, False)


@call
def hsa_agent_major_extension_supported(
    c: Caller, extension: int, agent: int, major: int, minor: int, result: int
) -> None:
    hsa_agent_extension_supported(c, extension, agent, major, 0, result)
    c.process.pack("H", minor, 0)


@call
def hsa_system_get_extension_table(c: Caller, extension: int, major: int, minor: int, table: int) -> None:
    length = 8 * _TABLE_LENGTHS.get((extension, major, minor), 0)
    hsa_system_get_major_extension_table(c, extension, major, length, table)


@call
def hsa_system_get_major_extension_table(c: Caller, extension: int, major: int, length: int, table: int) -> None:
    require(table and length)
    require(extension in _TABLES and major == 1, Status.ERROR)
    names = map(c.runtime.helper.constant, _TABLES[extension][: length // 8])
    functions = [c.thread.run(c.process.helpers.find_export, name) for name in names]
    c.process.pack(f"{len(functions)}Q", table, *functions)


@call
def hsa_amd_register_system_event_handler(c: Caller, callback: int, data: int) -> None:
    require(callback)
    c.runtime.event_handlers.append((callback, data))


@call
def hsa_amd_enable_logging(c: Caller, flags: int, file: int) -> None:
    raise Refusal(Status.NOT_SUPPORTED, "there is no log of packets; `wavepool exec --trace` records them")
