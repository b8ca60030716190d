"""Says who waits for what in a session that is stuck, or whose client has lost patience."""

import graphlib
from collections.abc import Iterable

from wavepool.v1 import session_pb2 as pb
from wavepool_server.engine import Engine
from wavepool_server.hsa.loader import Loader
from wavepool_server.hsa.queue import INVALID, Queue
from wavepool_server.hsa.waits import SignalBoard
from wavepool_server.memory.signals import VALUE

_MAX_LINES, _MAX_LINE, _MAX_SOURCES = 100, 2000, 10

Completers = dict[int, list[tuple[Queue, int]]]
"""By signal, the queues and packets that would complete it."""


def explain(
    diagnosis: pb.Diagnosis,
    queues: Iterable[Queue],
    awaited: list[int],
    board: SignalBoard,
    loader: Loader,
    engine: Engine,
) -> None:
    """`awaited` are the signals that the client is waiting on."""

    def where(pc: int) -> str:
        line = loader.line(pc)
        source = line and pb.SourceLine(file=line.file, line=line.line)
        if source and len(diagnosis.sources) < _MAX_SOURCES and source not in diagnosis.sources:
            diagnosis.sources.append(source)
        return loader.where(pc)

    busy = [queue for queue in queues if queue.running or queue.read_index < queue.write_index]
    completers: Completers = {}
    for queue in busy:
        for index, handle in queue.completion_signals():
            completers.setdefault(handle, []).append((queue, index))
    lines = _cycle(busy, completers)
    for queue in busy:
        if len(lines) > _MAX_LINES:
            break
        for dispatch in queue.running.values():
            lines.append(f"{dispatch} on {queue.agent.name} {'cannot go on' if diagnosis.stuck else 'has not ended'}:")
            lines += (f"  {line}" for line in engine.explain(dispatch.run, where))
        lines += _head(queue, completers, board)
    lines += (f"the client waits on {_signal(handle, completers, board)}" for handle in awaited[:10])
    if not busy:
        lines.append("no queue has any work")
    if len(lines) > _MAX_LINES:
        lines[_MAX_LINES:] = ["and more"]
    diagnosis.explanation.extend(line[:_MAX_LINE] for line in lines)


def _head(queue: Queue, completers: Completers, board: SignalBoard) -> list[str]:
    waiting = queue.write_index - queue.read_index
    packet = f"packet {queue.read_index} of {queue}"
    if not waiting:
        return []
    if queue.head()[0] == INVALID:
        return [f"{packet} has the type INVALID, so the queue waits for its header to be published"]
    if not queue.barrier:
        return [f"{packet}{f' and {waiting - 1} after it wait' if waiting > 1 else ' waits'} for that to end"]
    barrier = queue.barrier
    if not barrier.unmet:
        return [f"{packet} is a barrier-OR with no signal, which is never met"]
    lines = [f"{packet}, a {barrier.packet.name}, waits for {'each' if barrier.packet.needs_all else 'one'} of:"]
    for handle, dependency in barrier.unmet.items():
        mask = "" if dependency.mask == -1 else f" & {dependency.mask % (1 << 64):#x}"
        lines.append(f"  value{mask} {dependency.symbol} {dependency.wanted} on {_signal(handle, completers, board)}")
    return lines


def _signal(handle: int, completers: Completers, board: SignalBoard) -> str:
    text = f"signal {handle:#x} (now {board.signals.live[handle][VALUE]})"
    if packets := completers.get(handle):
        names = " and ".join(f"packet {index} of {queue}" for queue, index in packets[:3])
        return f"{text}, which {names}{' and others' if len(packets) > 3 else ''} would complete"
    if error := board.failures.get(handle):
        return f"{text}, whose packet ended in {type(error).__name__}: {str(error).splitlines()[0]}"
    return f"{text}, which no queued packet completes"


def _cycle(queues: list[Queue], completers: Completers) -> list[str]:
    needs = {
        queue: {other: None for handle in queue.barrier.unmet for other, _ in completers.get(handle, ())}
        for queue in queues
        if queue.barrier
    }
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        if len(cycle) == 2:
            return [f"{cycle[0]} waits for a signal that one of its own later packets would complete"]
        chain = ", which waits for ".join(map(str, cycle[1:]))
        return [f"queues wait on each other's signals: {cycle[0]} waits for {chain}"]
    return []
