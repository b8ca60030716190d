"""Sessions and their agents."""

import atexit
import contextlib
import os
import warnings
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Self, Unpack, cast

import numpy as np
from typing_extensions import Buffer

from wavepool._api import array as _array
from wavepool._api import module as _module
from wavepool._api import queue as _queue
from wavepool._api import signal as _signal
from wavepool._api.agent_info import AgentInfo
from wavepool._api.array import Array, ElementType, Values
from wavepool._api.context import Context
from wavepool._api.debugger import Debugger
from wavepool._api.handle import Handle, Mode, operation, sends
from wavepool._api.module import Module
from wavepool._api.queue import DefaultQueue, Queue
from wavepool._api.signal import Signal
from wavepool._host import Handler
from wavepool._options import Options
from wavepool._reports.profile import KernelProfile
from wavepool._wire import transfer as _transfer
from wavepool._wire.waiting import Driver, Steps, block
from wavepool.errors import Error, Hazard, InvalidArgument
from wavepool.v1 import session_pb2 as pb

_DESTRUCTOR_SECONDS = 30.0


class Agent(AgentInfo[Mode]):
    """One emulated GPU."""

    def __init__(self, session: "Session[Mode]", position: int, message: pb.Agent) -> None:
        super().__init__(session.context, position, message)
        self.session = session
        self._default_queue = DefaultQueue(self)

    @operation
    def array(self, values: Values, *, name: str | None = None) -> Steps[Array[Mode]]:
        """A copy of `values` in device memory. `name` is for fault messages."""
        return _array.from_values(self, values, name)

    @operation
    def zeros(
        self, shape: int | Iterable[int], dtype: ElementType = np.float64, *, name: str | None = None
    ) -> Steps[Array[Mode]]:
        return _array.allocate(self, shape, dtype, name)

    @operation
    def empty(
        self, shape: int | Iterable[int], dtype: ElementType = np.float64, *, name: str | None = None
    ) -> Steps[Array[Mode]]:
        """Memory that counts as unwritten, so that the "global-uninit" checker reports a read of it."""
        return _array.allocate(self, shape, dtype, name, unwritten=True)

    @operation
    def load(
        self,
        source: str | os.PathLike[str] | bytes,
        *,
        init: bool = True,
        definitions: Mapping[str, int] | None = None,
        argument_types: bool = True,
        strict_target: bool = False,
    ) -> Steps[Module[Mode]]:
        """Loads a code object, a clang offload bundle, or a host binary that embeds one.

        With `init`, its constructors run now and its destructors when it or the session closes. `definitions`
        gives addresses to the symbols that it leaves undefined. A runtime that packs arguments itself saves time
        with `argument_types=False`. With `strict_target`, a lone object's xnack setting must fit the agent too.
        """
        request = pb.LoadModule(definitions=definitions, argument_types=argument_types, strict_target=strict_target)
        return _module.load(self._default_queue, source, init, request)

    @operation
    def queue(self, size: int = 1024, *, on_error: Callable[[Error], object] | None = None) -> Steps[Queue[Mode]]:
        """A queue whose ring holds `size` packets. `on_error` is told what stops it, and must not block."""
        return _queue.create(self, size, on_error)


class Session(Handle[Mode]):
    """A set of agents with their memory, signals and queues. Safe to share between threads."""

    def __init__(self, driver: Driver, url: str | None = None, **options: Unpack[Options]) -> None:
        self.context = Context(driver, url, options)
        opened = self.context.opened
        self.id: str = opened.session_id
        """What the server's logs call it."""
        self._connection = self.context.connection
        self.debugger = Debugger[Mode](self.context, self.context.stops)
        """Needs `connect(debug=True)`."""
        self._agents = [Agent(self, position, agent) for position, agent in enumerate(opened.agents)]
        _open_sessions[self.context] = cast(Session, self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        block(self._close(orderly=kind is None))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await cast(Awaitable[None], self.context.driver.call(self._close(orderly=kind is None)))

    def agents(self) -> list[Agent[Mode]]:
        return list(self._agents)

    def agent(self, target: str | None = None, index: int = 0) -> Agent[Mode]:
        """The `index`-th agent of a target, by default of the first on offer."""
        name = self._agents[0].target if target is None else str(target).partition(":")[0]
        found = [agent for agent in self._agents if agent.target == name]
        if not found:
            targets = ", ".join(dict.fromkeys(agent.target for agent in self._agents))
            raise InvalidArgument(f"unknown target {target!r}; the targets are {targets}")
        if index not in range(len(found)):
            raise InvalidArgument(f"no agent {index!r}: the session has {len(found)} of {name} (see devices=)")
        return found[index]

    @operation
    def signal(self, value: int = 1, *, on_change: Callable[[int], object] | None = None) -> Steps[Signal[Mode]]:
        """`on_change` is told each new value that the server sees, on a thread that it must not block."""
        return _signal.create(self.context, value, on_change)

    @sends
    def host_service(self, opcode: int, handler: Handler) -> None:
        """Has device calls of `wp_host_call(opcode, ...)` run `handler(request) -> reply`, once per active lane."""
        self.context.host.register(opcode, handler, loop=self.context.driver.loop)

    @operation
    def synchronize(self) -> Steps[None]:
        """Waits for the launches so far on the default queues, and raises any fault of theirs not yet reported."""
        return self.context.synchronize()

    @operation
    def profile(self) -> Steps[list[KernelProfile]]:
        """What each kernel has executed in the dispatches that have ended. Needs `connect(profile=True)`."""
        return self.context.reporting.profile(self._connection)

    @operation
    def findings(self) -> Steps[list[Hazard]]:
        """What the checkers have found so far in a session with `keep_going`, each place once."""
        return self.context.reporting.findings(self._connection)

    @operation
    def close(self) -> Steps[None]:
        """Stops every kernel at once, runs the modules' destructors, and frees everything."""
        return self._close(orderly=True)

    # Memory by address, for runtimes. None of these waits for a queue.

    @operation
    def allocate(self, nbytes: int, label: str | None = None) -> Steps[Array[Mode]]:
        return _array.allocate(self, nbytes, np.uint8, label)

    @operation
    def read_into(self, address: int, buffer: Buffer | np.ndarray) -> Steps[None]:
        view = memoryview(cast(Buffer, buffer)).cast("B")
        if view.readonly:
            raise InvalidArgument("the buffer to read into is read-only")
        return _transfer.download(self._connection, address, view)

    @operation
    def write(self, address: int, buffer: Buffer | np.ndarray) -> Steps[None]:
        data = np.frombuffer(cast(memoryview, buffer), np.uint8)
        return _transfer.upload(self._connection, address, data.size, _transfer.chunks(data, data.dtype), held=False)

    @operation
    def copy(self, destination: int, source: int, nbytes: int) -> Steps[None]:
        return _transfer.copy(self._connection, destination, source, nbytes)

    @operation
    def fill(self, address: int, nbytes: int, pattern: bytes) -> Steps[None]:
        return _transfer.fill(self._connection, address, nbytes, bytes(pattern))

    def _close(self, orderly: bool) -> Steps[None]:
        context, reporting = self.context, self.context.reporting
        with context.lock:
            if context.closed:
                return
            context.closed = True
            del _open_sessions[context]
        try:
            modules = [module for module in reversed(context.modules.values()) if orderly and module.has_destructors]
            if (modules or reporting.has_news) and not self._connection.error:
                for ring in list(context.rings.values()):
                    ring.destroy()
                for module in modules:
                    yield from module.run_destructors(_DESTRUCTOR_SECONDS)
                if reporting.has_news:
                    yield from reporting.gather(self._connection)
        finally:
            try:
                yield from self._connection.close()
            finally:
                context.release()
                leak = reporting.finish()
        for error in context.unreported.take() if orderly else ():
            warnings.warn(f"a launch failed, and nothing waited for it: {error}", RuntimeWarning, stacklevel=4)
        if leak and orderly:
            raise leak


_open_sessions: dict[Context, Session] = {}


def session_of(handle: Handle) -> Session:
    """The session of an array, say, which may not have been closed."""
    handle.context.connection.check()
    return _open_sessions[handle.context]


@atexit.register
def _close_at_exit() -> None:
    for session in list(_open_sessions.values()):
        with contextlib.suppress(Error):
            session.__exit__(SystemExit, None, None)
