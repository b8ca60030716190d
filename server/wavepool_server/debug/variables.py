"""Finds the variables that are in scope in one frame of a stopped wave, and where each lane keeps them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from elftools.dwarf.die import DIE
from elftools.dwarf.locationlists import BaseAddressEntry, LocationEntry

from wavepool.errors import InvalidArgument
from wavepool_server.debug import locations, types
from wavepool_server.debug.locations import OPTIMISED_OUT, Implicit, Lane, Location, Memory, Missing, Register, Unknown
from wavepool_server.debug.source import Source
from wavepool_server.debug.stack import Activation
from wavepool_server.debug.types import Type
from wavepool_server.engine.waves import Call, WaveView
from wavepool_server.isa.block import EXEC, PRIVATE_APERTURE, SCRATCH_WINDOW, VCC
from wavepool_server.loader.dwarf import Scope, inherited, name_of, number_of

_DECLARATIONS = ("DW_TAG_variable", "DW_TAG_formal_parameter")
_STACK_POINTER = 32
# DWARF's numbers for registers, from LLVM's AMDGPUUsage, and the first of ours that each run stands for.
_SCALARS = ((range(32, 96), 0), (range(1088, 1130), 64))
_MASKS = {1: (EXEC, 1), 17: (EXEC, 2), 512: (VCC, 1), 768: (VCC, 2)}
_VECTORS = ((range(1536, 1792), 0), (range(2048, 2304), 256), (range(2560, 2816), 0), (range(3072, 3328), 256))


class Variable(NamedTuple):
    type: Type
    places: list[Location]  # one for each lane


class LaneState:
    """A caller keeps only its stack registers: the others may have been saved anywhere."""

    def __init__(self, wave: WaveView, number: int, call: Call | None) -> None:
        self._wave, self.number, self._call = wave, number, call
        self.vectors_read: set[int] = set()

    def register(self, number: int) -> bytes:
        scalar = next((number - run.start + first for run, first in _SCALARS if number in run), None)
        if self._call:
            if scalar is None or not 0 <= scalar - _STACK_POINTER < len(self._call.stack_registers):
                raise Unknown(OPTIMISED_OUT)
            return self._call.stack_registers[scalar - _STACK_POINTER].to_bytes(4, "little")
        if scalar is not None or number in _MASKS:
            first, count = _MASKS[number] if scalar is None else (scalar, 1)
            return self._wave.scalars[first : first + count].tobytes()
        for run, first in _VECTORS:
            if number in run:
                self.vectors_read.add(index := number - run.start + first)
                return bytes(self._wave.vectors[index])
        raise Unknown(f"DWARF register {number} is not understood")

    def memory(self, address: int, size: int) -> bytes:
        try:
            return self._wave.read(address, size, self.number)
        except InvalidArgument as error:
            raise Unknown(str(error)) from None


class Variables:
    """To be used under `reading_dwarf`."""

    def __init__(self, wave: WaveView, activation: Activation) -> None:
        self._wave, self._activation = wave, activation
        self.lanes = [LaneState(wave, lane, activation.call) for lane in range(wave.width)]

    def locals(self) -> dict[str, Variable]:
        """Parameters first, and a name's innermost declaration alone."""
        declared = {name_of(entry): entry for scope in self._activation.frame.scopes for entry in _declared_in(scope)}
        ordered = sorted(declared.items(), key=lambda each: each[1].tag != "DW_TAG_formal_parameter")
        return {name: self._variable(entry) for name, entry in ordered if name}

    def find(self, name: str) -> Variable | None:
        scopes, source = self._activation.frame.scopes, self._activation.source
        for scope in reversed(scopes):
            if entry := next((each for each in _declared_in(scope) if name_of(each) == name), None):
                return self._variable(entry)
        if builtin := self._wave.coordinates().get(name):
            return Variable(types.DIM3, [Implicit(np.array(each, "<u4").tobytes()) for each in builtin])
        entries = source.globals.get(f"::{name}") or source.globals.get(name, []) if source else []
        entries = [each for each in entries if scopes and each.cu is scopes[0].entry.cu] or entries
        if len(entries) > 1:
            raise InvalidArgument(f"several variables are called {name!r}: give its namespace too")
        return self._variable(entries[0]) if entries else None

    def _variable(self, entry: DIE) -> Variable:
        type = types.type_of(entry)
        if holder := inherited(entry, "DW_AT_const_value"):
            value = holder.attributes["DW_AT_const_value"].value
            data = (value % (1 << 128)).to_bytes(16, "little") if isinstance(value, int) else bytes(value)
            return Variable(type, [Implicit(data)] * len(self.lanes))
        source, holder = self._activation.source, inherited(entry, "DW_AT_location")
        found = source and holder and _expression(holder, "DW_AT_location", self._activation.pc, source.base)
        if not (source and holder and found):
            return Variable(type, [Missing(OPTIMISED_OUT)] * len(self.lanes))
        (expression, span), unit = found, _Unit(holder, source, self._activation, self._wave)
        self.lanes[0].vectors_read.clear()
        places = [locations.locate(expression, type.size, lane, unit) for lane in self.lanes]
        locations.read(places[0], min(type.size, 256), self.lanes[0])
        if span and any(source.is_premature(register, span) for register in self.lanes[0].vectors_read):
            places = [Missing(OPTIMISED_OUT)] * len(places)
        if type.dtype == "b1" and self._may_be_lane_mask(places[0]):
            places = [Missing(OPTIMISED_OUT)] * len(places)
        return Variable(type, places)

    def _may_be_lane_mask(self, place: Location) -> bool:
        """A scalar register may hold a bool that all lanes share, or a bit for each."""
        scalars = [number for number in locations.registers_in(place) if not locations.is_vector(number)]
        return not self._activation.call and any(any(self.lanes[0].register(number)) for number in scalars)


class _Unit:
    def __init__(self, entry: DIE, source: Source, activation: Activation, wave: WaveView) -> None:
        self._entry, self._source, self._activation, self._wave = entry, source, activation, wave

    def address(self, value: int, *, indexed: bool) -> int:
        address = self._entry.dwarfinfo.get_addr(self._entry.cu, value) if indexed else value
        if not address:  # as the linker leaves what it has dropped
            raise Unknown(OPTIMISED_OUT)
        return self._source.base + address

    def integer_type(self, offset: int) -> tuple[int, bool]:
        entry = self._entry.cu.get_DIE_from_refaddr(self._entry.cu.cu_offset + offset)
        encoding, (_, _, bits) = number_of(entry, "DW_AT_encoding"), name_of(entry).rpartition("signed_")
        if encoding not in (2, 5, 6, 7, 8):
            raise Unknown("DW_OP_convert is understood only for integers")
        size = int(bits) if bits.isdigit() else 8 * number_of(entry, "DW_AT_byte_size")
        return max(1, min(size, 64)), encoding in (5, 6)

    def frame_base(self, lane: Lane) -> int:
        pc, function, called_by = self._activation.pc, self._activation.function, self._activation.called_by
        if pc < self._source.body(pc):
            raise Unknown("not known until its function's prologue has ended")
        found = function and _expression(function.entry, "DW_AT_frame_base", pc, self._source.base)
        if not found:
            if called_by:
                raise Unknown(OPTIMISED_OUT)
            return PRIVATE_APERTURE << 32  # a kernel's frame starts its stack
        base = locations.locate(
            found[0], 4, lane, _FrameBaseUnit(self._entry, self._source, self._activation, self._wave)
        )
        if isinstance(base, Memory) and base.address >> 32 != SCRATCH_WINDOW:
            return base.address
        if not isinstance(base, Register):
            raise Unknown(base.reason if isinstance(base, Missing) else "its frame base is not understood")
        offset = int.from_bytes(locations.read_all(base, 4, lane), "little")
        if called_by and offset < called_by.stack_registers[0]:
            raise Unknown("not known once its function's epilogue has begun")
        return PRIVATE_APERTURE << 32 | offset // self._wave.stack_scale


class _FrameBaseUnit(_Unit):
    def frame_base(self, lane: Lane) -> int:
        raise Unknown("its frame base refers to itself")


def _declared_in(scope: Scope) -> Iterator[DIE]:
    """With those of its abstract entry that this instance has lost, so that they still hide outer ones."""
    own = [entry for entry in scope.entry.iter_children() if entry.tag in _DECLARATIONS]
    yield from own
    if "DW_AT_abstract_origin" in scope.entry.attributes:
        names = {name_of(entry) for entry in own}
        origin = scope.entry.get_DIE_from_attribute("DW_AT_abstract_origin")
        yield from (each for each in origin.iter_children() if each.tag in _DECLARATIONS and name_of(each) not in names)


def _expression(entry: DIE, attribute: str, pc: int, load_base: int) -> tuple[bytes, range] | None:
    """If the attribute is a list of them: the one that holds at an address, and all the addresses where it does."""
    found, lists = entry.attributes.get(attribute), entry.dwarfinfo.location_lists()
    if found is None or not isinstance(found.value, int):
        return (bytes(found.value), range(0)) if found else None
    base = number_of(entry.cu.get_top_DIE(), "DW_AT_low_pc")
    for item in lists.get_location_list_at_offset(found.value, entry) if lists else ():
        if isinstance(item, BaseAddressEntry):
            base = item.base_address
        elif isinstance(item, LocationEntry):
            start = load_base + (0 if item.is_absolute else base)
            if pc in (span := range(start + item.begin_offset, start + item.end_offset)):
                return bytes(item.loc_expr), span
    return None
