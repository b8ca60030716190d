"""From a dispatch packet and its kernel descriptor to the memory that waves run in."""

import ctypes
import struct
from typing import NamedTuple

from wavepool.errors import Error, InvalidPacket

from ..abi.debugging import DEBUG_BYTES
from ..abi.layout import (
    GROUP_HEADER,
    LDS_MARGIN,
    OVERREAD_BYTES,
    SLOT_SCALE,
    VGPRS,
    Dispatch,
    Group,
    Wave,
    scratch_descriptor,
    wave_bytes,
)
from ..isa.block import SCALARS, SCRATCH_WINDOW
from ..isa.families.traits import Accumulators, Architecture, TrapRegisters
from ..isa.targets import Target
from ..memory import AddressSpace
from ..translator.jobs import Start, SystemRegisters
from ..translator.tracing import PRECISE
from .code import Table
from .observer import Observer
from .pages import Pages, round_up

_DESCRIPTOR = struct.Struct("<16xq20xIIIHH4x")
_HEAD = struct.Struct(f"<{Dispatch.user.offset // 8}Q")
_USER_AND_COUNTERS = bytes(Dispatch.capacity.offset - Dispatch.user.offset)
_USER_SGPRS = (4, 2, 2, 2, 2, 2, 1)  # the registers that each of the descriptor's lowest property bits enables
_NOWHERE = SCALARS - 3  # this and the next two take the start-up values that a kernel has not asked for
_PRELOAD_PROLOGUE = 256
_MAX_SCRATCH = 1 << 30  # for one dispatch; fewer workgroups are resident rather than pass it
_MAX_BATCH_WAVES = 2048

Triple = tuple[int, int, int]


class Launch(NamedTuple):
    """A dispatch whose sizes have been checked. The grid counts work-items, and scratch is per work-item."""

    target: Target
    compute_units: int
    timestamp_hz: int
    kernel_object: int
    grid: Triple
    workgroup: Triple
    lds_bytes: int
    scratch_bytes: int
    packet_address: int
    queue_address: int
    kernarg_address: int
    dispatch_id: int


class Descriptor(NamedTuple):
    entry_offset: int
    rsrc3: int
    rsrc1: int
    rsrc2: int
    properties: int
    preload: int

    @classmethod
    def read(cls, memory: AddressSpace, address: int) -> "Descriptor":
        return cls.parse(memory.view(address, _DESCRIPTOR.size))

    @classmethod
    def parse(cls, data: memoryview) -> "Descriptor":
        return cls(*_DESCRIPTOR.unpack_from(data))

    def wave_size(self, target: Target) -> int:
        return 32 if self.properties >> 10 & 1 and 32 in target.wave_sizes else 64

    def preloaded(self, target: Target) -> int:
        """The kernarg dwords that arrive in registers."""
        return self.preload & 0x7F if target.architecture.kernarg_preload else 0

    def entry(self, target: Target) -> int:
        return self.entry_offset + (_PRELOAD_PROLOGUE if self.preloaded(target) else 0)

    @property
    def mode(self) -> int:
        """The MODE register."""
        rsrc1 = self.rsrc1
        return rsrc1 >> 12 & 0xFF | (rsrc1 >> 21 & 1) << 8 | (rsrc1 >> 23 & 1) << 9 | (rsrc1 >> 26 & 1) << 23

    @property
    def mode_key(self) -> int:
        return self.mode & 0x3FF | self.mode >> 23 << 10


class Residence:
    """The contexts for one dispatch's resident workgroups. It is used again by later launches of the same shape."""

    def __init__(
        self,
        memory: AddressSpace,
        launch: Launch,
        descriptor: Descriptor,
        table: Table,
        total: int,
        observer: Observer | None = None,
    ) -> None:
        target, width = launch.target, table.variant.wave_size
        self.was_long = self.was_steady = False  # of the latest dispatch
        self.longest = 0.0  # the most seconds that a dispatch has run here, or has been set to
        self.memory, self._descriptor, self.table = memory, descriptor, table
        self.entry = launch.kernel_object + descriptor.entry(target) - table.program.address
        self._enabled = [bit for bit in range(len(_USER_SGPRS)) if descriptor.properties >> bit & 1]
        self.wave_count = waves = -(-launch.workgroup[0] * launch.workgroup[1] * launch.workgroup[2] // width)
        self.dispatch = d = Dispatch()
        self.address = ctypes.addressof(d)
        d.width, d.wave_bytes, d.mode = width, wave_bytes(width), descriptor.mode
        if PRECISE in table.variant.probes:
            d.debug_at, d.wave_bytes = d.wave_bytes, d.wave_bytes + DEBUG_BYTES
        d.size_x, d.size_y, d.size_z = launch.workgroup
        d.packed_ids, d.id_dimensions = target.packed_work_item_ids, min(descriptor.rsrc2 >> 11 & 3, 2)
        d.compute_units, d.timestamp_hz = launch.compute_units, launch.timestamp_hz
        d.clock_mhz = target.clock_mhz if target.architecture.steady_clock else launch.timestamp_hz // 10**6
        d.lds_bytes, d.scratch_bytes = launch.lds_bytes, round_up(launch.scratch_bytes, 4)
        registers = self._count_vector_registers(descriptor, target.architecture)
        self._choose_system_registers(descriptor.rsrc2, target.architecture)
        d.entry_pc = table.program.address + self.entry
        system = SystemRegisters(*(getattr(d, field) for field in SystemRegisters._fields))
        self.start = Start(launch.workgroup, d.id_dimensions, bool(d.packed_ids), system)

        scratch = waves * width * d.scratch_bytes
        d.lds_at = GROUP_HEADER + waves * d.wave_bytes
        d.scratch_at = d.lds_at + round_up(d.lds_bytes, 64) + LDS_MARGIN
        d.group_bytes = d.scratch_at + scratch + 64
        if observer:
            d.shadow_at = round_up(d.group_bytes, 64)
            d.group_bytes = d.shadow_at + observer.group_bytes(d, waves)
        backed = d.group_bytes - waves * (d.wave_bytes - round_up(VGPRS + 4 * width * registers, 4096))
        per_unit = min(target.waves_per_compute_unit // waves, target.lds_bytes // max(d.lds_bytes, 1))
        self.room = launch.compute_units * max(per_unit, 1)  # as many as the agent would hold
        d.capacity = max(1, min(total, self.room, _MAX_SCRATCH // max(scratch, 1)))
        while True:
            try:
                memory.charge(d.capacity * backed)
                break
            except Error:
                if d.capacity == 1:
                    raise
                d.capacity //= 2
        self.charged, self.fits = d.capacity * backed, d.capacity
        try:
            self._pages = Pages(d.capacity * d.group_bytes + OVERREAD_BYTES)
        except Error:
            self.release()
            raise
        d.groups = self._pages.address

    def _count_vector_registers(self, descriptor: Descriptor, architecture: Architecture) -> int:
        """Divide the allocation between VGPRs and AccVGPRs, and return its size."""
        d = self.dispatch
        count = ((descriptor.rsrc1 & 0x3F) + 1) * architecture.descriptor_vgpr_granules[d.width]
        d.vgprs, d.agprs = min(count, 256), 0
        if architecture.accumulators is Accumulators.SEPARATE:
            d.agprs = d.vgprs
        elif architecture.accumulators is Accumulators.UNIFIED:
            d.vgprs = min(d.vgprs, 4 * (descriptor.rsrc3 & 0x3F) + 4)
            d.agprs = min(count - d.vgprs, 256)
        return int(d.vgprs + d.agprs)

    def _choose_system_registers(self, rsrc2: int, architecture: Architecture) -> None:
        d, ttmp, kind = self.dispatch, architecture.ttmp_code, architecture.trap_registers
        register, chosen = rsrc2 >> 1 & 0x1F, []
        for bit in (7, 8, 9, 10):
            enabled = rsrc2 >> bit & 1 and (bit == 10 or kind is not TrapRegisters.WORKGROUP_IDS)
            chosen.append(register if enabled else _NOWHERE)
            register += enabled
        d.id_x_at, d.id_y_at, d.id_z_at, d.info_at = chosen
        d.id_yz_at = d.id_copies_at = d.wave_number_at = _NOWHERE
        d.info_wave_bit = architecture.wave_number_bit
        if kind is TrapRegisters.DISPATCH:
            d.id_copies_at, d.wave_number_at = ttmp + 8, ttmp + 11
        elif kind is TrapRegisters.WORKGROUP_IDS:  # compilers count on z being zero unless they ask for it
            d.id_x_at, d.id_yz_at, d.id_z_mask = ttmp + 9, ttmp + 7, 0xFFFF * (rsrc2 >> 9 & 1)
            d.wave_number_at, d.wave_number_bit = ttmp + 8, 25
        # The scratch wave offset comes next, and is zero: every wave sees its own scratch at one address.
        if register >= 32 and rsrc2 & 1:
            raise InvalidPacket(f"the kernel descriptor asks for {register + 1} start-up scalar registers")

    @property
    def has_scratch_buffer(self) -> bool:
        """Whether its kernel asks for a buffer descriptor, through which to reach scratch."""
        return 0 in self._enabled

    def release(self) -> None:
        self.memory.refund(self.charged)
        self.charged = 0

    def begin(self, launch: Launch, groups: Triple, total: int, threads: int) -> None:
        d, table, program = self.dispatch, self.table, self.table.program
        if table.start_regions:
            d.start_region = table.start_regions.get((self.entry, self.start), 0)
        batch = max(1, min(_MAX_BATCH_WAVES // self.wave_count, total // (64 * threads)))
        entry = table.address + self.entry * SLOT_SCALE
        code = (table.address, program.modes.address, program.address, program.size)
        sizes = (total, *launch.grid, groups[0], groups[1], batch)
        _HEAD.pack_into(d, 0, d.generation + 1, *sizes, entry, *code, launch.queue_address)
        user = self._user_registers(launch)[:128]
        ctypes.memmove(self.address + Dispatch.user.offset, user + _USER_AND_COUNTERS, len(_USER_AND_COUNTERS))

    def _user_registers(self, launch: Launch) -> bytes:
        values = (0, launch.packet_address, launch.queue_address, launch.kernarg_address, launch.dispatch_id)
        user = b""
        for bit in self._enabled:
            value = values[bit] if 0 < bit < 5 else self._scratch_register(bit)
            user += value.to_bytes(4 * _USER_SGPRS[bit], "little")
        if count := self._descriptor.preloaded(launch.target):
            start = launch.kernarg_address + 4 * (self._descriptor.preload >> 7)
            allocation = self.memory.find(start)
            size = min(4 * count, allocation.address + allocation.size - start) if allocation else 4
            user += self.memory.view(start, size)
        return user

    def _scratch_register(self, bit: int) -> int:
        base, architecture = SCRATCH_WINDOW << 32, self.table.program.target.architecture
        if bit == 0:
            return scratch_descriptor(architecture, self.dispatch.width)
        size = int(self.dispatch.scratch_bytes)
        return size if bit != 5 else size << 32 if architecture.scratch_init_has_size else base

    def groups(self) -> list[Group]:
        """Those that are resident."""
        d = self.dispatch
        contexts = (Group.from_address(d.groups + n * d.group_bytes) for n in range(d.capacity))
        return [group for group in contexts if group.generation == d.generation and group.live]

    def waves(self, group: Group) -> list[Wave]:
        first = ctypes.addressof(group) + GROUP_HEADER
        return [Wave.from_address(first + n * self.dispatch.wave_bytes) for n in range(group.waves)]
