"""`bounds`: an access outside the slice that was passed, or past its array, or misaligned for its type.

Machine code knows neither arrays nor types. For those, the client has clang's sanitizers put in the tests, whose
handlers are empty functions, and this reports each call of one.
"""

import ctypes
from collections import defaultdict
from collections.abc import Sequence

from ...hsa.queue import Dispatch, Queue
from ...ir.values import U64, Value, select
from ...isa.block import Space
from ...memory import Allocation
from ...translator import tracing
from ..checker import Checker, Finding, callback
from ..native import Native
from ..records import Access, Event, How, words
from ..services import Services
from ..sites import Site, may_be_global

_HANDLERS = {
    "__ubsan_handle_local_out_of_bounds_minimal": "an index runs outside its __shared__, __device__ or private array",
    "__ubsan_handle_type_mismatch_minimal": "an access is misaligned for its type",
}
_CALL = len(_HANDLERS) + 1  # the other notes are the handlers, from 1
_MAX_SLICES, _MAX_ANNOUNCED = 64, 1 << 18


class Slice(ctypes.Structure):
    """From `start` to `end`, of the allocation from `first` to `last`."""

    _fields_ = words("start end first last")


class Bounds(Checker):
    name = "bounds"
    probes = (tracing.ACCESSES,)

    class DispatchState(ctypes.Structure):
        _fields_ = [*words("count"), ("slices", Slice * _MAX_SLICES)]

    class WaveState(ctypes.Structure):
        _fields_ = words("last_call")

    @classmethod
    def on_step(cls, n: Native, note: Value) -> None:
        with n.f.when(note == _CALL):
            n.wave_state.last_call = n.event.pc
        with n.f.when((note != _CALL) & (n.event.exec != 0)):
            n.report(cls.handled, n.wave_state.last_call, note)

    @classmethod
    def cares_for(cls, n: Native, window: Value, *, writes: bool) -> Value:
        f, state, found = n.f, n.dispatch_state, n.f.variable()
        with f.each(state.count) as index:
            part = f.record(Slice, state.at("slices") + index * ctypes.sizeof(Slice))
            found.value |= ((part.first >> 32 <= window) & (window <= part.last >> 32)).to(U64)
        return U64(found.value) != 0

    @classmethod
    def on_access(cls, n: Native) -> None:
        f, event, state = n.f, n.event, n.dispatch_state
        f.finish(0, event.space != Space.GLOBAL)
        size = select(n.is_a(How.SCALAR) & ~n.is_a(How.WRITES), 1, event.size)  # compilers widen those

        def is_outside(start: Value, end: Value) -> Value:
            """In an allocation that has slices, and in none of those."""
            concerned, inside = f.variable(), f.variable()
            with f.each(state.count) as index:
                part = f.record(Slice, state.at("slices") + index * ctypes.sizeof(Slice))
                concerned.value |= ((start < part.last) & (end > part.first)).to(start.type)
                inside.value |= ((start >= part.start) & (end <= part.end)).to(start.type)
            return concerned.value > inside.value  # type: ignore[no-any-return]

        window, (least, most) = n.window(), n.extremes()
        with f.when(is_outside(window | least, (window | most) + size)), f.each_bit(event.lanes) as lane:
            with f.when(is_outside(address := n.address_of(lane), address + size)):
                n.report(cls.left_slice, event.pc, 0, lane, address)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._announced: defaultdict[Queue, dict[int, Sequence[int]]] = defaultdict(dict)

    def announce(self, queue: Queue, index: int, extents: Sequence[int]) -> None:
        """The address and size of each array that a packet has for an argument."""
        if len(extents) <= 2 * _MAX_SLICES and len(self._announced[queue]) < _MAX_ANNOUNCED:
            self._announced[queue][index] = extents
            self.services.charge(_cost(extents))

    def queue_closed(self, queue: Queue) -> None:
        self.services.charge(-sum(map(_cost, self._announced.pop(queue, {}).values())))

    def started(self, dispatch: Dispatch) -> None:
        extents, find = self._announced[dispatch.queue].pop(dispatch.index, ()), self.services.memory.find
        self.services.charge(-_cost(extents))
        parts: defaultdict[Allocation | None, list[list[int]]] = defaultdict(list)
        for start, size in sorted(zip(extents[::2], extents[1::2], strict=False)):
            own = parts[find(start)]
            if own and start <= own[-1][1]:
                own[-1][1] = max(own[-1][1], start + size)
            else:
                own.append([start, start + size])
        for *_, pointer in dispatch.pointers() if extents else ():
            if pointer not in extents[::2]:  # a bare address gives the kernel the whole allocation
                parts.pop(find(pointer), None)
        state = self.services.dispatch_state(self, self.DispatchState, dispatch)
        for allocation, own in parts.items():
            for start, end in own if allocation else ():
                assert allocation
                if end - start == allocation.size:  # what leaves that faults
                    continue
                state.slices[state.count] = Slice(start, end, allocation.address, allocation.address + allocation.size)
                state.count += 1

    def wants(self, site: Site, access: Access) -> bool:
        return may_be_global(access)

    def note(self, site: Site) -> int:
        if site.shape.mnemonic.startswith(("s_swappc", "s_call")):
            return _CALL
        image = self.services.loader.image_at(site.pc)
        starts = [symbol[0] if image and (symbol := image.symbol(name)) else 0 for name in _HANDLERS]
        return starts.index(site.pc) + 1 if site.pc in starts else 0

    @callback
    def handled(self, event: Event, call: int, note: int) -> Finding:
        return Finding(list(_HANDLERS.values())[note - 1], call)

    @callback
    def left_slice(self, event: Event, pc: int, _: int, lane: int, address: int) -> Finding:
        state = self.services.dispatch_state(self, self.DispatchState, self.services.dispatch)
        near = min(state.slices[: state.count], key=lambda each: max(each.start - address, address - each.end))
        place = f"{near.start - address} bytes before the start" if address < near.start else "past the end"
        place = f"{address - near.end} bytes {place}" if address >= near.end else place
        what = f"{'store' if event.how & How.WRITES else 'load'} of {event.size} bytes"
        message = f"{what} {place} of the slice that was passed ({near.end - near.start:,} bytes at {near.start:#x})"
        return Finding(message, pc, lane, address)


def _cost(extents: Sequence[int]) -> int:
    return 64 * len(extents)
