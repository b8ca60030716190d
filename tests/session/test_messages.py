"""Faults, deadlocks and timeouts lead to the right line and the right array, however the optimiser has hidden them."""

import functools
import re
from pathlib import Path

import numpy as np
import pytest

import wavepool

SOURCE = Path(__file__).with_name("lost.hip")


@functools.cache
def build(target, *flags):
    return wavepool.compile(SOURCE, target=target, flags=["-g", *flags])


def line(comment):
    return next(n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if text.endswith(f"// {comment}"))


@pytest.mark.parametrize(("type", "dtype"), [("char", np.int8), ("int", np.int32), ("double", np.float64)])
@pytest.mark.parametrize("by", [1, 40])
def test_an_unsigned_index_below_zero_is_blamed_on_its_own_array(gpu, type, dtype, by):
    arrays = [gpu.zeros(64, dtype, name=f"number {n}") for n in range(12)]
    size = np.dtype(dtype).itemsize
    expected = rf"elements of {size} bytes from argument 0 \(in\), array 'number 0'.* index of -{by} was probably"
    with pytest.raises(wavepool.KernelFault, match=expected):
        gpu.load(build("gfx942")).kernel(f"left<{type}>").launch(64, 64, [*arrays[:2], by]).wait()


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
@pytest.mark.parametrize("name", ["hoisted", "merged"])
def test_an_access_that_belongs_to_no_line_gets_one_nearby(session, target, name):
    gpu = session.agent(target)
    with pytest.raises(wavepool.KernelFault) as caught:
        gpu.load(build(target)).kernel(name).launch(64, 64, [*(gpu.zeros(64, "f4") for _ in "ab"), 5]).wait()
    assert Path(caught.value.file).name == "lost.hip"
    assert -1 <= caught.value.line - line(f"{name} from") <= 4


def test_a_timeout_says_where_the_waves_are(gpu):
    dispatch = gpu.load(build("gfx942")).kernel("never_equal").launch(128, 128, [gpu.zeros(64, np.uint32), 7])
    for _ in range(60):  # until the waves have got that far
        with pytest.raises(wavepool.Timeout) as caught:
            dispatch.wait(1)
        if "barrier" in str(caught.value):
            break
    assert re.search(
        rf"wave 0 of workgroup \(0, 0, 0\) is running at \S+ \(lost.hip:{line('loops')}\)", str(caught.value)
    )
    assert re.search(rf"wave 1 waits at the barrier at \S+ \(lost.hip:{line('waits')}\) for wave 0", str(caught.value))


@pytest.mark.parametrize(("target", "level"), [("gfx942", "-O2"), ("gfx1100", "-O2"), ("gfx90a", "-O0")])
def test_a_deadlock_names_the_line_and_array_however_it_is_polled(impatient, target, level):
    gpu = impatient.agent(target)
    module, flag = gpu.load(build(target, level)), gpu.zeros(1, np.int32, name="arrivals")
    for name in ("poll_add", "poll_or", "poll_max", "poll_cas", "poll_volatile"):
        dispatch = module.kernel(name).launch(64, 64, [flag])
        with pytest.raises(wavepool.Deadlock, match=rf"lost.hip:{line(name)}\).*\n.* holds 0 .*'arrivals'") as caught:
            dispatch.wait(120)
        assert "lock" not in str(caught.value).replace("block", "")
        dispatch.cancel()


def test_device_malloc_fills_the_quota_and_not_the_table_of_allocations(gpu):
    module, blocks = gpu.load(build("gfx942")), gpu.zeros(20480, np.uint64)
    module.kernel("take").launch(len(blocks), 256, [blocks, 9000])
    assert len(set(blocks.numpy().tolist()) - {0}) == len(blocks)
    module.kernel("give").launch(len(blocks), 256, [blocks]).wait()
