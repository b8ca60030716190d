"""global-race, global-uninit, and the slices of bounds."""

import functools
from pathlib import Path

import numpy as np
import pytest

import wavepool

RACES = {
    "neighbours": "nothing orders the two",
    "within_group": "no barrier or atomic orders the two",
    "same_value": "writes what wave . of workgroup .* wrote",
    "colliding_lanes": "lanes of one instruction",
    "bytes": "writes what",
    "zero_then_add": "atomically updates what|writes what",
    "float_maximum": "race",
    "spin_lock": "race",
    "look_back": "acquire fence is missing or its scope is too narrow",
    "last_block": "fence is missing or its scope is too narrow",
    "work_queue": "race",
    "grid_barrier": "race",
    "talkative": "race",
}


@functools.cache
def build(target, *flags):
    return wavepool.compile(Path(__file__).with_name("device_memory.hip"), target=target, flags=["-g", *flags])


@pytest.fixture
def session(request):
    with wavepool.connect(check=request.param) as session:
        yield session


def checking(*names):
    return pytest.mark.parametrize("session", [names], indirect=True, ids=["+".join(names)])


@pytest.mark.parametrize(("target", "seed"), [("gfx942", None), ("gfx90a", 1), ("gfx1100", None), ("gfx1201", 2)])
def test_races_are_told_from_synchronisation(target, seed):
    with wavepool.connect(check=["global-race"], seed=seed) as session:
        gpu = session.agent(target)
        module, missed = gpu.load(build(target)), []
        for name, words in RACES.items():
            module.kernel(name).launch(8 * 128, 128, [gpu.zeros(8192, np.int32), 0]).wait()
            try:
                module.kernel(name).launch(8 * 128, 128, [gpu.zeros(8192, np.int32), 1]).wait()
                missed.append(name)
            except wavepool.Hazard as hazard:
                assert pytest.RaisesExc(match=words).matches(hazard), hazard
        assert set(missed) <= ({"bytes"} if seed else set())  # a dword remembers only its last writer's bytes


@checking("global-race")
@pytest.mark.parametrize("order", ["none", "barrier bit", "no barrier bit", "signal", "wait"])
def test_dispatches_are_ordered_by_what_is_guaranteed(session, order):
    gpu = session.agent("gfx942")
    kernel, arguments = gpu.load(build("gfx942")).kernel("increment"), [gpu.zeros(256, np.int32), 0]
    first, gate, done = gpu.queue(), session.signal(1), session.signal(1)
    second = first if "bit" in order else gpu.queue()
    first.barrier_and([gate])
    earlier = first.dispatch(kernel, 256, 128, arguments, completion=done)
    if order == "wait":
        gate.store(0)
        earlier.wait()
    elif second is not first:
        second.barrier_and([done if order == "signal" else gate])
    later = second.dispatch(kernel, 256, 128, arguments, barrier=order != "no barrier bit")
    gate.store(0)
    if order in ("none", "no barrier bit"):
        with pytest.raises(wavepool.Hazard, match="orders the two dispatches"):
            earlier.wait(), later.wait()
    else:
        later.wait()
        assert (arguments[0].numpy() == 2).all()


@checking("global-uninit")
def test_unwritten_memory_is_followed_through_the_host(session):
    gpu = session.agent("gfx942")
    module, out = gpu.load(build("gfx942")), gpu.empty(64, np.int32)

    def unwritten_lane(source):
        try:
            module.kernel("copy").launch(64, 64, [source, out]).wait()
        except wavepool.Hazard as hazard:
            assert hazard.address == source.address + 4 * hazard.lane
            return hazard.lane

    source, other = gpu.empty(200_000, np.int32)[65_530:65_594], gpu.zeros(64, np.int32)  # across two shadow pages
    assert unwritten_lane(source) == 0
    source[:37].fill(1)
    source[38:].write(np.ones(26, np.int32))
    assert unwritten_lane(source) == 37
    other.copy_from(source)
    assert unwritten_lane(other) == 37
    module.kernel("copy").launch(64, 64, [gpu.zeros(64, np.int32), source]).wait()
    assert unwritten_lane(source) is None
    with pytest.raises(wavepool.Hazard, match="neither the host nor a kernel has written"):
        module.kernel("count").launch(1, 1, [gpu.empty(1, np.int32)]).wait()
    module.kernel("from_heap").launch(2, 2, [out, 1]).wait()
    with pytest.raises(wavepool.Hazard, match="offset 4 of a block from malloc"):
        module.kernel("from_heap").launch(2, 2, [out, 0]).wait()


@checking("global-uninit", "uninit")
@pytest.mark.parametrize("flags", [(), ("-O0",)])
def test_padding_may_be_copied(session, flags):
    gpu = session.agent("gfx942")
    module, arrays = gpu.load(build("gfx942", *flags)), [gpu.empty(128 * size, np.uint8) for size in (16, 64)]
    for name in ("fill_fields", "copy_structures"):
        module.kernel(name).launch(64, 64, arrays).wait()
    assert (arrays[1].numpy().view(np.int32).reshape(128, 16)[:, :3] == 3).all()


def test_shadow_memory_counts_against_the_limit_and_comes_back(monkeypatch):
    monkeypatch.setenv("WAVEPOOL_SESSION_MEMORY", str(128 << 20))
    with wavepool.connect(check=["global-race"]) as session:
        gpu = session.agent("gfx942")
        kernel, large = gpu.load(build("gfx942")).kernel("increment"), gpu.zeros(10 << 20, np.int32)
        kernel.launch(1 << 20, 128, [large, 0]).wait()
        with pytest.raises(wavepool.OutOfMemory, match="shadow memory"):
            kernel.launch(10 << 20, 128, [large, 0]).wait()
        large.free()
        gpu.zeros(80 << 20, np.uint8)


@checking("bounds")
def test_a_slice_has_its_own_bounds(session):
    gpu = session.agent("gfx942")
    copy, whole = gpu.load(build("gfx942")).kernel("copy"), gpu.zeros(256, np.int32)
    copy.launch(64, 64, [whole[:64], whole[128:192]]).wait()
    copy.launch(64, 64, [whole[:10], whole]).wait()
    with pytest.raises(wavepool.Hazard, match=r"store of 4 bytes 0 bytes past the end of the slice") as caught:
        copy.launch(64, 64, [whole[:64], whole[128:188]]).wait()
    assert caught.value.work_item == (60, 0, 0)
    with pytest.raises(wavepool.Hazard, match="misaligned for its type"):
        copy.launch(1, 1, [whole.address + 2, whole]).wait()
