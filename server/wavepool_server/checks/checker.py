"""The interface that every checker implements.

A checker is one class with two halves. Its *native half* is the class methods that take a `Native`: they run in a
translator, and emit the code that waves' threads run. Its *engine half* is the rest: it runs in the worker, hears of
dispatches and of the host, answers the native half's questions, and puts findings in words. Every hook does nothing
unless it is overridden, and costs nothing then.
"""

import ctypes
import zlib
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from ..hsa.watcher import PacketWatcher
from ..ir.values import BOOL, Operand, Value
from ..memory.watcher import Watcher
from ..translator.runtime.routines import Record, Routine

if TYPE_CHECKING:
    from ..hsa.loader import Image
    from .native import Native
    from .records import Access, Event
    from .services import Services
    from .sites import Described, Site

Method = TypeVar("Method", bound=Callable[..., object])


class Finding(NamedTuple):
    message: str
    pc: int
    lane: int | None = None  # by default the first active one
    address: int | None = None  # in device memory
    other_pc: int | None = None
    other: str = "the other instruction is"  # what the message says before "at"
    wave: int | None = None  # by default the one that is running


class Geometry(NamedTuple):
    """Of a workgroup."""

    waves: int
    width: int
    lds_bytes: int
    scratch_bytes: int  # of each work-item


class Range(NamedTuple):
    """Part of an access to device memory, in which neighbouring lanes have neighbouring dwords."""

    address: Value
    length: Value
    data: Value  # where the trace has what is stored
    continues: Operand  # whether another part has come before it


class Glance(NamedTuple):
    """What a checker can see of a stretch before there is an event."""

    f: Routine
    position: int  # the checker's index
    stretch: Record
    group_state: Record
    wave_state: Record


class NoState(ctypes.Structure):
    _fields_ = []


def tag_of(method: Callable[..., object]) -> int:
    return zlib.crc32(method.__name__.encode()) << 8


def callback(method: Method) -> Method:
    """Marks a method that the native half may `ask`, `tell` or `report` to. It takes the Event and some integers.

    Such methods run on the waves' threads, one at a time, so they must not allocate or free device memory.
    """
    method.is_callback = True  # type: ignore[attr-defined]
    return method


class Checker(Watcher, PacketWatcher):
    name: ClassVar[str]
    always_a_bug: ClassVar[bool] = True  # whether "all" includes it
    probes: ClassVar[tuple[str, ...]] = ()  # see `translator.tracing`; with none, it has no native half
    needs: ClassVar[tuple[type["Checker"], ...]] = ()  # services, whose hooks run after its own
    # Whether its notes and accesses matter only in a stretch for which `on_stretch` sets `Event.thorough`.
    steps_are_rare: ClassVar[bool] = False
    single_threaded: ClassVar[bool] = False

    # Its native state. That of a workgroup or a wave is zero when it starts.
    SessionState: ClassVar[type[ctypes.Structure]] = NoState
    DispatchState: ClassVar[type[ctypes.Structure]] = NoState
    GroupState: ClassVar[type[ctypes.Structure]] = NoState
    WaveState: ClassVar[type[ctypes.Structure]] = NoState

    @classmethod
    def area_bytes(cls, geometry: Geometry) -> int:
        """More memory for each resident workgroup. It starts as zeros, and then keeps what earlier ones left."""
        return 0

    # The native half. A wave's events come in program order, shortly after the instructions have run.

    @classmethod
    def on_group(cls, n: "Native") -> None:
        """A workgroup has started."""

    @classmethod
    def on_barrier(cls, n: "Native") -> None:
        """A workgroup has passed a barrier, or several with nothing between them that a checker wants."""

    @classmethod
    def on_stretch(cls, n: "Native") -> None:
        """A straight run of instructions has run, whose steps come next."""

    @classmethod
    def at_a_glance(cls, glance: Glance) -> Value:
        """A short cut past `on_stretch`, which follows unless this holds. It saves making an event."""
        return BOOL(0)

    @classmethod
    def before_step(cls, n: "Native") -> None:
        """For every instruction while the wave is stepping, as is `after_step`."""

    @classmethod
    def on_step(cls, n: "Native", note: Value) -> None:
        """An instruction for which `note` has answered other than zero."""

    @classmethod
    def cares_for(cls, n: "Native", window: Value, *, writes: bool) -> Value:
        """Whether `on_access` has any use for loads or writes in a window. An answer holds for a slice."""
        return BOOL(1)

    @classmethod
    def on_range(cls, n: "Native", part: Range) -> Value:
        """A short cut past `on_access`, which follows unless this holds for every part of the access. Of the event's
        access, only `how` has been filled in."""
        return BOOL(0)

    @classmethod
    def on_lds_loads(cls, n: "Native") -> Value:
        """A short cut past `on_access`, for a stretch of which only loads from LDS are wanted: `Native.accesses`.
        They follow one by one unless this holds for every checker."""
        return BOOL(0)

    @classmethod
    def on_access(cls, n: "Native") -> None:
        """One of an instruction's accesses, for its lanes in one space: GLOBAL, LDS or SCRATCH."""

    @classmethod
    def after_step(cls, n: "Native") -> None: ...

    # The engine half, beside the hooks of the two base classes.

    def __init__(self, services: "Services") -> None:
        self.services = services
        self.memo = services.new_memo(type(self))
        """The answers to `Native.ask`, which stand until the checker clears them."""
        self.watchers: list[PacketWatcher] = [self]

    @callback
    def is_programs(self, event: "Event") -> bool:
        """Whether an access is to the program's own memory. An answer holds for 16 MiB."""
        lane = (event.lanes & -event.lanes).bit_length() - 1
        return self.services.is_programs(self.services.memory.find(self.services.address_of(event, lane)))

    @classmethod
    def overrides(cls, hook: str) -> bool:
        """One of the native half's."""
        return getattr(cls, hook).__func__ is not getattr(Checker, hook).__func__

    def wants_stretch(self, stretch: "Described") -> bool:
        """Whether `on_stretch` has any use for it."""
        return self.overrides("on_stretch")

    def wants(self, site: "Site", access: "Access") -> bool:
        """Whether `on_access` has any use for it. One that has `after_step` gets all while the wave is stepping."""
        return self.overrides("on_access")

    def note(self, site: "Site") -> int:
        """What `on_step` should be told whenever this instruction has run, in 32 bits."""
        return 0

    def described(self, stretch: "Described") -> None:
        """A stretch has run for the first time."""

    def slice_ended(self) -> None:
        """No wave is running, and `Services.dispatch` is the one whose were."""

    def code_dropped(self) -> None:
        """Some sites and stretches are gone."""

    def unloading(self, image: "Image") -> None: ...

    def finish(self) -> None:
        """The session is about to close."""
