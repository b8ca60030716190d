"""global-race, global-uninit, and the slices of bounds."""

import contextlib
import functools
from pathlib import Path
from random import Random

import numpy as np
import pytest

import wavepool
from checkers.sampling import EVERYTHING, sample, share

RACES = {
    "neighbours": "nothing orders the two",
    "within_group": "no barrier or atomic orders the two",
    "spare_load": "no barrier or atomic orders the two",
    "late_use": "no barrier or atomic orders the two",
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
    **dict.fromkeys(sample("talkative", keep=0), "race"),  # printf is much code to translate
}
SIZES = [(0, 0, -1), (4, 4, 1, 16), (4, 4, 1, 16)]  # of a writer and two readers


@functools.cache
def build(target, *flags):
    return wavepool.compile(Path(__file__).with_name("device_memory.hip"), target=target, flags=["-g", *flags])


@pytest.fixture
def session(request):
    with wavepool.connect(check=request.param) as session:
        yield session


def checking(*names):
    return pytest.mark.parametrize("session", [names], indirect=True, ids=["+".join(names)])


@pytest.mark.parametrize(
    ("target", "seed"),
    sample(("gfx942", None), ("gfx942", 3), ("gfx90a", 1), ("gfx1100", None), ("gfx1201", 2), keep=2),
)
def test_races_are_told_from_synchronisation(target, seed):
    with wavepool.connect(check=["global-race"], seed=seed) as session:
        gpu = session.agent(target)
        module, missed = gpu.load(build(target)), []
        for name, words in share(list(RACES.items()), 7):
            module.kernel(name).launch(8 * 128, 128, [gpu.zeros(8192, np.int32), 0]).wait()
            try:
                module.kernel(name).launch(8 * 128, 128, [gpu.zeros(8192, np.int32), 1]).wait()
                missed.append(name)
            except wavepool.Hazard as hazard:
                assert pytest.RaisesExc(match=words).matches(hazard), hazard
        assert set(missed) <= ({"bytes"} if seed else set())  # a dword remembers only its last writer's bytes


def random_plan(random, size, near):
    """One for `planned`, and the dwords that its lanes reach."""
    unit = max(abs(size), 4) if size != 1 else 1
    step, gap = unit * random.choice([1, 1, 1, 1, 2, 7]), unit * random.choice([0, 0, 0, 40, -8, -90])
    start, (first, end) = near + unit * random.randint(-150, 100), sorted(random.sample(range(65), 2))
    first, end = random.choice([(0, 64), (0, 64), (first, end)])
    starts = [start + lane * step + lane // 32 * gap for lane in range(first, end)]
    return (size, start, step, gap, first, end), [at // 4 + n for at in starts for n in range(max(size // 4, 1))]


@checking("global-race")
@pytest.mark.parametrize("target", sample("gfx942", "gfx1100"))
def test_a_race_is_an_overlap_whatever_the_pattern(session, target):
    gpu, random = session.agent(target), Random(1)
    kernel, verdicts = gpu.load(build(target)).kernel("planned"), []
    memory, out = gpu.zeros(1 << 19, np.uint8), gpu.zeros(192, np.int32)
    for _ in range(1000 if EVERYTHING else 100):
        near = random.choice([1 << 16, 1 << 18])  # the second is where two shadow pages meet
        (write, written), *reads = (random_plan(random, random.choice(sizes), near) for sizes in SIZES)
        plans = [write, *(plan for plan, _ in reads)]
        random.shuffle(plans)
        collides = write[0] == 0 and len(set(written)) < len(written)
        verdicts.append(collides or any(set(read) & set(written) for _, read in reads))
        with pytest.raises(wavepool.Hazard) if verdicts[-1] else contextlib.nullcontext():
            kernel.launch(192, 64, [memory, gpu.array(np.int32(plans)), out]).wait()
    assert 0.2 < np.mean(verdicts) < 0.8


@checking("global-race")
def test_a_load_still_counts_after_a_later_write_to_its_page(session):
    gpu = session.agent("gfx942")
    kernel, memory = gpu.load(build("gfx942")).kernel("planned"), gpu.zeros(4096, np.uint8)
    accesses = (4, 0), (0, 1024), (0, 2048), (0, 252)
    load, elsewhere, aside, over = (gpu.array(np.int32([*access, 4, 0, 0, 64])) for access in accesses)
    first, second, out, gate = gpu.queue(), gpu.queue(), gpu.zeros(64, np.int32), session.signal(1)
    for queue, plans in ((first, [load, elsewhere]), (second, [aside] * 4 + [over])):
        queue.barrier_and([gate])
        *_, racing = (queue.dispatch(kernel, 64, 64, [memory, plan, out]) for plan in plans)
    gate.store(0)
    with pytest.raises(wavepool.Hazard, match=r"writes what .* read .* orders the two dispatches"):
        racing.wait()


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
@pytest.mark.parametrize("flags", sample((), ("-O0",)))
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
