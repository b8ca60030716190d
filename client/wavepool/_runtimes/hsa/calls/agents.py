"""What a program can ask about the system, its agents, their instruction sets and their pools."""

import os
import platform
import time
from typing import Any

from wavepool._runtimes.hsa.calls.registry import Attributes, Caller, call
from wavepool._runtimes.hsa.status import Status, require
from wavepool._runtimes.hsa.topology import GLOBAL_SEGMENT, Cache, Isa, Node, Pool, Wavefront

MIN_QUEUE_SIZE = 64
_PAGE = 4096
_U32_MAX = (1 << 32) - 1
_ROUND_TO_NEAREST = 2
_PROFILER, _LOADER = 0x200, 0x201
_EXTENSION_NAMES = {
    0: "HSA_EXTENSION_FINALIZER",
    1: "HSA_EXTENSION_IMAGES",
    2: "HSA_EXTENSION_PERFORMANCE_COUNTERS",
    3: "HSA_EXTENSION_PROFILING_EVENTS",
    _PROFILER: "HSA_EXTENSION_AMD_PROFILER",
    _LOADER: "HSA_EXTENSION_AMD_LOADER",
    0x202: "HSA_EXTENSION_AMD_AQLPROFILE",
}
_EXTENSION_BITS = (1 << _PROFILER | 1 << _LOADER).to_bytes(128, "little")
# Each minor version of the loader's table adds to the one before.
_LOADER_TABLE = (
    "query_host_address",
    "query_segment_descriptors",
    "query_executable",
    "executable_iterate_loaded_code_objects",
    "loaded_code_object_get_info",
    "code_object_reader_create_from_file_with_offset_size",
    "iterate_executables",
)
_LOADER_TABLE_LENGTHS = (3, 5, 6, 7)
# PCI device ids. libomptarget takes a gfx942 with an even one for an APU that shares the host's memory.
_CHIPS = {"gfx90a": 0x740F, "gfx942": 0x74A1, "gfx1030": 0x73BF, "gfx1100": 0x744C}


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
        7: ("128s", _EXTENSION_BITS),
        0x200: ("Q", c.runtime.helper.constant("wavepool")),  # build version
        # Shared virtual memory, and by default; mwaitx; dma-buf; the virtual memory calls; xnack.
        **dict.fromkeys(range(0x201, 0x207), ("?", False)),
        0x207: ("H", 1),  # version of AMD's extensions
        0x208: ("H", 0),
    }
    c.answer(attributes, attribute, value)


@call
def hsa_extension_get_name(c: Caller, extension: int, name: int) -> None:
    require(extension in _EXTENSION_NAMES)
    c.process.pack("Q", name, c.runtime.helper.constant(_EXTENSION_NAMES[extension]))


def _latest_minor(extension: int, major: int) -> int:
    """-1 if it is not supported."""
    require(extension in _EXTENSION_NAMES)
    return {(_PROFILER, 1): 0, (_LOADER, 1): len(_LOADER_TABLE_LENGTHS) - 1}.get((extension, major), -1)


@call
def hsa_system_extension_supported(c: Caller, extension: int, major: int, minor: int, result: int) -> None:
    c.process.pack("?", result, minor <= _latest_minor(extension, major))


@call
def hsa_system_major_extension_supported(c: Caller, extension: int, major: int, minor: int, result: int) -> None:
    latest = _latest_minor(extension, major)
    c.process.pack("H", minor, max(latest, 0))
    c.process.pack("?", result, latest >= 0)


@call
def hsa_agent_extension_supported(c: Caller, extension: int, agent: int, major: int, minor: int, result: int) -> None:
    c.get(Node, agent)
    hsa_system_extension_supported(c, extension, major, minor, result)


@call
def hsa_agent_major_extension_supported(
    c: Caller, extension: int, agent: int, major: int, minor: int, out: int
) -> None:
    c.get(Node, agent)
    hsa_system_major_extension_supported(c, extension, major, minor, out)


@call
def hsa_system_get_extension_table(c: Caller, extension: int, major: int, minor: int, table: int) -> None:
    require(minor <= _latest_minor(extension, major), Status.ERROR)
    hsa_system_get_major_extension_table(c, extension, major, 8 * _LOADER_TABLE_LENGTHS[minor], table)


@call
def hsa_system_get_major_extension_table(c: Caller, extension: int, major: int, length: int, table: int) -> None:
    require(table and length)
    require(_latest_minor(extension, major) >= 0 and extension == _LOADER, Status.ERROR)
    names = (c.runtime.helper.constant(f"hsa_ven_amd_loader_{name}") for name in _LOADER_TABLE[: length // 8])
    functions = [c.thread.run(c.process.helpers.find_export, name) for name in names]
    c.process.pack(f"{len(functions)}Q", table, *functions)


@call
def hsa_amd_register_system_event_handler(c: Caller, callback: int, data: int) -> None:
    require(callback)
    c.runtime.event_handlers.append((callback, data))


@call
def hsa_iterate_agents(c: Caller, callback: int, data: int) -> int:
    return c.visit(c.runtime.nodes, callback, data)


@call
def hsa_agent_get_info(c: Caller, agent: int, attribute: int, value: int) -> None:
    node = c.get(Node, agent)
    gpu = node.gpu
    on_gpu = int(gpu is not None)
    name = gpu.target if gpu else f"{platform.machine()} host"
    workgroup = gpu.max_workgroup_size if gpu else 0
    units = gpu.compute_units if gpu else len(os.sched_getaffinity(0))
    attributes: Attributes = {
        0: ("64s", name.encode()),
        1: ("64s", b"AMD" if gpu else b"CPU"),
        2: ("I", on_gpu),  # takes kernel dispatches
        3: ("I", 1),  # large machine model
        4: ("I", 1 - on_gpu),  # base or full profile
        5: ("I", _ROUND_TO_NEAREST),
        6: ("I", gpu.wave_size if gpu else 0),
        7: ("3H", *[workgroup] * 3),
        8: ("I", workgroup),
        9: ("3I", *[_U32_MAX * on_gpu] * 3),  # grid
        10: ("I", _U32_MAX * on_gpu),
        11: ("I", 32 * on_gpu),  # fbarriers
        12: ("I", 128 * on_gpu),  # queues
        13: ("I", MIN_QUEUE_SIZE * on_gpu),
        14: ("I", c.runtime.session.context.opened.max_queue_size * on_gpu),
        15: ("I", 0),  # queues take several producers
        16: ("I", node.number),
        17: ("I", on_gpu),  # device type
        18: ("4I", *[*(cache.size for cache in node.caches), 0, 0, 0][:4]),
        19: ("Q", c.handle(node.isa) if node.isa else 0),
        20: ("128s", _EXTENSION_BITS if gpu else b""),
        21: ("H", 1),  # version
        22: ("H", 1),
        23: ("I", _ROUND_TO_NEAREST),
        24: ("?", on_gpu),  # fast f16
        0xA000: ("I", _CHIPS.get(name, on_gpu)),
        0xA001: ("I", gpu.cache_line_bytes if gpu else 64),
        0xA002: ("I", units),
        0xA003: ("I", 1000),  # MHz
        0xA004: ("I", node.number),
        0xA005: ("I", 0),  # watch points
        0xA006: ("I", node.number << 8),  # PCI bus, device and function
        0xA007: ("I", 64),  # memory width
        0xA008: ("I", 1000),  # memory MHz
        0xA009: ("64s", (f"wavepool {name}" if gpu else name).encode()),
        0xA00A: ("I", gpu.waves_per_compute_unit if gpu else 0),
        0xA00B: ("I", (4 if gpu.wave_size == 64 else 2) if gpu else 0),  # SIMDs per compute unit
        0xA00C: ("I", on_gpu),  # shader engines
        0xA00D: ("I", on_gpu),  # arrays per engine
        0xA00E: ("2Q", 0, 0),  # no HDP flush registers
        0xA00F: ("I", 0),  # PCI domain
        0xA010: ("?", on_gpu),  # cooperative queues
        0xA011: ("21s", f"GPU-{node.number:016x}".encode()) if gpu else ("7s", b"CPU-XX"),
        0xA012: ("I", 0),  # ASIC revision
        0xA013: ("?", not gpu),  # the host reaches its memory directly
        0xA014: ("I", units),
        0xA015: ("Q", max(0, node.pools[0].size - c.runtime.memory.used_bytes)),
        0xA016: ("Q", gpu.timestamp_hz if gpu else 10**9),
        # ASIC family, two firmware versions, copy engines between GPUs, IOMMU.
        **dict.fromkeys((0xA107, 0xA108, 0xA109, 0xA10B, 0xA110), ("I", 0)),
        0xA10A: ("I", on_gpu),  # copy engines
        0xA111: ("I", on_gpu),  # compute dies
        0xA112: ("I", node.number),
        0xA113: ("Q", c.handle(c.runtime.nodes[0]) * on_gpu),  # nearest CPU
        0xA114: ("8s", b""),  # memory properties: not an APU
        0xA115: ("8s", b""),  # AQL extensions
    }
    c.answer(attributes, attribute, value)


@call
def hsa_agent_get_exception_policies(c: Caller, agent: int, profile: int, mask: int) -> None:
    c.get(Node, agent)
    require(profile <= 1)
    c.process.pack("H", mask, 0)


@call
def hsa_amd_coherency_get_type(c: Caller, agent: int, kind: int) -> None:
    c.process.pack("I", kind, c.get(Node, agent).coherency)


@call
def hsa_amd_coherency_set_type(c: Caller, agent: int, kind: int) -> None:
    require(kind <= 1)
    c.get(Node, agent).coherency = kind


@call
def hsa_agent_iterate_caches(c: Caller, agent: int, callback: int, data: int) -> int:
    return c.visit(c.get(Node, agent).caches, callback, data)


@call
def hsa_cache_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    cache = c.get(Cache, handle)
    name = cache.name.encode()
    attributes = {0: ("I", len(name)), 1: (f"{len(name) + 1}s", name), 2: ("B", cache.level), 3: ("I", cache.size)}
    c.answer(attributes, attribute, value)


@call
def hsa_agent_iterate_isas(c: Caller, agent: int, callback: int, data: int) -> int:
    return c.visit(filter(None, [c.get(Node, agent).isa]), callback, data)


@call
def hsa_isa_from_name(c: Caller, name: int, result: int) -> None:
    isa = c.runtime.nodes[1].isa
    assert isa
    (wanted, *features), (own, *own_features) = c.process.string(name).split(":"), isa.name.split(":")
    require(wanted == own and set(features) <= set(own_features), Status.INVALID_ISA_NAME)
    c.give(result, isa)


@call
def hsa_isa_get_info(c: Caller, isa: int, attribute: int, index: int, value: int) -> None:
    require(index == 0, Status.INVALID_INDEX)
    hsa_isa_get_info_alt(c, isa, attribute, value)


@call
def hsa_isa_get_info_alt(c: Caller, handle: int, attribute: int, value: int) -> None:
    isa = c.get(Isa, handle)
    name = isa.name.encode() + b"\0"  # ROCm counts the terminator, and its callers rely on that.
    attributes: Attributes = {
        0: ("I", len(name)),
        1: (f"{len(name)}s", name),
        2: ("I", 1),  # call conventions
        3: ("I", isa.gpu.wave_size),
        4: ("I", isa.gpu.waves_per_compute_unit),
        5: ("2?", False, True),  # small and large machine model
        6: ("2?", True, False),  # base and full profile
        7: ("3?", False, False, True),  # rounding: default, to zero, to nearest
        8: ("3?", False, False, True),
        9: ("?", True),  # fast f16
        12: ("3H", *[isa.gpu.max_workgroup_size] * 3),
        13: ("I", isa.gpu.max_workgroup_size),
        14: ("3I", *[_U32_MAX] * 3),  # grid
        16: ("Q", (1 << 64) - 1),
        17: ("I", 32),  # fbarriers
    }
    c.answer(attributes, attribute, value)


@call
def hsa_isa_get_exception_policies(c: Caller, isa: int, profile: int, mask: int) -> None:
    c.get(Isa, isa)
    require(profile <= 1)
    c.process.pack("H", mask, 0)


@call
def hsa_isa_get_round_method(c: Caller, isa: int, float_type: int, flush_mode: int, method: int) -> None:
    c.get(Isa, isa)
    require(float_type in (1, 2, 4) and flush_mode in (1, 2))
    c.process.pack("I", method, 1)  # a multiply-add rounds once


@call
def hsa_isa_compatible(c: Caller, first: int, second: int, result: int) -> None:
    c.process.pack("?", result, c.get(Isa, first) is c.get(Isa, second))


@call
def hsa_isa_iterate_wavefronts(c: Caller, isa: int, callback: int, data: int) -> int:
    return c.visit([c.get(Isa, isa).wavefront], callback, data)


@call
def hsa_wavefront_get_info(c: Caller, wavefront: int, attribute: int, value: int) -> None:
    c.answer({0: ("I", c.get(Wavefront, wavefront).size)}, attribute, value)


@call
def hsa_amd_agent_iterate_memory_pools(c: Caller, agent: int, callback: int, data: int) -> int:
    return c.visit(c.get(Node, agent).pools, callback, data)


@call
def hsa_agent_iterate_regions(c: Caller, agent: int, callback: int, data: int) -> int:
    """A GPU's regions are those that it can reach, so they include the host's."""
    node, cpu = c.get(Node, agent), c.runtime.nodes[0]
    return c.visit([*(pool for pool in node.pools if not pool.host_visible), *cpu.pools], callback, data)


def _common(pool: Pool) -> dict[int, tuple[Any, ...]]:
    allocates = pool.segment == GLOBAL_SEGMENT
    granule = ("Q", _PAGE * allocates)
    return {
        0: ("I", pool.segment),
        1: ("I", pool.flags),
        2: ("Q", pool.size),
        5: ("?", allocates),
        6: granule,
        7: granule,
    }


@call
def hsa_amd_memory_pool_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    pool = c.get(Pool, handle)
    attributes = _common(pool)
    attributes[15] = ("?", pool.host_visible)  # accessible by all
    attributes[16] = ("Q", pool.size * (pool.segment == GLOBAL_SEGMENT))  # largest allocation
    attributes[17] = ("I", pool.owner.gpu is not None)  # location
    attributes[18] = attributes[6]  # recommended granule
    c.answer(attributes, attribute, value)


@call
def hsa_region_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    pool = c.get(Pool, handle, Status.INVALID_REGION)
    attributes = _common(pool)
    attributes[4] = ("Q", pool.size)  # largest allocation
    attributes[8] = ("I", 0)  # only for a private region
    attributes[0xA000] = ("?", pool.host_visible)
    attributes[0xA001] = ("Q", 0)  # base
    attributes[0xA002] = ("I", 64)  # bus width
    attributes[0xA003] = ("I", 1000)  # MHz
    c.answer(attributes, attribute, value)


@call
def hsa_amd_agent_memory_pool_get_info(c: Caller, agent: int, handle: int, attribute: int, value: int) -> None:
    node, pool = c.get(Node, agent), c.get(Pool, handle)
    never, by_default = 0, 1
    if pool.segment != GLOBAL_SEGMENT:
        access = by_default if node is pool.owner else never
    else:
        # As without a large BAR. Were it told "on request", HIP would write to device memory without asking.
        access = by_default if node.gpu or pool.host_visible else never
    hops = int(node is not pool.owner and access != never)
    pcie = ("4I3?xII", 0, 0, 0, 0, True, True, False, 2, 20)  # HIP runs no kernel that prints without the atomics.
    c.answer({0: ("I", access), 1: ("I", hops), 2: pcie if hops else ("",)}, attribute, value)


@call
def hsa_amd_memory_pool_can_migrate(c: Caller, source: int, destination: int, result: int) -> None:
    c.get(Pool, source), c.get(Pool, destination)
    c.process.pack("?", result, False)
