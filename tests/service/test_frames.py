import asyncio
import random
import socket

from wavepool_server.gateway.frames import Frames


async def test_messages_survive_any_cutting_of_the_stream():
    rng = random.Random(1)
    sizes = (0, 1, 100, 16379, 16380, 16381, 70_000, 1 << 20)
    messages = [rng.randbytes(rng.choice(sizes)) for _ in range(100)]
    stream = memoryview(b"".join(len(each).to_bytes(4, "little") + each for each in messages))
    ours, theirs = socket.socketpair()

    def write(rest):
        with theirs:
            while rest:
                rest = rest[theirs.send(rest[: rng.choice((1, 3, 5000, 200_000))]) :]

    _, frames = await asyncio.get_running_loop().create_unix_connection(Frames, sock=ours)
    writer = asyncio.create_task(asyncio.to_thread(write, stream))
    await asyncio.sleep(0.1)
    assert not writer.done(), "it should wait for the reader"
    assert [await frames.receive() for _ in range(101)] == [*messages, None]
    await writer
