"""Device code calling handlers in the client."""

import asyncio
import threading
from pathlib import Path

import numpy as np
import pytest

import wavepool
from hostcall.rig import BUILDS, Rig, built

SOURCE = Path(__file__).with_name("client.hip")
LIMIT = 1 << 20


@pytest.fixture
def rig():
    with Rig(SOURCE, deadlock_after=0.2) as rig:
        yield rig


@pytest.mark.parametrize("build", BUILDS)
def test_each_active_lane_gets_its_own_reply(build):
    with Rig(SOURCE, *BUILDS[build]) as rig:
        seen = []
        rig.session.host_service(65534, lambda request: seen.append(request) or request[::-1])
        rig.session.host_service(65535, lambda request: seen.append(request) or b"")
        replies, lengths = rig.gpu.zeros((90, 200), np.uint8), rig.gpu.zeros(90, np.uint64)
        rig.run("call_by_lane", 65534, replies, lengths, grid=90)
        requests = {id: bytes((id + at) % 256 for at in range(3 * id if id % 2 else 1)) for id in range(90) if id % 5}
        assert sorted(seen) == sorted(requests.values())
        for id, (reply, length) in enumerate(zip(replies.numpy(), lengths.numpy(), strict=True)):
            whole = requests.get(id, b"")[::-1] if id % 2 else b""
            assert (reply.tobytes(), length) == (whole[:200].ljust(200, b"\0"), len(whole))


@pytest.mark.parametrize("size", [0, 56, 57, 1023, 1024, LIMIT])
def test_payloads_of_any_length(rig, size):
    rig.session.host_service(0, lambda request: request[::-1])
    request, reply = np.random.default_rng(size).integers(0, 256, size + 1, np.uint8), rig.gpu.zeros(size + 1, np.uint8)
    rig.run("call", 0, rig.gpu.array(request), size, reply, size, grid=3)
    assert reply.numpy().tobytes() == request[:size][::-1].tobytes() + b"\0"


def test_a_slow_handler_stalls_only_its_callers_and_is_no_deadlock(rig):
    entered, release = threading.Event(), threading.Event()
    rig.session.host_service(1, lambda _: entered.set() or (release.wait(60) and b""))
    rig.session.host_service(2, lambda _: b"!")
    slow = rig.gpu.queue().dispatch(rig.module.kernel("call"), 200, 1, [1, None, 0, None, 0])  # more waves than ports
    assert entered.wait(60)
    reply = rig.gpu.zeros(1, np.uint8)
    rig.run("call", 2, None, 0, reply, 1)
    rig.run("greet")
    assert (reply.numpy().tobytes(), rig.lines()) == (b"!", ["hello"])
    with pytest.raises(wavepool.Timeout):
        slow.wait(0.5)
    release.set()
    slow.wait(60)


def test_a_handler_may_read_device_memory_while_its_caller_waits(rig):
    table = rig.gpu.array(np.uint8([7]))
    rig.session.host_service(1, lambda _: (table.numpy() * 6).tobytes())
    rig.run("call", 1, None, 0, table, 1)
    assert table.numpy()[0] == 42


def test_a_handler_that_raises_fails_the_dispatch_with_that_cause(rig):
    rig.session.host_service(1, lambda _: {}["colour"])
    with pytest.raises(wavepool.KernelFault, match=r"host service 1 .*KeyError: 'colour'") as fault:
        rig.run("call", 1, None, 0, None, 0, grid=1000)
    assert isinstance(fault.value.__cause__, KeyError)
    rig.run("greet")
    assert rig.lines() == ["hello"]


@pytest.mark.parametrize(
    ("opcode", "size", "cause"),
    [
        (9, 0, "no handler is registered for opcode 9"),
        (1, 0, "must return bytes, not str"),
        (2, 0, "reply has 1,048,577 bytes"),
        (2, LIMIT + 1, "request has 1,048,577 bytes"),
        (2, 2000, "null pointer"),
        (65536, 0, "0 to 65535"),
    ],
)
def test_bad_calls_name_their_cause(rig, opcode, size, cause):
    rig.session.host_service(1, lambda _: "text")
    rig.session.host_service(2, lambda _: bytes(LIMIT + 1))
    with pytest.raises(wavepool.KernelFault, match=cause):
        rig.run("call", opcode, None, size, None, 0)


@pytest.mark.parametrize(("opcode", "handler"), [(-1, bytes), (65536, bytes), ("1", bytes), (1, None)])
def test_bad_registrations_are_refused(rig, opcode, handler):
    with pytest.raises(wavepool.InvalidArgument):
        rig.session.host_service(opcode, handler)


async def test_an_async_handler_runs_on_the_sessions_loop():
    loop = asyncio.get_running_loop()

    async def handler(request):
        return bytes([(await reply.numpy())[0] + (asyncio.get_running_loop() is loop)])

    async with wavepool.aio.connect() as session:
        session.host_service(1, handler)
        gpu = session.agent("gfx942")
        module, reply = await gpu.load(built(SOURCE)), await gpu.zeros(1, np.uint8)
        await module.kernel("call").launch(1, 1, [1, None, 0, reply, 1]).wait()
        assert (await reply.numpy())[0] == 1
