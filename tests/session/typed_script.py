"""A user's script, for mypy alone to read."""

import asyncio
from typing import assert_type

import numpy as np

import wavepool
import wavepool.aio


def blocking(code: bytes) -> None:
    with wavepool.connect(check=["race"], seed=1) as session:
        assert_type(session, wavepool.Session)
        gpu = assert_type(session.agent("gfx942"), wavepool.Agent)
        x = assert_type(gpu.zeros(8, np.float32), wavepool.Array)
        module = assert_type(gpu.load(code), wavepool.Module)
        kernel = assert_type(module.kernel("saxpy"), wavepool.Kernel)
        dispatch = assert_type(kernel.launch(8, 8, [2.0, x, x[:4], 8]), wavepool.Dispatch)
        assert_type(dispatch.wait(timeout=1), None)
        assert_type(dispatch.seconds, float | None)
        assert_type(x[1:].numpy(), np.ndarray)
        signal = assert_type(session.signal(1), wavepool.Signal)
        with gpu.queue() as queue:
            assert_type(queue, wavepool.Queue)
            queue.barrier_and([signal], acquire="agent").cancel()
        assert_type(signal.wait(eq=0), int)
        assert_type(session.profile(), list[wavepool.KernelProfile])

        gpu.zeros("many")  # type: ignore[arg-type]
        dispatch.wait(timeout="soon")  # type: ignore[arg-type]
    wavepool.connect(sede=1)  # type: ignore[call-arg]
    wavepool.connect(seed="one")  # type: ignore[arg-type]
    wavepool.conect()  # type: ignore[attr-defined]


async def with_asyncio(code: bytes) -> None:
    assert_type(await wavepool.aio.connect(), wavepool.aio.Session)
    async with wavepool.aio.connect(check=["race"]) as session:
        gpu = assert_type(session.agent("gfx942"), wavepool.aio.Agent)
        x = assert_type(await gpu.zeros(8, np.float32), wavepool.aio.Array)
        module = assert_type(await gpu.load(code), wavepool.aio.Module)
        kernel = assert_type(module.kernel("saxpy"), wavepool.aio.Kernel)
        dispatch = assert_type(await kernel.launch(8, 8, [2.0, x, x, 8]), wavepool.aio.Dispatch)
        await kernel.launch(8, 8).wait()
        assert_type(await asyncio.create_task(x[1:].numpy()), np.ndarray)
        signal = assert_type(await session.signal(1), wavepool.aio.Signal)
        signal.store(0)
        await signal.store(0)
        async with await gpu.queue() as queue:
            assert_type(queue, wavepool.aio.Queue)
        assert_type(await signal.wait(eq=0), int)

        dispatch.wait()  # type: ignore[unused-coroutine]
        print(gpu.zeros(8).shape)  # type: ignore[attr-defined]
    wavepool.aio.connect(sede=1)  # type: ignore[call-arg]
