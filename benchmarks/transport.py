"""What the service adds to a bare Python gRPC echo stream on loopback.

Both servers are processes of their own and both clients block. The echo server is grpc.aio on uvloop, as the gateway
is, and handles bytes without decoding them. Each figure is the best of several rounds, taken in turns.
"""

import contextlib
import queue
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

import grpc
import numpy as np
from measuring import Row, milliseconds

import wavepool

MIB = 1 << 20
TRANSFER_MIB = 128
ROUNDS = 5


async def serve_echo() -> None:
    async def echo(requests: AsyncIterator[bytes], context: object) -> AsyncIterator[bytes]:
        async for request in requests:
            yield request

    async def sink(requests: AsyncIterator[bytes], context: object) -> AsyncIterator[bytes]:
        async for _ in requests:
            pass
        yield b""

    async def source(requests: AsyncIterator[bytes], context: object) -> AsyncIterator[bytes]:
        chunk = bytes(MIB)
        for _ in range(TRANSFER_MIB):
            yield chunk

    async def memory(requests: AsyncIterator[bytes], context: object) -> AsyncIterator[bytes]:
        for chunk in held:
            yield chunk.tobytes()

    held = np.ones((TRANSFER_MIB, MIB), np.uint8)
    handlers = {each.__name__: grpc.stream_stream_rpc_method_handler(each) for each in (echo, sink, source, memory)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("bare", handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(f"listening on 127.0.0.1:{port}", flush=True)
    await server.wait_for_termination()


@contextlib.contextmanager
def server(*arguments: str) -> Iterator[str]:
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().split()[-1].decode()
        finally:
            process.terminate()


def best(*actions: Callable[[], object]) -> list[float]:
    return [min(times) for times in zip(*(list(map(milliseconds, actions)) for _ in range(ROUNDS)), strict=True)]


def measure() -> list[Row]:
    with (
        tempfile.TemporaryDirectory() as folder,
        server(__file__) as echo_url,
        server("-m", "wavepool", "serve", "--listen=127.0.0.1:0") as url,
        grpc.insecure_channel(echo_url) as channel,
        wavepool.connect(url, progress=False) as session,
    ):
        source = Path(folder, "empty.hip")
        source.write_text("#include <hip/hip_runtime.h>\n__global__ void empty() {}\n")
        gpu = session.agent("gfx942")
        empty = gpu.load(wavepool.compile(source, target=gpu.target)).kernel("empty")
        outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        echoes = channel.stream_stream("/bare/echo")(iter(outbox.get, None))

        def round_trips() -> None:
            for _ in range(1000):
                outbox.put(bytes(64))
                next(echoes)

        def waited() -> None:
            for _ in range(1000):
                empty.launch(1, 1).wait()

        def unwaited() -> None:
            for _ in range(10_000):
                last = empty.launch(1, 1)
            last.wait()

        def queued(count: int) -> None:
            gate = session.signal(1)
            with gpu.queue(1 << 17) as held:
                held.barrier_and([gate])
                for _ in range(count):
                    held.dispatch(empty, 1, 1)
                gate.store(0)
                held.wait()

        def least_download() -> None:
            messages = channel.stream_stream("/bare/memory")(iter(()))
            for message, chunk in zip(messages, np.empty((TRANSFER_MIB, MIB), np.uint8), strict=True):
                chunk[:] = np.frombuffer(message, np.uint8)

        trip, one, many = best(round_trips, waited, unwaited)
        outbox.put(None)
        few, tenfold = best(lambda: queued(10_000), lambda: queued(100_000))

        values = np.ones(TRANSFER_MIB * MIB, np.uint8)
        array = gpu.array(values)
        chunks = values.reshape(TRANSFER_MIB, MIB)
        bare_up, up, bare_down, down, again, least = best(
            lambda: list(channel.stream_stream("/bare/sink")(chunk.tobytes() for chunk in chunks)),
            lambda: array.write(values),
            lambda: sum(map(len, channel.stream_stream("/bare/source")(iter(())))),
            array.numpy,
            lambda: session.read_into(array.address, values),
            least_download,
        )
    return [
        Row("launch and wait, against a round trip", one / 1000, trip / 1000, 3),
        Row("launch without waiting, against a round trip", many / 10_000, trip / 1000, 0.2),
        Row(f"upload {TRANSFER_MIB} MiB, against a one-way stream", up, bare_up, 2.5),
        Row(f"download {TRANSFER_MIB} MiB, against a one-way stream", down, bare_down, 1.3),
        Row("the same, into memory that has been used before", again, bare_down, 1.3),
        Row("a bare stream from one array into a new one, against that", least, bare_down),
        Row("100,000 queued packets, against 10,000", tenfold, few, 12),
    ]


if __name__ == "__main__":
    import uvloop

    uvloop.run(serve_echo())
