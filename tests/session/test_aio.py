import asyncio

import numpy as np
import pytest

import wavepool
import wavepool.aio


async def test_a_kernel_runs(code):
    async with wavepool.aio.connect() as session:
        gpu = session.agent("gfx942")
        module, x = await asyncio.gather(gpu.load(code), gpu.array(np.arange(1 << 20, dtype=np.int32)))
        await module.kernel("add").launch(8, 8, [x, 5, 8]).wait()
        assert (await x.numpy())[:10].tolist() == [5, 6, 7, 8, 9, 10, 11, 12, 8, 9]
        with pytest.raises(wavepool.KernelFault):
            await module.kernel("trap").launch(1, 1).wait()


async def test_waits_leave_the_loop_free_and_can_be_cancelled():
    session = await wavepool.aio.connect()
    signal = await session.signal(0)
    waits = [asyncio.create_task(signal.wait(ge=n)) for n in range(1, 101)]
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(signal.wait(lt=0), 0.01)
    with pytest.raises(wavepool.Timeout):
        await signal.wait(lt=0, timeout=0.01)
    for _ in waits:
        await signal.add(1)
    assert await asyncio.gather(*waits) == list(range(1, 101))
    await session.close()


async def test_awaiting_a_dispatch_waits_for_room(code):
    async with wavepool.aio.connect() as session:
        gpu = session.agent()
        add, x, gate = (await gpu.load(code)).kernel("add"), await gpu.zeros(1, np.int32), await session.signal(1)

        async def produce():
            for _ in range(20):
                await queue.dispatch(add, 1, 1, [x, 1, 1])

        async with await gpu.queue(4) as queue:
            queue.barrier_and([gate])
            producer = asyncio.create_task(produce())
            await asyncio.sleep(0.05)
            assert not producer.done() and queue.write_index == 5
            gate.store(0)
            await producer
            await queue.wait()
        assert (await x.numpy())[0] == 20
