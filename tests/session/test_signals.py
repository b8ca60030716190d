import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

import wavepool

LEAST, MOST = -(1 << 63), (1 << 63) - 1


def test_operations(session):
    signal = session.signal()
    assert signal.load() == 1
    for operation, before, operand, after in (
        (signal.add, 5, 3, 8),
        (signal.add, MOST, 1, LEAST),
        (signal.subtract, 5, 7, -2),
        (signal.and_, 0b1100, 0b1010, 0b1000),
        (signal.or_, 0b1100, 0b1010, 0b1110),
        (signal.xor, 0b1100, -1, -13),
        (signal.store, 0, (1 << 64) - 1, -1),
    ):
        signal.store(before)
        operation(operand)
        assert signal.load() == after
    assert [signal.exchange(4), signal.cas(3, 9), signal.cas(4, 9), signal.load()] == [-1, 4, 4, 9]


def test_wait_conditions(session):
    signal = session.signal(-2)
    for condition in ({"eq": -2}, {"ne": 0}, {"lt": -1}, {"ge": -2}):
        assert signal.wait(**condition, timeout=0) == -2
    for condition in ({"eq": 2}, {"ne": -2}, {"lt": -2}, {"ge": -1}):
        with pytest.raises(wavepool.Timeout, match="its value is -2"):
            signal.wait(**condition, timeout=0.01)


def test_mistakes(session):
    signal, closed = session.signal(), session.signal()
    closed.close()
    for mistake in (signal.wait, lambda: signal.wait(eq=0, lt=1), lambda: signal.store(1 << 64), closed.load):
        with pytest.raises(wavepool.InvalidArgument):
            mistake()


def test_a_signal_is_an_amd_signal_t(session):
    signal, raw = session.signal(-7), bytearray(64)
    session.read_into(signal.handle, raw)
    assert signal.handle % 64 == 0 and raw == struct.pack("<qq48x", 1, -7)


def test_a_running_kernel_wakes_the_client_and_a_barrier_and_is_woken_in_turn(session, gpu, k):
    told, gate = session.signal(5), session.signal(1)
    barrier = gpu.queue().barrier_and([told])
    dispatch = k.store_then_wait.launch(1, 1, [told, 0, gate])
    assert told.wait(ne=5) == 0
    barrier.wait()
    assert not dispatch.done
    gate.subtract(1)
    dispatch.wait()


def test_another_thread_ends_a_wait(session):
    stored, closed = session.signal(1), session.signal(1)
    with ThreadPoolExecutor(2) as pool:
        waits = [pool.submit(signal.wait, ge=3) for signal in (stored, closed)]
        with pytest.raises(TimeoutError):
            waits[1].result(0.1)
        stored.add(2)
        closed.close()
        assert waits[0].result() == 3
        assert isinstance(waits[1].exception(), wavepool.Cancelled | wavepool.InvalidArgument)


def test_on_change_sees_every_value(session, gpu):
    seen = []
    signal, queue = session.signal(2, on_change=seen.append), gpu.queue()
    queue.barrier_and([], signal)
    queue.barrier_and([], signal)
    signal.exchange(9)
    assert seen == [1, 0, 9]


def test_closing_a_signal_fails_the_barrier_that_needs_it(session, gpu):
    signal = session.signal(1)
    barrier = gpu.queue().barrier_and([signal])
    signal.close()
    with pytest.raises(wavepool.InvalidPacket, match="closed"):
        barrier.wait()
