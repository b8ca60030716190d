"""What a program drops, or was interrupted in getting, goes back to the session; and what it missed is told."""

import asyncio
import contextlib
import warnings
from pathlib import Path

import numpy as np
import pytest

import wavepool
from wavepool._api import names


@pytest.fixture
def tight(monkeypatch):
    for name, limit in {"MEMORY": "64MiB", "SIGNALS": "8", "QUEUES": "4"}.items():
        monkeypatch.setenv(f"WAVEPOOL_SESSION_{name}", limit)


def test_a_closed_session_gives_back_the_memory_that_it_shared():
    def heaps():
        return {line.split()[4] for line in Path("/proc/self/maps").read_text().splitlines() if "wavepool-heap" in line}

    others = heaps()
    with wavepool.connect() as session:
        array = session.agent("gfx942").array(np.ones(1 << 20))
        assert len(heaps() - others) == 1
    assert array.nbytes and not heaps() - others


async def test_cancelled_calls_give_back_what_they_took(tight, tmp_path):
    (tmp_path / "k.hip").write_text(
        "#include <hip/hip_runtime.h>\n__device__ int t[2 << 20];\n__global__ void k(int i) { t[i]++; }"
    )
    code = wavepool.compile(tmp_path / "k.hip", target="gfx942")
    async with wavepool.aio.connect() as session:
        gpu = session.agent("gfx942")
        probe, cancelled = await gpu.zeros(1), []
        for make in (
            session.signal,
            lambda: session.signal(on_change=print),
            gpu.queue,
            lambda: gpu.load(code),
            lambda: gpu.empty(1 << 20),
            lambda: gpu.array(np.ones(1 << 20)),
        ):
            for _ in range(12):
                task = asyncio.ensure_future(make())
                await asyncio.sleep(0)
                task.cancel()
                try:
                    made = await task
                    await (made.free if isinstance(made, wavepool.Array) else made.close)()
                except asyncio.CancelledError as error:
                    cancelled.append(error)  # whose traceback must not hold on to anything
                await probe.numpy()
        assert cancelled
        assert (await gpu.zeros(40 << 20, np.uint8)).nbytes and len([await session.signal() for _ in range(8)]) == 8


def test_a_dropped_signal_goes_once_no_packet_needs_it(tight):
    with wavepool.connect() as session:
        queue, gate, seen = session.agent().queue(), session.signal(1), []
        for _ in range(40):
            queue.barrier_and([session.signal(0)], session.signal(1, on_change=seen.append)).wait()
        gate.load()
        assert seen.count(0) == 40 and not session.context.watchers
        queue.barrier_and([gate])
        last = queue.barrier_or([session.signal(0)], completion=session.signal(1))
        gate.store(0)
        last.wait()


def test_a_dropped_queue_goes_once_its_packets_have_finished(tight):
    with wavepool.connect() as session:
        gpu = session.agent()
        for _ in range(12):
            gate, done = session.signal(1), session.signal(1)
            gpu.queue().barrier_and([gate], done)
            gate.store(0)
            done.wait(eq=0)


def test_a_signal_whose_handle_was_read_lives_on(session, gpu):
    handle, value = session.signal(0).handle, bytearray(8)
    gpu.queue().submit(wavepool.aql.barrier_and([], handle))[0].wait()
    session.read_into(handle + 8, value)
    assert value == b"\xff" * 8


def test_names_are_parsed_once_however_many_are_looked_up(k, monkeypatch):
    parsed, spellings = [], names._spellings
    monkeypatch.setattr(names, "_spellings", lambda name: parsed.append(name) or spellings(name))
    for name in ["negate", "maths::scale<float>", "scale<int>", "missing"] * 3:
        with contextlib.suppress(wavepool.InvalidArgument):
            k.module.kernel(name)
    assert len(parsed) == len(k.module.kernels)


@pytest.mark.parametrize("looks", [None, "wait", "error", "signal"])
def test_closing_warns_of_a_fault_that_nothing_raised(load, looks):
    with warnings.catch_warnings(record=True) as caught, wavepool.connect() as session:
        warnings.simplefilter("always")
        gpu, done = session.agent(), session.signal(1)
        queue = gpu.queue()
        dispatch = queue.dispatch(load(gpu).add, 2, 2, [gpu.zeros(1, np.int32), 1, 2], completion=done)
        while not dispatch.done:
            session.agent().zeros(1)
        if looks in ("wait", "signal"):
            with pytest.raises(wavepool.KernelFault):
                queue.wait() if looks == "wait" else done.wait(eq=0)
        assert looks != "error" or queue.error
        queue.close()
    assert ["nothing waited for it: add: memory fault" in str(each.message) for each in caught] == [True] * (not looks)


def test_control_codes_in_names_are_spelt_out(gpu, tmp_path):
    (tmp_path / "k.hip").write_text(
        '#include <hip/hip_runtime.h>\nextern "C" __global__ void kkkkkkkk(int *x) { x[9]++; }'
    )
    module = gpu.load(wavepool.compile(tmp_path / "k.hip", target="gfx942").replace(b"kkkkkkkk", b"k\x1b[2J\rkk"))
    kernel, x = module.kernel(module.kernels[0]), gpu.zeros(1, np.int32)
    assert r"k\x1b[2J\x0dkk" in repr(kernel)
    for call in (
        lambda: module.kernel("other"),
        lambda: kernel.launch(1, 1, []),
        lambda: kernel.launch(1, 1, [0.5]),
        lambda: kernel.launch(1, 1, [x]).wait(),
    ):
        with pytest.raises(wavepool.Error) as caught:
            call()
        assert r"k\x1b[2J\x0dkk" in str(caught.value) and not {"\x1b", "\r"} & set(str(caught.value))
