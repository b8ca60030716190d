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
from typing import Any

from wavepool._api.connect import open_session
from wavepool._api.session import Session
from wavepool._wire.waiting import Driver, Steps

__all__ = ["connect"]


def connect(url: str | None = None, **options: Any) -> "_Connecting":
    """Takes what `wavepool.connect` does. Use it with `async with`, or await it and close the session later."""
    return _Connecting(url, options)


class _Connecting:
    def __init__(self, url: str | None, options: dict[str, Any]) -> None:
        self._url = url
        self._options = options

    def __await__(self) -> Generator[Any, None, Any]:
        return self._open().__await__()

    async def __aenter__(self) -> Any:
        self._session = await self._open()
        return self._session

    async def __aexit__(self, *exception: Any) -> None:
        await self._session.__aexit__(*exception)

    async def _open(self) -> Session:
        loop = asyncio.get_running_loop()
        # On a thread, since it may start a server and read files.
        opening = loop.run_in_executor(
            None, functools.partial(open_session, _LoopDriver(loop), self._url, **self._options)
        )
        try:
            return await asyncio.shield(opening)
        except asyncio.CancelledError:
            opening.add_done_callback(_abandon)
            raise


def _abandon(opening: "asyncio.Future[Session]") -> None:
    if not opening.cancelled() and not opening.exception():
        opening.get_loop().run_in_executor(None, opening.result().__exit__, asyncio.CancelledError)


class _Done:
    def __await__(self) -> Generator[Any, None, None]:
        yield from ()


class _LoopDriver(Driver):
    blocking = False

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop

    async def run(self, steps: Steps[Any]) -> Any:  # type: ignore[override]
        loop = asyncio.get_running_loop()
        try:
            while True:
                try:
                    pending, seconds = next(steps)
                except StopIteration as stop:
                    return stop.value
                woken = asyncio.Event()
                wake = functools.partial(_set_from_thread, loop, woken)
                wakers = pending._watch(wake)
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
