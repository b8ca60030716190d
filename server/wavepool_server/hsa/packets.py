"""Checks AQL packets, and works out what each asks for. Errors name fields as hsa.h does."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from wavepool import aql
from wavepool.aql import PacketType
from wavepool.errors import InvalidPacket
from wavepool_server.hsa.agents import MAX_SCRATCH_BYTES, Agent
from wavepool_server.hsa.loader import LoadedKernel
from wavepool_server.hsa.waits import CONDITIONS
from wavepool_server.isa.block import PRIVATE_APERTURE, SHARED_APERTURE
from wavepool_server.memory import Signals

PLAN_BYTES = 40
"""A Plan depends on this much of a dispatch packet."""

Triple = tuple[int, int, int]


class Plan(NamedTuple):
    """What dispatches of one kernel and shape, on one queue, have in common."""

    kernel: LoadedKernel
    grid: Triple
    workgroup: Triple
    lds_bytes: int
    scratch_bytes: int
    workgroups: int
    resident_waves: int  # at most
    kernargs: bytes  # with the hidden ones filled in, and padded to whole packets
    calls_host: bool  # it lists a hidden argument that host calls supply


class Dependency(NamedTuple):
    handle: int
    mask: int = -1
    symbol: str = "=="
    test: Callable[[int, int], bool] = CONDITIONS[aql.Condition.EQ][1]
    wanted: int = 0

    def met_by(self, value: int) -> bool:
        return self.test(value & self.mask, self.wanted)


class BarrierPacket(NamedTuple):
    name: str
    dependencies: list[Dependency]
    needs_all: bool
    completion: int


def plan_dispatch(packet: bytes, agent: Agent, queue_address: int, kernels: Mapping[int, LoadedKernel]) -> Plan:
    header, setup, wx, wy, wz, reserved0, gx, gy, gz, scratch, lds, address, *_ = aql.KERNEL_DISPATCH.unpack(packet)
    grid, workgroup, target = (gx, gy, gz), (wx, wy, wz), agent.target
    _check_header(header)
    require_zero(reserved0=reserved0)
    if setup >> 2:
        raise InvalidPacket(f"setup is {setup:#x}, but its bits above the dimensions are reserved and must be 0")
    if not setup:
        raise InvalidPacket("setup gives 0 dimensions; there must be 1 to 3")
    for field, sizes in (("workgroup_size", workgroup), ("grid_size", grid)):
        for axis, size in enumerate(sizes):
            if not size:
                raise InvalidPacket(f"{field}_{'xyz'[axis]} is 0")
            if axis >= setup and size != 1:
                raise InvalidPacket(f"{field}_{'xyz'[axis]} is {size}, but must be 1: setup gives {setup} dimensions")
    kernel = kernels.get(address)
    if kernel is None:
        raise InvalidPacket(f"kernel_object {address:#x} is not a loaded kernel")
    if kernel.module.agent is not agent:
        raise InvalidPacket(f"kernel_object is {kernel.name}, loaded on {kernel.module.agent.name}, not {agent.name}")
    info, items = kernel.info, wx * wy * wz
    # The metadata's limits are for runtimes to apply. Hardware does not read them, and HIP's copy kernels exceed them.
    if items > (limit := target.max_workgroup_size):
        raise InvalidPacket(f"workgroup_size {workgroup} makes {items} work-items; {target.name} allows {limit}")
    for field, what, size, least, most in (
        ("group_segment_size", "LDS", lds, info.lds_bytes, target.lds_bytes),
        ("private_segment_size", "scratch", scratch, info.scratch_bytes, MAX_SCRATCH_BYTES),
    ):
        if size > most:
            raise InvalidPacket(f"{field} is {size}, past the limit of {most} bytes of {what}")
        if size < least:
            raise InvalidPacket(f"{field} is {size}, but {kernel.name} uses {least} bytes of {what}")

    workgroups = math.prod(-(-size // step) for size, step in zip(grid, workgroup, strict=True))
    waves = min(workgroups * -(-items // info.wave_size), 2 * agent.compute_units * target.waves_per_compute_unit)
    hidden = {
        "grid_dims": setup,
        "dynamic_lds_size": lds - info.lds_bytes,
        "shared_base": SHARED_APERTURE,
        "private_base": PRIVATE_APERTURE,
        "queue_ptr": queue_address,
    }
    for name, size, step in zip("xyz", grid, workgroup, strict=True):
        hidden |= {f"block_count_{name}": size // step, f"group_size_{name}": step, f"remainder_{name}": size % step}
    kernargs = bytearray(info.kernarg_bytes + -info.kernarg_bytes % aql.PACKET_BYTES)
    for name, value in hidden.items():
        set_hidden(kernel, kernargs, name, value)
    calls_host = "hostcall_buffer" in kernel.hidden or "heap_v1" in kernel.hidden
    return Plan(kernel, grid, workgroup, lds, scratch, workgroups, waves, bytes(kernargs), calls_host)


def set_hidden(kernel: LoadedKernel, kernargs: bytearray | memoryview, name: str, value: int) -> None:
    if argument := kernel.hidden.get(name):
        size = min(argument.size, 8)
        kernargs[argument.offset : argument.offset + size] = value.to_bytes(8, "little")[:size]


def parse_barrier(packet: bytes, signals: Signals) -> BarrierPacket:
    """Any packet but a kernel dispatch: the types that are no barrier are errors."""
    kind = packet[0]
    if kind == PacketType.AGENT_DISPATCH:
        raise InvalidPacket("the header's type is 4, an agent dispatch, which a GPU agent does not take")
    if kind > max(PacketType):
        raise InvalidPacket(f"the header's type is {kind}, which is reserved")
    if kind == PacketType.VENDOR_SPECIFIC:
        # HIP leaves this packet's reserved fields uninitialised, so they are not looked at.
        header, form, _, _, handle, value, mask, condition, *_, completion = aql.BARRIER_VALUE.unpack(packet)
        if form != aql.AMD_FORMAT_BARRIER_VALUE:
            raise InvalidPacket(f"the header's type is 0, a vendor packet, of the unknown format {form}")
        if condition >= len(CONDITIONS):
            raise InvalidPacket(f"the condition (cond) is {condition}; it must be 0 to {len(CONDITIONS) - 1}")
        check_signal("signal", handle, signals)
        symbol, test = CONDITIONS[condition]
        dependencies = [Dependency(handle, mask, symbol, test, value)] if handle else []
        parsed = BarrierPacket("barrier-value", dependencies, True, completion)
    else:
        header, reserved0, reserved1, *handles, reserved2, completion = aql.BARRIER.unpack(packet)
        require_zero(reserved0=reserved0, reserved1=reserved1, reserved2=reserved2)
        for position, handle in enumerate(handles):
            check_signal(f"dep_signal[{position}]", handle, signals)
        needs_all = kind == PacketType.BARRIER_AND
        dependencies = [Dependency(handle) for handle in dict.fromkeys(handles) if handle]
        parsed = BarrierPacket("barrier-AND" if needs_all else "barrier-OR", dependencies, needs_all, completion)
    _check_header(header)
    check_signal("completion_signal", parsed.completion, signals)
    return parsed


def check_signal(field: str, handle: int, signals: Signals) -> None:
    if handle and handle not in signals.live:
        raise InvalidPacket(f"{field} {handle:#x} is not the handle of a signal, or the signal has been closed")


def require_zero(**fields: int) -> None:
    for name, value in fields.items():
        if value:
            raise InvalidPacket(f"{name} is {value:#x}, but must be 0")


def _check_header(header: int) -> None:
    for name, scope in zip(("scacquire", "screlease"), aql.scopes(header), strict=True):
        if scope > max(aql.Scope):
            raise InvalidPacket(f"the header's {name[2:]} scope ({name}_fence_scope) is {scope}, which is reserved")
    if header >> 13:
        raise InvalidPacket(f"the header is {header:#06x}, but its bits 13 to 15 are reserved and must be 0")
