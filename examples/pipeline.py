"""A two-queue pipeline. One queue fills a pair of buffers in turn while the other adds them up.

Signals and barrier packets keep the order, so the host queues all the work and waits only once.
"""

from pathlib import Path

import numpy as np

import wavepool

BATCHES, SIZE = 8, 4096

with wavepool.connect() as session:
    gpu = session.agent("gfx942")
    module = gpu.load(wavepool.compile(Path(__file__).with_suffix(".hip"), target=gpu.target))
    produce, consume = module.kernel("produce"), module.kernel("consume")
    producer, consumer = gpu.queue(), gpu.queue()
    buffers = [gpu.zeros(SIZE, np.float32) for _ in range(2)]
    totals = gpu.zeros(SIZE, np.float32)
    filled = [session.signal(1) for _ in range(BATCHES)]
    drained = [session.signal(1) for _ in range(BATCHES)]

    for batch in range(BATCHES):
        buffer = buffers[batch % 2]
        if batch >= 2:
            producer.barrier_and([drained[batch - 2]])  # the buffer is free again
        producer.dispatch(produce, SIZE, 256, [buffer, batch], completion=filled[batch])
        consumer.barrier_and([filled[batch]])
        consumer.dispatch(consume, SIZE, 256, [buffer, totals], completion=drained[batch])

    drained[-1].wait(eq=0)
    np.testing.assert_array_equal(totals.numpy(), BATCHES * np.arange(SIZE) + sum(range(BATCHES)))
    print(f"{BATCHES} batches went through two queues, and the totals are right")
