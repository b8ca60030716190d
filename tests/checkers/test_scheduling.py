"""The seeded schedule, parked waves, and what is and is not a deadlock."""

import time

import numpy as np
import pytest

import wavepool
from checkers.sampling import EVERYTHING, sample


@pytest.fixture
def impatient(build):
    """An agent whose waits raise Deadlock as soon as nothing can advance, and its kernels."""
    with wavepool.connect(deadlock_after=0) as session:
        gpu = session.agent("gfx942")
        yield gpu, gpu.load(build("gfx942")).kernel


def tickets(code, seed, groups=200, name="take_tickets"):
    """Which wave of which workgroup made each turn."""
    with wavepool.connect(seed=seed) as session:
        gpu = session.agent("gfx942")
        log = gpu.zeros(groups * 4 * 3, np.int32)
        gpu.load(code).kernel(name).launch(groups * 256, 256, [log, gpu.zeros(2, np.int32)]).wait()
        return log.numpy().tolist()


def test_a_seed_shuffles_waves_and_workgroups(build):
    orders = [tickets(build("gfx942"), seed) for seed in range(3)]
    assert len({tuple(order) for order in orders}) == 3
    for order in orders:
        assert sorted(order) == sorted(3 * [100 * group + wave for group in range(200) for wave in range(4)])
        starts = list(dict.fromkeys(order))
        groups = list(dict.fromkeys(each // 100 for each in starts))
        assert groups != sorted(groups)
        assert len({tuple(each % 100 for each in starts if each // 100 == group) for group in groups}) > 12


def test_a_seed_repeats_exactly_whatever_the_tier_and_the_slices(build, monkeypatch):
    orders = []
    for tier in sample("interpreter", "auto", "regions", keep=2):
        monkeypatch.setenv("WAVEPOOL_TIER", tier)
        orders.append(
            tickets(build("gfx942"), 7, 5000 if EVERYTHING else 1000)
            + tickets(build("gfx942"), 7, 20, "queue_for_lock")
        )
    assert all(order == orders[0] for order in orders)


def test_spinners_are_parked_and_wake_when_memory_changes(build):
    with wavepool.connect(deadlock_after=0, profile=True) as session:
        gpu = session.agent("gfx942")
        kernel, executed = gpu.load(build("gfx942")).kernel("await_flag"), [0]
        for pause in (0, 0.5):
            flag, out = gpu.zeros(1, np.int32), gpu.zeros(64, np.int32)
            waiting = gpu.queue().dispatch(kernel, 64, 64, [flag, out])
            with pytest.raises(wavepool.Deadlock, match=f"polls address {flag.address:#x}, which holds 0"):
                waiting.wait()
            time.sleep(pause)
            flag.write(np.int32([9]))
            waiting.wait()
            assert out.numpy().tolist() == [9] * 64
            executed.append(session.profile()[0].executions)
        at_once, after_a_pause = np.diff(executed)
        assert after_a_pause < 2 * at_once


def test_a_polled_word_of_lds_is_named(impatient):
    gpu, kernel = impatient
    with pytest.raises(wavepool.Deadlock, match=r"as are 3 more\s+it polls LDS offset 0x0, which holds 17"):
        kernel("await_lds").launch(256, 256, [gpu.zeros(256, np.int32)]).wait()


@pytest.mark.parametrize(("flags", "lanes"), sample(((), 2), (("-O0",), 64)))
def test_a_lock_for_each_lane_gets_advice(build, flags, lanes):
    with wavepool.connect(deadlock_after=0) as session:
        gpu = session.agent("gfx942")
        with pytest.raises(wavepool.Deadlock, match=r"(?s)masked off.*per-wavefront lock"):
            gpu.load(build("gfx942", *flags)).kernel("lane_lock").launch(lanes, lanes, [gpu.zeros(1, np.uint32)]).wait()


def test_a_lock_that_no_lane_holds_is_not_blamed_on_lockstep(impatient):
    gpu, kernel = impatient
    with pytest.raises(wavepool.Deadlock, match="which holds 1") as caught:
        kernel("lane_lock").launch(64, 64, [gpu.array(np.uint32([1]))]).wait()
    assert "lockstep" not in str(caught.value)


def test_a_long_computation_in_registers_is_no_deadlock(impatient):
    gpu, kernel = impatient
    rounds, modulus = 20_000_000, 1 << 32
    last = 1013904223 * ((pow(1664525, rounds, 1664524 * modulus) - 1) // 1664524) % modulus
    out = gpu.zeros(64, np.uint32)
    kernel("churn").launch(8, 8, [out, np.uint32(last)]).wait()
    assert out.numpy()[:8].tolist() == [last] * 8


def test_watching_a_clock_is_no_deadlock(impatient):
    gpu, kernel = impatient
    out = gpu.zeros(1, np.int32)
    kernel("await_clock").launch(1, 1, [out, gpu.timestamp_hz // 5]).wait()
    assert out.numpy() == 1


def test_a_slow_host_call_is_no_deadlock(impatient):
    gpu, kernel = impatient
    gpu.session.host_service(1, lambda _: time.sleep(0.5) or np.int32(77).tobytes())
    out = gpu.zeros(1, np.int32)
    kernel("ask_host").launch(1, 1, [out]).wait()
    assert out.numpy() == 77
