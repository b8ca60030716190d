"""Capturing streams into graphs."""

import struct

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.caller import Caller, call
from wavepool._runtimes.hip.calls.graphs import members
from wavepool._runtimes.hip.capture import Capture
from wavepool._runtimes.hip.graphs import Graph
from wavepool._runtimes.hip.status import Refusal, Status, require


def _begin(c: Caller, stream: int, graph: Graph | None, mode: int) -> Capture:
    origin = c.stream(stream)
    require(origin is not origin.device.null_stream, Status.hipErrorStreamCaptureUnsupported)
    require(mode <= abi.hipStreamCaptureModeRelaxed)
    require(not c.runtime.capture_of(origin), Status.hipErrorIllegalState, "the stream is being captured already")
    c.runtime.captures.append(Capture(origin, graph or Graph(origin.device), mode, c))
    c.program.withdraw_plans()
    return c.runtime.captures[-1]


def _capture(c: Caller, stream: int) -> Capture:
    if capture := c.runtime.capture_of(c.stream(stream)):
        return capture
    raise Refusal(Status.hipErrorIllegalState, "the stream is not being captured")


@call
def hipStreamBeginCapture(c: Caller, stream: int, mode: int) -> None:
    _begin(c, stream, None, mode)


@call
def hipStreamBeginCaptureToGraph(
    c: Caller, stream: int, graph: int, dependencies: int, edges: int, count: int, mode: int
) -> None:
    require(not edges, Status.hipErrorNotSupported)
    chosen = c.get(Graph, graph)
    require(bool(dependencies) == bool(count))
    nodes = members(c, chosen, dependencies, count)
    _begin(c, stream, chosen, mode).join(c.stream(stream), nodes)


@call
def hipStreamEndCapture(c: Caller, stream: int, graph: int) -> None:
    require(graph)
    capture = _capture(c, stream)
    require(capture.origin is c.stream(stream), Status.hipErrorStreamCaptureUnmatched)
    require(
        capture.owner is c or capture.mode == abi.hipStreamCaptureModeRelaxed, Status.hipErrorStreamCaptureWrongThread
    )
    c.put("Q", graph, 0)
    try:
        capture.require_valid()
        require(capture.joined, Status.hipErrorStreamCaptureUnjoined)
        c.give(graph, capture.graph)
    finally:
        c.runtime.captures.remove(capture)
        c.program.take_back(c.thread, capture.lent)


@call
def hipStreamIsCapturing(c: Caller, stream: int, status: int) -> None:
    hipStreamGetCaptureInfo_v2(c, stream, status, 0, 0, 0, 0)


@call
def hipStreamGetCaptureInfo(c: Caller, stream: int, status: int, number: int) -> None:
    hipStreamGetCaptureInfo_v2(c, stream, status, number, 0, 0, 0)


@call
def hipStreamGetCaptureInfo_v2(
    c: Caller, stream: int, status: int, number: int, graph: int, dependencies: int, count: int
) -> None:
    require(status)
    chosen = c.stream(stream)
    if chosen is chosen.device.null_stream:
        blocking = any(each.blocking for capture in c.runtime.captures for each in capture.tails)
        require(not blocking, Status.hipErrorStreamCaptureImplicit)
    capture = c.runtime.capture_of(chosen)
    c.put("I", status, capture.status if capture else abi.hipStreamCaptureStatusNone)
    if capture and capture.status == abi.hipStreamCaptureStatusActive:
        tail = c.handles(capture.tails[chosen])
        c.offer("Q", number, capture.number)
        c.offer("Q", graph, c.program.handle(capture.graph))
        c.offer("Q", count, len(tail))
        if dependencies:
            c.program.take_back(c.thread, capture.lent)
            capture.lent = c.program.lend(c.thread, struct.pack(f"<{len(tail)}Q", *tail))
            c.put("Q", dependencies, capture.lent)


@call
def hipStreamUpdateCaptureDependencies(c: Caller, stream: int, dependencies: int, count: int, flags: int) -> None:
    capture = _capture(c, stream)
    require(flags <= abi.hipStreamSetCaptureDependencies and count <= len(capture.graph.nodes))
    nodes = members(c, capture.graph, dependencies, count)
    if flags == abi.hipStreamSetCaptureDependencies:
        capture.restart(c.stream(stream))
    capture.join(c.stream(stream), nodes)


@call
def hipThreadExchangeStreamCaptureMode(c: Caller, mode: int) -> None:
    (wanted,) = c.words(mode, 1, "I")
    require(wanted <= abi.hipStreamCaptureModeRelaxed)
    c.put("I", mode, c.capture_mode)
    c.capture_mode = wanted
