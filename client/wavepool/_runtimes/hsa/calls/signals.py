"""Signals, their groups and handlers, and the timestamps that they carry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from wavepool._runtimes.hsa.calls.registry import CALLS, Caller, call
from wavepool._runtimes.hsa.runtime import Runtime
from wavepool._runtimes.hsa.signals import CONDITIONS, Handler, Signal, Update, signed
from wavepool._runtimes.hsa.status import Refusal, Status, require
from wavepool.v1.session_pb2 import UpdateSignal

_GPU_ONLY, _IPC = 1, 2
_TIMED_OUT = (1 << 32) - 1
_ENDLESS_NS = 1 << 56
_POSTED = (
    UpdateSignal.OPERATION_EXCHANGE,
    UpdateSignal.OPERATION_ADD,
    UpdateSignal.OPERATION_SUBTRACT,
    UpdateSignal.OPERATION_AND,
    UpdateSignal.OPERATION_OR,
    UpdateSignal.OPERATION_XOR,
)
_ADD_HANDLER = len(_POSTED)


@dataclass(eq=False)
class _Group:
    unknown: ClassVar = Status.INVALID_SIGNAL_GROUP
    signals: list[Signal]


@call
def hsa_signal_create(c: Caller, value: int, count: int, consumers: int, result: int) -> None:
    hsa_amd_signal_create(c, value, count, consumers, 0, result)


@call
def hsa_amd_signal_create(c: Caller, value: int, count: int, consumers: int, attributes: int, result: int) -> None:
    require(result)
    require(not attributes & _IPC, reason="signals cannot be shared between processes")
    nodes = [] if attributes & _GPU_ONLY else c.agents(consumers, count)
    require(len(set(nodes)) == len(nodes))
    interrupts = not attributes & _GPU_ONLY and (not nodes or c.runtime.nodes[0] in nodes)
    signal = c.runtime.signals.create(c.thread, signed(value), interrupts)
    c.process.pack("Q", result, signal.handle)


@call
def hsa_signal_destroy(c: Caller, handle: int) -> None:
    with c.runtime.lock:
        c.runtime.signals.destroy(c.runtime.signals.get(handle))


def _update(runtime: Runtime, handle: int, update: Update) -> int:
    with runtime.lock:
        if signal := runtime.signals.find(handle):
            return runtime.signals.update(signal, update)
        ring = runtime.queues.doorbells.get(handle)
        if ring is None or update.operation != UpdateSignal.OPERATION_EXCHANGE:
            raise Refusal(
                Status.INVALID_SIGNAL, "a doorbell takes only stores" if ring else f"{handle:#x} is no signal"
            )
        old = ring.doorbell
        runtime.queues.ring_doorbell(ring, update.value)
        return old


def carry_out_posts(runtime: Runtime, posts: list[tuple[int, ...]]) -> None:
    """Updates that return nothing, doorbells among them. Together they make one message to the server."""
    doorbells: dict[int, int] = {}  # They go last, as if the device were slow, which saves telling it of each update.
    with runtime.lock, runtime.batch():
        for kind, handle, *arguments in posts:
            if kind == _ADD_HANDLER:
                _add_handler(runtime, handle, *arguments)
            elif _POSTED[kind] == UpdateSignal.OPERATION_EXCHANGE and handle in runtime.queues.doorbells:
                doorbells[handle] = max(signed(arguments[0]), doorbells.get(handle, -1))
            else:
                _update(runtime, handle, Update(_POSTED[kind], signed(arguments[0])))
        for handle, index in doorbells.items():
            runtime.queues.ring_doorbell(runtime.queues.doorbells[handle], index)


@call
def signal_exchange(c: Caller, handle: int, value: int) -> int:
    return _update(c.runtime, handle, Update(UpdateSignal.OPERATION_EXCHANGE, signed(value), 0, True))


@call
def signal_cas(c: Caller, handle: int, expected: int, value: int) -> int:
    return _update(
        c.runtime, handle, Update(UpdateSignal.OPERATION_COMPARE_AND_SWAP, signed(value), signed(expected), True)
    )


@call
def hsa_amd_signal_value_pointer(c: Caller, handle: int, result: int) -> None:
    require(result)
    reason = "the signal must be made with HSA_AMD_SIGNAL_AMD_GPU_ONLY, or with no CPU among its consumers"
    signal = c.runtime.signals.get(handle)
    require(not signal.interrupts, reason=reason)
    with c.runtime.lock:
        c.runtime.signals.exposed.setdefault(signal, signal.value)
    c.process.pack("Q", result, handle + 8)


@call
def hsa_amd_signal_async_handler(c: Caller, handle: int, condition: int, bound: int, function: int, data: int) -> None:
    with c.runtime.lock:
        _add_handler(c.runtime, handle, condition, bound, function, data)


def _add_handler(runtime: Runtime, handle: int, condition: int, bound: int, function: int, data: int) -> None:
    require(function and condition < len(CONDITIONS))
    signal = runtime.signals.get(handle)
    require(signal.interrupts, Status.INVALID_SIGNAL, "a signal that only GPUs consume cannot have a handler")
    runtime.signals.handlers.append(Handler(signal, CONDITIONS[condition], signed(bound), function, data))
    runtime.wake_callbacks()


@call
def hsa_amd_async_function(c: Caller, function: int, data: int) -> None:
    require(function)
    with c.runtime.lock:
        c.runtime.call_back(lambda thread: thread.run(function, data))


def _wait(
    c: Caller, signals: Sequence[Signal | None], conditions: int, bounds: int, ticks: int, enough: int
) -> dict[int, int]:
    """Until `enough` signals have met their conditions, not necessarily at once. Their values, by index."""
    kinds, limits = c.process.unpack(f"{len(signals)}I", conditions), c.process.unpack(f"{len(signals)}q", bounds)
    require(all(kind < len(CONDITIONS) for kind in kinds))
    met: dict[int, int] = {}

    def look() -> bool:
        for index, signal in enumerate(signals):
            if signal and CONDITIONS[kinds[index]](value := signal.value, limits[index]):
                met.setdefault(index, value)
        return len(met) >= enough

    with c.runtime.lock:
        c.runtime.wait_until(look, ticks / 1e9 if ticks < _ENDLESS_NS else None)
    return met


def _valid_ones(c: Caller, handles: int, count: int) -> list[Signal | None]:
    return [c.runtime.signals.find(handle) for handle in c.process.unpack(f"{count}Q", handles)]


@call
def hsa_amd_signal_wait_any(
    c: Caller, count: int, handles: int, conditions: int, bounds: int, timeout: int, state: int, result: int
) -> int:
    signals = _valid_ones(c, handles, count)
    met = _wait(c, signals, conditions, bounds, timeout, int(any(signals)))
    if met and result:
        c.process.pack("q", result, met[min(met)])
    return min(met, default=_TIMED_OUT)


@call
def hsa_amd_signal_wait_all(
    c: Caller, count: int, handles: int, conditions: int, bounds: int, timeout: int, state: int, results: int
) -> int:
    signals = _valid_ones(c, handles, count)
    wanted = count - signals.count(None)
    met = _wait(c, signals, conditions, bounds, timeout, wanted)
    if results:
        c.process.pack(f"{count}q", results, *(met.get(index, 0) for index in range(count)))
    return 0 if len(met) == wanted else _TIMED_OUT


@call
def hsa_signal_group_create(c: Caller, count: int, handles: int, agent_count: int, agents: int, result: int) -> None:
    require(count)
    c.agents(agents, agent_count)
    c.give(result, _Group([c.runtime.signals.get(handle) for handle in c.process.unpack(f"{count}Q", handles)]))


@call
def hsa_signal_group_destroy(c: Caller, group: int) -> None:
    c.runtime.handles.drop(c.get(_Group, group))


@call
def hsa_signal_group_wait_any_scacquire(
    c: Caller, group: int, conditions: int, bounds: int, state: int, signal: int, value: int
) -> None:
    signals = c.get(_Group, group).signals
    require(signal and value)
    index, seen = min(_wait(c, signals, conditions, bounds, _ENDLESS_NS, 1).items())
    c.process.pack("Q", signal, signals[index].handle)
    c.process.pack("q", value, seen)


CALLS["hsa_signal_group_wait_any_relaxed"] = hsa_signal_group_wait_any_scacquire


@call
def hsa_amd_profiling_set_profiler_enabled(c: Caller, queue: int, enable: int) -> None:
    """Timestamps are always kept."""
    require(queue, Status.INVALID_QUEUE)
    c.runtime.queues.get(queue)


@call
def hsa_amd_profiling_async_copy_enable(c: Caller, enable: int) -> None:
    """Timestamps are always kept."""


def _system_time(c: Caller, server_ns: int) -> int:
    return (server_ns + c.runtime.queues.clock_offset_ns) % (1 << 64) if server_ns else 0


@call
def hsa_amd_profiling_get_dispatch_time(c: Caller, agent: int, signal: int, result: int) -> None:
    c.gpu(agent)
    c.process.pack("2Q", result, *(_system_time(c, moment) for moment in c.runtime.signals.get(signal).times))


@call
def hsa_amd_profiling_get_async_copy_time(c: Caller, signal: int, result: int) -> None:
    times = c.runtime.signals.get(signal).times
    require(any(times), Status.ERROR)  # No copy has completed it.
    c.process.pack("2Q", result, *times)


@call
def hsa_amd_profiling_convert_tick_to_system_domain(c: Caller, agent: int, tick: int, result: int) -> None:
    c.process.pack("Q", result, _system_time(c, tick * 10**9 // c.gpu(agent).timestamp_hz))
