import asyncio
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import wavepool
from service.harness import Server, eventually, kernel, kernels, small_job, start_endless
from wavepool_server.gateway.admission import Admission
from wavepool_server.settings import Settings

MiB = 1 << 20


def test_session_memory(shared, new_token):
    with shared.connect(new_token(session_memory="64MiB")) as session:
        gpu = session.agent("gfx942")
        first = gpu.zeros(40 * MiB, np.uint8)
        with pytest.raises(wavepool.OutOfMemory, match=r"64 MiB \(--session-memory\)"):
            gpu.zeros(40 * MiB, np.uint8)
        first.free()
        gpu.zeros(40 * MiB, np.uint8).free()
        small_job(session)


def test_scratch_counts_as_memory(shared, new_token):
    with shared.connect(new_token(session_memory="32MiB")) as session:
        data = session.agent("gfx942").zeros(2, np.int32)
        with pytest.raises(wavepool.OutOfMemory, match="--session-memory"):
            kernel(session, "deep_scratch").launch(1024, 1024, [data]).wait(timeout=60)  # 64 KiB for each work-item
        small_job(session)


def test_the_device_heap_counts_as_memory(shared, new_token):
    with shared.connect(new_token(session_memory="32MiB")) as session:
        taken = session.agent("gfx942").zeros(1, np.uint64)
        kernel(session, "hoard").launch(1, 1, [taken, MiB]).wait(timeout=60)
        assert 8 * MiB <= taken.numpy()[0] < 32 * MiB


def test_code_counts_as_memory(shared, new_token):
    with shared.connect(new_token(session_memory="256KiB")) as session, pytest.raises(wavepool.OutOfMemory):
        for _ in range(100):
            session.agent("gfx942").load(kernels())


def test_token_memory_spans_sessions_and_returns_when_one_ends(shared, new_token):
    token = new_token(token_memory="64MiB")
    with shared.connect(token) as first, shared.connect(token) as second, shared.connect(new_token("2")) as other:
        held = first.allocate(40 * MiB)
        with pytest.raises(wavepool.QuotaExceeded, match="--token-memory"):
            second.allocate(held.nbytes)
        other.allocate(held.nbytes)
        first.close()
        second.allocate(held.nbytes)


@pytest.mark.parametrize("scope", ["session", "token"])
@pytest.mark.parametrize("kind", ["queues", "signals"])
def test_queues_and_signals(shared, new_token, scope, kind):
    def make(session):
        return session.agent().queue(4) if kind == "queues" else session.signal()

    token = new_token(**{f"{scope}_{kind}": "3"})
    with shared.connect(token) as first, shared.connect(token) as second:
        held = [make(first) for _ in range(3)]
        asker = first if scope == "session" else second
        with pytest.raises(wavepool.QuotaExceeded, match=f"3 {kind} .--{scope}-{kind}"):
            make(asker)
        held[0].close()
        first.allocate(1)  # a round trip, behind the close
        make(asker)


def test_object_size(shared, new_token):
    with shared.connect(new_token(object_size="1KiB")) as session, pytest.raises(wavepool.QuotaExceeded):
        session.agent("gfx942").load(kernels())


def test_token_sessions(shared, new_token):
    token = new_token(token_sessions="1")
    with shared.connect(token), pytest.raises(wavepool.QuotaExceeded, match="--token-sessions"):
        shared.connect(token)
    shared.connect(token).close()


@pytest.mark.parametrize("scope", ["session", "token"])
def test_cpu_time(shared, new_token, scope):
    token = new_token(**{f"{scope}_cpu": "0.5s"})
    with shared.connect(token) as session, pytest.raises(wavepool.QuotaExceeded, match=f"--{scope}-cpu"):
        start_endless(session).wait(timeout=60)
    if scope == "token":
        with pytest.raises(wavepool.QuotaExceeded, match="--token-cpu"):
            shared.connect(token)
    else:
        shared.connect(token).close()


def test_idle_time_ends_a_session_but_a_running_kernel_is_not_idle(shared, new_token):
    token = new_token(idle_timeout="1s")
    kernels()
    with shared.connect(token, deadlock_after=None) as busy:
        running = start_endless(busy)
        with shared.connect(token) as idle:
            assert shared.ending(idle.id) == "idle"
            with pytest.raises(wavepool.QuotaExceeded, match="--idle-timeout"):
                idle.signal()
        with pytest.raises(wavepool.Timeout):
            running.wait(timeout=0.3)


def test_a_full_server_makes_clients_wait_their_turn():
    with Server("--max-sessions=1", "--max-waiting=1", "--wait-timeout=3s") as server, ThreadPoolExecutor() as pool:
        with server.connect():
            started = time.monotonic()
            with pytest.raises(wavepool.QuotaExceeded, match="--wait-timeout"):
                server.connect()
            assert time.monotonic() - started >= 2.9
            patient = pool.submit(server.connect)
            eventually(lambda: server.metric("wavepool_sessions_waiting") == 1)
            with pytest.raises(wavepool.QuotaExceeded, match="--max-waiting"):
                server.connect()
        with patient.result(30) as session:
            small_job(session)


async def test_a_freed_place_goes_to_the_token_that_holds_fewest():
    settings = Settings(max_sessions=2)
    admission = Admission(settings)
    greedy, modest = admission.tenant("greedy"), admission.tenant("modest")
    places = [await admission.admit(greedy, settings) for _ in range(2)]
    early, quitter, late = (asyncio.create_task(admission.admit(each, settings)) for each in (greedy, modest, modest))
    await asyncio.sleep(0)
    quitter.cancel()
    await asyncio.sleep(0)
    admission.release(greedy, places[0])
    assert await late == places[0]
    assert not early.done()
    admission.release(greedy, places[1])
    assert await early == places[1]
    assert (admission.holding, admission.waiting) == (2, 0)


def test_sparse_writes_back_only_their_own_pages():
    def resident():
        (worker,) = server.pids("wp-worker")
        return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{worker}/status").read_text())[1])

    with Server() as server, server.connect() as session:
        gpu, copy_word = session.agent(), kernel(session, "copy_word")
        arrays = [gpu.zeros(8 << 20, np.uint8) for _ in range(32)]
        copy_word.launch(1, 1, [arrays[0], arrays[0]]).wait(120)
        before = resident()
        for array in arrays:
            array[:1].fill(1)
            copy_word.launch(1, 1, [array[5 << 20 :], array])
        assert [int(array[5 << 20].numpy()) for array in arrays] == [1] * 32
        assert resident() - before < 16 << 20  # huge pages would take 128 MiB
