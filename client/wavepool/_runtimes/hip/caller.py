"""What every call is given, and the table of calls."""

import ctypes
from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.program import Handled, Program
from wavepool._runtimes.hip.runtime import Runtime
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.hip.streams import Device, Stream
from wavepool._runtimes.hip.work import Work
from wavepool._runtimes.process import Thread

Call = Callable[..., int | None]
"""Takes a Caller and the C arguments, as unsigned words. Returns None for success, or its result, or raises Refusal."""

CALLS: dict[str, Call] = {}

_Call = TypeVar("_Call", bound=Call)
_H = TypeVar("_H", bound=Handled)
_Record = TypeVar("_Record", bound=ctypes.Structure | ctypes.Union)


def call(function: _Call) -> _Call:
    CALLS[function.__name__] = function
    return function


def also(*names: str) -> Callable[[_Call], _Call]:
    """Registers a call under further names. Arguments that it has no parameter for are dropped."""

    def register(function: _Call) -> _Call:
        CALLS.update(dict.fromkeys(names, function))
        return call(function)

    return register


def signed(word: int) -> int:
    return word - (word >> 63 << 64)


class Sessions(Protocol):
    """Has the process's one session, or opens it."""

    runtime: Runtime | None

    def start(self, thread: Thread) -> Runtime: ...


class Caller:
    """A thread of the program, with the state that HIP keeps for each."""

    def __init__(self, thread: Thread, program: Program, sessions: Sessions) -> None:
        self.thread, self.program, self.process = thread, program, program.process
        self.call = ""
        self.per_thread = False
        """Whether stream 0 is the thread's own, in the current call."""
        self._device_number = 0
        self.contexts: list[Device] = []
        self.capture_mode: int = abi.hipStreamCaptureModeGlobal
        self._sessions = sessions
        self._own_streams: dict[Device, Stream] = {}

    @property
    def runtime(self) -> Runtime:
        """The session opens when a call first needs it."""
        return self._sessions.start(self.thread)

    @property
    def started(self) -> bool:
        return self._sessions.runtime is not None

    @property
    def device(self) -> Device:
        return self.runtime.devices[self._device_number]

    def choose(self, device: Device) -> None:
        if device.number != self._device_number:
            self._device_number = device.number
            self.program.withdraw_plans()

    def device_at(self, number: int, otherwise: int = Status.hipErrorInvalidDevice) -> Device:
        devices = self.runtime.devices
        require(0 <= number < len(devices), otherwise, f"there is no device {signed(number)}")
        return devices[number]

    # Handles and the program's memory

    def get(self, kind: type[_H], handle: int, otherwise: int = Status.hipErrorInvalidValue) -> _H:
        return self.program.get(kind, handle, otherwise)

    def give(self, address: int, thing: Handled) -> None:
        require(address)
        self.put("Q", address, self.program.handle(thing))

    def put(self, layout: str, address: int, *values: float | bytes) -> None:
        self.process.pack(layout, address, *values)

    def offer(self, layout: str, address: int, *values: float | bytes) -> None:
        """For a result that the program may decline with a null pointer."""
        if address:
            self.put(layout, address, *values)

    def words(self, address: int, count: int, layout: str = "Q") -> tuple[int, ...]:
        require(count < 1 << 28)
        return self.process.unpack(f"{count}{layout}", address)

    def handles(self, things: Iterable[Handled]) -> list[int]:
        return [self.program.handle(thing) for thing in things]

    def read(self, kind: type[_Record], address: int, index: int = 0) -> _Record:
        require(address)
        size = ctypes.sizeof(kind)
        return kind.from_buffer_copy(self.process.read(address + index * size, size))  # type: ignore[return-value]

    def write(self, address: int, record: ctypes.Structure | ctypes.Union) -> None:
        self.process.write(address, bytes(record))

    def note_allocation(self, address: int) -> int:
        """Remembers where the program is, in case a fault names the block."""
        self.runtime.origins.allocated(address, self.thread)
        return address

    # Streams and capture

    def stream(self, handle: int, otherwise: int = Status.hipErrorContextIsDestroyed) -> Stream:
        if handle > abi.hipStreamPerThread:
            return self.get(Stream, handle, otherwise)
        device = self.device
        if handle == abi.hipStreamLegacy or not (handle or self.per_thread):
            return device.null_stream
        return self._own_streams.get(device) or self._own_streams.setdefault(device, Stream(device))

    def submit(self, stream: Stream, work: Work) -> None:
        if capture := self.runtime.capture_of(stream):
            capture.record(stream, work)
        else:
            work.enqueue(stream)

    def forbid_if_unsafe(self) -> None:
        """For a call that a graph could not replay, such as hipMalloc. The capture modes say when that matters."""
        if self.capture_mode == abi.hipStreamCaptureModeRelaxed:
            return
        everywhere = self.capture_mode == abi.hipStreamCaptureModeGlobal
        affected = [
            capture
            for capture in self.runtime.captures
            if (capture.owner is self and capture.mode != abi.hipStreamCaptureModeRelaxed)
            or (everywhere and capture.mode == abi.hipStreamCaptureModeGlobal)
        ]
        for capture in affected:
            capture.invalidate()
        if affected:
            raise Refusal(Status.hipErrorStreamCaptureUnsupported, "a stream is being captured")

    def forbid_during_capture(self, status: int) -> None:
        """For a call that waits for the whole device or uses the null stream."""
        for capture in self.runtime.captures:
            capture.invalidate()
        require(not self.runtime.captures, status, "a stream is being captured")
