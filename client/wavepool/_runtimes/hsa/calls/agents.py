"""What a program can ask about agents and their caches."""

import os
import platform
import time

from wavepool._api.session import Agent
from wavepool._runtimes.hsa.calls.images import IMAGE_LIMITS
from wavepool._runtimes.hsa.calls.registry import Attribute, Attributes, Caller, call
from wavepool._runtimes.hsa.calls.system import EXTENSION_BITS
from wavepool._runtimes.hsa.status import require
from wavepool._runtimes.hsa.topology import Cache, Node
from wavepool.v1 import session_pb2 as pb

MIN_QUEUE_SIZE = 64
_U32_MAX = (1 << 32) - 1
_ROUND_TO_NEAREST = 2


@call
def hsa_iterate_agents(c: Caller, callback: int, data: int) -> int:
    return c.visit(c.runtime.nodes, callback, data)


def _scratch_bytes(gpu: Agent) -> int:
    return gpu.max_scratch_bytes * gpu.wave_size * gpu.waves_per_compute_unit * gpu.compute_units


def _clocks(c: Caller, gpu: Agent) -> list[int]:
    """The GPU's, the CPU's, the system's, and the last one's frequency. The first is 0 until a packet has run."""
    now = time.monotonic_ns()
    return [max(0, now - c.runtime.queues.clock_offset_ns) * gpu.timestamp_hz // 10**9, now, now, 10**9]


@call
def hsa_agent_get_info(c: Caller, agent: int, attribute: int, value: int) -> None:
    node = c.get(Node, agent)
    gpu = node.gpu
    chip = gpu.chip if gpu else pb.Chip()
    on_gpu = int(gpu is not None)
    name = gpu.target if gpu else f"{platform.machine()} host"
    workgroup = gpu.max_workgroup_size if gpu else 0
    units = gpu.compute_units if gpu else len(os.sched_getaffinity(0))
    attributes: dict[int, Attribute] = {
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
        19: ("Q", c.handle(c.runtime.isas.of(gpu)[0]) if gpu else 0),
        20: ("128s", EXTENSION_BITS if gpu else b""),
        21: ("H", 1),  # version
        22: ("H", 1),
        23: ("I", _ROUND_TO_NEAREST),
        24: ("?", chip.half_arithmetic),
        **IMAGE_LIMITS,
        0xA000: ("I", chip.chip_id),
        0xA001: ("I", gpu.cache_line_bytes if gpu else 64),
        0xA002: ("I", units),
        0xA003: ("I", chip.clock_mhz or 1000),
        0xA004: ("I", node.number),
        0xA005: ("I", 0),  # watch points
        0xA006: ("I", node.number << 8),  # PCI bus, device and function
        0xA009: ("64s", (f"wavepool {name}" if gpu else name).encode()),
        0xA00A: ("I", gpu.waves_per_compute_unit if gpu else 0),
        0xA00B: ("I", chip.simds_per_compute_unit),
        0xA00C: ("I", chip.shader_engines),
        0xA00D: ("I", chip.shader_arrays_per_engine),
        0xA00E: ("2Q", 0, 0),  # no HDP flush registers
        0xA00F: ("I", 0),  # PCI domain
        0xA011: ("21s", f"GPU-{node.number:016x}".encode()) if gpu else ("7s", b"CPU-XX"),
        0xA012: ("I", 0),  # ASIC revision
        0xA013: ("?", True),  # the host reaches shared virtual memory without migration
        0xA016: ("Q", gpu.timestamp_hz if gpu else 10**9),
        # ASIC family, two firmware versions, copy engines between GPUs, IOMMU.
        **dict.fromkeys((0xA107, 0xA108, 0xA109, 0xA10B, 0xA110), ("I", 0)),
        0xA10A: ("I", on_gpu),  # copy engines
        0xA111: ("I", on_gpu),  # compute dies
        0xA112: ("I", node.number),  # the driver's id
        0xA113: ("Q", c.handle(c.runtime.nodes[0]) * on_gpu),  # nearest CPU
        0xA114: ("8s", b""),  # memory properties: not an APU
        0xA115: ("8s", b""),  # AQL extensions
        0xA116: ("Q", _scratch_bytes(gpu) if gpu else 0),  # the most scratch
        0xA117: ("Q", node.scratch_threshold),
        0xA118: ("4Q", *(_clocks(c, gpu) if gpu else [0] * 4)),
    }
    if gpu:
        attributes |= {
            0xA007: ("I", 64),  # memory width
            0xA008: ("I", 1000),  # memory MHz
            0xA010: ("?", True),  # cooperative queues
            0xA014: ("I", units),  # for cooperative launches
            0xA015: ("Q", max(0, node.pools[0].size - c.runtime.memory.used_bytes)),  # free memory
        }
    c.answer(attributes, attribute, value)


@call
def hsa_agent_get_exception_policies(c: Caller, agent: int, profile: int, mask: int) -> None:
    c.get(Node, agent)
    require(profile <= 1)
    c.process.pack("H", mask, 0)


@call
def hsa_amd_coherency_get_type(c: Caller, agent: int, kind: int) -> None:
    c.gpu(agent)
    c.process.pack("I", kind, c.get(Node, agent).coherency)


@call
def hsa_amd_coherency_set_type(c: Caller, agent: int, kind: int) -> None:
    require(kind <= 1)
    c.gpu(agent)
    c.get(Node, agent).coherency = kind


@call
def hsa_amd_agent_set_async_scratch_limit(c: Caller, agent: int, threshold: int) -> None:
    """How much scratch a queue may keep between dispatches. Queues here keep none, which is within any limit."""
    require(threshold <= _scratch_bytes(c.gpu(agent)))
    c.get(Node, agent).scratch_threshold = threshold


@call
def hsa_amd_agent_preload(c: Caller, agent: int) -> None:
    """There is nothing that an agent sets up on first use."""
    c.gpu(agent)


@call
def hsa_agent_iterate_caches(c: Caller, agent: int, callback: int, data: int) -> int:
    return c.visit(c.get(Node, agent).caches, callback, data)


@call
def hsa_cache_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    cache = c.get(Cache, handle)
    name = cache.name.encode()
    attributes: Attributes = {
        0: ("I", len(name)),
        1: (f"{len(name) + 1}s", name),
        2: ("B", cache.level),
        3: ("I", cache.size),
    }
    c.answer(attributes, attribute, value)
