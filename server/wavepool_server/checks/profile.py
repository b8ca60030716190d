"""Adds up what each kernel executed, and what its accesses would cost on the real chip."""

import ctypes
import re
from collections import defaultdict
from collections.abc import Iterable
from ctypes import c_uint32, c_uint64
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from wavepool.v1 import session_pb2 as pb

from ..engine.pages import round_up
from ..hsa.queue import Dispatch
from ..ir.values import U8, U32, U64, Value, maximum, minimum, select
from ..isa import occupancy
from ..isa.block import Space
from ..isa.instruction import Shape
from ..loader.debug_info import Line
from ..translator import tracing
from .checker import Geometry
from .counting import Count, Counter
from .findings import RUNTIME_KERNELS
from .native import Native
from .records import MAX_LANES, How, words
from .services import Services
from .sites import Site

_MAX_KERNELS, _MAX_PLACES, _MAX_NAME = 100, 50, 300
_MAX_LISTED = 16_000  # instructions in a report, which must fit in a message
_SUMS = ("executions", "lanes", "lds_conflict_cycles", "bytes_requested", "bytes_moved")
_MOST_BANKS = 64

_MATRIX = re.compile(r"v_(mfma|smfmac|wmma|swmmac)_\w*?(\d+)x(\d+)x(\d+)")
_ARITHMETIC = re.compile(
    r"v_(?P<packed>pk_)?(dual_)?((?P<fused>fma|fmac|fmaak|fmamk|mad|mac|madak|madmk)|add|sub|subrev|mul|rcp|rsq|sqrt"
    r"|exp|log|sin|cos)(_legacy|_mix|_mixlo|_mixhi)?_b?f\d+|v_(dual_)?dot(?P<terms>\d).*"
)


def _operations(shape: Shape, wave_size: int) -> int:
    """For each lane: floating-point additions, multiplications and transcendentals, and the terms of products."""
    if matrix := _MATRIX.match(shape.mnemonic):
        rows, columns, depth = map(int, matrix.groups()[1:])
        result, element = shape.operand("vdst"), 2 if shape.mnemonic.startswith("v_mfma_f64") else 1
        # An MFMA may multiply several blocks at once, and its result has them all.
        per_lane = result.width // element if result and "mfma" in matrix[1] else rows * columns // wave_size
        return 2 * depth * per_lane
    found = filter(None, (_ARITHMETIC.fullmatch(part.mnemonic) for part in shape.parts or (shape,)))
    return sum(2 * int(each["terms"] or 0) or (1 + bool(each["packed"])) * (1 + bool(each["fused"])) for each in found)


@dataclass
class _Instruction:
    """Described as soon as it has run, since its module may be unloaded before the report."""

    mnemonic: str
    text: str
    place: Line | str
    operations: int
    sums: list[int] = field(default_factory=lambda: [0] * len(_SUMS))


@dataclass
class _Totals:
    facts: pb.KernelProfile
    instructions: dict[int, _Instruction] = field(default_factory=dict)  # by distance from the kernel's entry


class Area(ctypes.Structure):
    """The bytes that each lane of the current instruction has asked for, and room to sort them. After this comes, for
    each dword of LDS, the last cycle that reached it."""

    _fields_ = [
        *words("lanes requested moved cycle"),
        *((name, c_uint64 * MAX_LANES) for name in ("starts", "ends", "order")),
        ("depths", c_uint32 * _MOST_BANKS),
    ]


class Profile(Counter):
    name = "profile"
    probes = (tracing.ACCESSES,)

    class DispatchState(ctypes.Structure):
        """`wide_reads` has the lanes in the order that LDS serves them for a read of 16 bytes each."""

        _fields_ = [*words("banks line_bytes"), ("wide_reads", ctypes.c_uint8 * MAX_LANES)]

    @classmethod
    def area_bytes(cls, geometry: Geometry) -> int:
        return ctypes.sizeof(Area) + round_up(geometry.lds_bytes, 64) + 64

    @classmethod
    def on_step(cls, n: Native, note: Value) -> None:
        area = n.f.record(Area, n.area)
        area.lanes = area.requested = area.moved = 0

    @classmethod
    def on_access(cls, n: Native) -> None:
        n.f.finish(0, n.is_a(How.SCALAR))
        for space, body in ((Space.LDS, cls._count_conflicts), (Space.GLOBAL, cls._count_bytes)):
            with n.f.when(n.event.space == space):
                body(n)

    @staticmethod
    def _count_conflicts(n: Native) -> None:
        """LDS serves as many lanes at a time as its banks have room for. Each bank gives one dword in a cycle, to all
        the lanes that want it, though atomics take turns."""
        f, event, area, chip = n.f, n.event, n.f.record(Area, n.area), n.dispatch_state
        size, banks, reached_at = event.size, chip.banks, n.area + ctypes.sizeof(Area)
        together = minimum(banks >> select(size > 8, 2, select(size > 4, 1, 0)), event.width)
        with f.each(event.width, together) as first:
            area.cycle = cycle = area.cycle + 1
            deepest = f.variable(1)
            n.zero(area.at("depths"), Area.depths.size)
            with f.each(together) as index, f.block() as next_lane:
                reordered = f.load(chip.at("wide_reads") + first + index, U8).to(U64)
                lane = select((size > 8) & ~n.is_a(How.WRITES), reordered, first + index)
                next_lane(event.lanes >> lane & 1 == 0)
                low = n.lane_of(event.low, lane).to(U64)
                with f.each((low & 3) + size, 4) as skip, f.when((offset := (low & ~3) + skip) < n.wave.lds_bytes):
                    with f.when(n.is_a(How.ATOMIC) | (f.load(reached_at + offset, U32) != cycle.low)):
                        f.store(reached_at + offset, cycle, U32)
                        depth_at = area.at("depths") + (offset & 4 * banks - 1)
                        f.store(depth_at, depth := f.load(depth_at, U32) + 1, U32)
                        deepest.value = maximum(deepest.value, depth.to(U64))
            n.step.conflict_cycles += deepest.value - 1

    @staticmethod
    def _count_bytes(n: Native) -> None:
        """A buffer instruction is several accesses, so each one revises the instruction's totals."""
        f, event, area, line = n.f, n.event, n.f.record(Area, n.area), n.dispatch_state.line_bytes
        starts, ends, order, count = area.at("starts"), area.at("ends"), area.at("order"), f.variable()
        with f.each_bit(event.lanes) as lane:
            start, again = n.address_of(lane), area.lanes >> lane & 1 != 0
            f.store(starts + 8 * lane, select(again, minimum(start, f.load(starts + 8 * lane)), start))
            f.store(ends + 8 * lane, maximum(start + event.size, select(again, f.load(ends + 8 * lane), 0)))
        area.lanes |= event.lanes
        with f.each_bit(area.lanes) as lane:  # an insertion sort, as lanes are mostly in order
            at = f.variable(order + 8 * count.value)
            with f.block(repeat=True) as leave:
                leave(at.value == order)
                leave(f.load(starts + 8 * f.load(at.value - 8)) <= f.load(starts + 8 * lane))
                f.store(at.value, f.load(at.value - 8))
                at.value -= 8
            f.store(at.value, lane)
            count.value += 1
        requested, moved, reached = f.variable(), f.variable(), f.variable()
        with f.each(count.value) as index:
            lane, before = f.load(order + 8 * index), reached.value
            start, end = f.load(starts + 8 * lane), maximum(f.load(ends + 8 * lane), before)
            requested.value += end - maximum(start, before)
            moved.value += (end + line - 1 & 0 - line) - maximum(start & 0 - line, before + line - 1 & 0 - line)
            reached.value = end
        n.step.bytes_requested += requested.value - area.requested
        n.step.bytes_moved += moved.value - area.moved
        area.requested, area.moved = requested.value, moved.value

    # The engine half.

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._kernels: dict[tuple[str, str, int], _Totals] = {}

    def note(self, site: Site) -> int:
        return site.step.access_count > 0

    def started(self, dispatch: Dispatch) -> None:
        target, plan, info = dispatch.queue.agent.target, dispatch.plan, dispatch.plan.kernel.info
        chip = self.services.dispatch_state(self, self.DispatchState, dispatch)
        chip.banks, chip.line_bytes = target.architecture.lds_banks, target.architecture.cache_line_bytes
        quads = target.architecture.lds_wide_read_order
        chip.wide_reads[:] = [lane & 32 | 4 * quads[lane // 4 % 8] | lane % 4 for lane in range(MAX_LANES)]
        items = plan.workgroup[0] * plan.workgroup[1] * plan.workgroup[2]
        waves, limit = occupancy.of(target, info.wave_size, items, info.vgprs, info.sgprs, plan.lds_bytes)
        facts = self._totals(dispatch).facts
        facts.dispatches += 1
        facts.vgprs, facts.sgprs, facts.lds_bytes, facts.scratch_bytes = (
            info.vgprs,
            info.sgprs,
            plan.lds_bytes,
            info.scratch_bytes,
        )
        facts.vgpr_spills, facts.sgpr_spills = info.vgpr_spills, info.sgpr_spills
        facts.waves_per_compute_unit, facts.limited_by = waves, limit

    def _totals(self, dispatch: Dispatch) -> _Totals:
        kernel, target = dispatch.plan.kernel, dispatch.queue.agent.target.name
        key = (kernel.name, target, kernel.info.wave_size)
        if key not in self._kernels:
            self._kernels[key] = _Totals(pb.KernelProfile(kernel=key[0][:_MAX_NAME], target=target, wave_size=key[2]))
        return self._kernels[key]

    def add(self, count: Count) -> None:
        dispatch, loader = self.services.dispatch, self.services.loader
        instructions, kernel = self._totals(dispatch).instructions, dispatch.plan.kernel
        for site in count.stretch.sites:
            key, mnemonic, step = site.pc - kernel.image.base - kernel.info.entry, site.shape.mnemonic, site.step
            if key not in instructions or instructions[key].mnemonic != mnemonic:
                while key in instructions and instructions[key].mnemonic != mnemonic:  # another build of the kernel
                    key += 1 << 48
                place = loader.line(site.pc) or f"{mnemonic} at {loader.where(site.pc)}"
                operations = _operations(site.shape, kernel.info.wave_size)
                instructions.setdefault(key, _Instruction(mnemonic, str(site), place, operations))
            sums = instructions[key].sums
            sums[0] += count.executions
            sums[1] += count.lanes
            if step.access_count:
                sums[2:] = sums[2] + step.conflict_cycles, sums[3] + step.bytes_requested, sums[4] + step.bytes_moved
                step.conflict_cycles = step.bytes_requested = step.bytes_moved = 0

    def report(self, *, listing: bool) -> pb.Profile:
        """The busiest kernels first. With `listing`, their instructions too, and all of their lines."""
        own = (each for each in self._kernels.values() if not fnmatchcase(each.facts.kernel, RUNTIME_KERNELS))
        ranked = sorted(own, key=lambda each: -sum(row.sums[0] for row in each.instructions.values()))
        profile, room = pb.Profile(), _MAX_LISTED if listing else 0
        for totals in ranked[:_MAX_KERNELS]:
            kernel, instructions = profile.kernels.add(), totals.instructions.values()
            kernel.CopyFrom(totals.facts)
            kernel.operations = sum(each.operations * each.sums[1] for each in instructions)
            kernel.instructions.extend(_rows((each.mnemonic, each.sums) for each in instructions))
            kernel.places.extend(_rows((each.place, each.sums) for each in instructions)[:_MAX_PLACES])
            busiest = sorted(totals.instructions.items(), key=lambda item: -item[1].sums[0])[:room]
            kernel.listing.extend(
                _row(each.text, each.place, each.sums) for _, each in sorted(busiest, key=lambda item: item[0])
            )
            room -= len(busiest)
        return profile


def _rows(items: Iterable[tuple[Line | str, list[int]]]) -> list[pb.ProfileRow]:
    grouped: defaultdict[Line | str, list[list[int]]] = defaultdict(list)
    for place, sums in items:
        grouped[place].append(sums)
    rows = (_row(str(place), place, list(map(sum, zip(*each, strict=True)))) for place, each in grouped.items())
    return sorted(rows, key=lambda row: -row.executions - row.lds_conflict_cycles)


def _row(name: str, place: Line | str, sums: list[int]) -> pb.ProfileRow:
    source = pb.SourceLine(file=place.file[-_MAX_NAME:], line=place.line) if isinstance(place, Line) else None
    return pb.ProfileRow(name=name[:_MAX_NAME], source=source, **dict(zip(_SUMS, sums, strict=True)))
