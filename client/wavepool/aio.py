"""wavepool for asyncio: the same objects, whose methods are coroutines wherever they would block.

    async with wavepool.aio.connect() as session:
        gpu = session.agent("gfx942")
        kernel = (await gpu.load("saxpy.hsaco")).kernel("saxpy")
        x = await gpu.zeros(1024, np.float32)
        await kernel.launch(1024, 256, [2.0, x, x, 1024]).wait()

Calls that only send (`launch`, `dispatch`, `store`, `cancel`, `free`...) act at once, and may be awaited or not.
Awaiting a `launch` or a `dispatch` waits for room in the ring.
"""

import asyncio
import contextlib
import functools
from collections.abc import Generator
from typing import TYPE_CHECKING, TypeAlias, TypeVar, Unpack

from wavepool._api import array, debugger, module, queue, session, signal
from wavepool._api.connect import prepare
from wavepool._api.handle import Asyncio
from wavepool._options import Options
from wavepool._wire.waiting import Driver, Steps

__all__ = [
    "Agent",
    "Array",
    "Debugger",
    "Dispatch",
    "Kernel",
    "Module",
    "Queue",
    "Session",
    "Signal",
    "Stop",
    "connect",
]

_T = TypeVar("_T")

# For annotations. At run time they are the very classes of `wavepool`.
if TYPE_CHECKING:
    Agent: TypeAlias = session.Agent[Asyncio]
    Array: TypeAlias = array.Array[Asyncio]
    Debugger: TypeAlias = debugger.Debugger[Asyncio]
    Dispatch: TypeAlias = queue.Dispatch[Asyncio]
    Kernel: TypeAlias = module.Kernel[Asyncio]
    Module: TypeAlias = module.Module[Asyncio]
    Queue: TypeAlias = queue.Queue[Asyncio]
    Session: TypeAlias = session.Session[Asyncio]
    Signal: TypeAlias = signal.Signal[Asyncio]
    Stop: TypeAlias = debugger.Stop[Asyncio]
else:
    Agent, Array, Dispatch, Kernel = session.Agent, array.Array, queue.Dispatch, module.Kernel
    Module, Queue, Session, Signal = module.Module, queue.Queue, session.Session, signal.Signal
    Debugger, Stop = debugger.Debugger, debugger.Stop


def connect(url: str | None = None, **options: Unpack[Options]) -> "_Connecting":
    """Takes what `wavepool.connect` does. Use it with `async with`, or await it and close the session later."""
    return _Connecting(url, options)


class _Connecting:
    def __init__(self, url: str | None, options: Options) -> None:
        self._url = url
        self._options = options

    def __await__(self) -> Generator[object, None, Session]:
        return self._open().__await__()

    async def __aenter__(self) -> Session:
        self._session = await self._open()
        return self._session

    async def __aexit__(self, kind: type[BaseException] | None, *_: object) -> None:
        await self._session.__aexit__(kind)

    def _open_blocking(self, driver: Driver) -> Session:
        prepare(self._url, self._options)
        return Session(driver, self._url, **self._options)

    async def _open(self) -> Session:
        loop = asyncio.get_running_loop()
        # On a thread, since it may start a server and read files.
        opening = loop.run_in_executor(None, self._open_blocking, _LoopDriver(loop))
        try:
            return await asyncio.shield(opening)
        except asyncio.CancelledError:
            opening.add_done_callback(_abandon)
            raise


def _abandon(opening: "asyncio.Future[Session]") -> None:
    if not opening.cancelled() and not opening.exception():
        opening.get_loop().run_in_executor(None, opening.result().__exit__, asyncio.CancelledError)


class _Done:
    def __await__(self) -> Generator[object, None, None]:
        yield from ()


class _LoopDriver(Driver):
    blocking = False

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop

    async def call(self, steps: Steps[_T]) -> _T:
        loop = asyncio.get_running_loop()
        try:
            while True:
                try:
                    pending, seconds = next(steps)
                except StopIteration as stop:
                    return stop.value
                woken = asyncio.Event()
                wake = functools.partial(_set_from_thread, loop, woken)
                wakers = pending.watch(wake)
                timer = None if seconds is None else loop.call_later(seconds, woken.set)
                try:
                    if not pending.done:
                        await woken.wait()
                finally:
                    wakers.remove(wake)
                    if timer:
                        timer.cancel()
        finally:
            steps.close()

    def nothing(self) -> _Done:
        return _Done()


def _set_from_thread(loop: asyncio.AbstractEventLoop, event: asyncio.Event) -> None:
    with contextlib.suppress(RuntimeError):  # the loop has closed, so nothing waits any more
        loop.call_soon_threadsafe(event.set)
