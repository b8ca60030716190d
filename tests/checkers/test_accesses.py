"""The checkers that watch memory: race, uninit, and what the fence checker is told."""

import numpy as np
import pytest

import wavepool
from checkers.sampling import sample, share

RACES = ["stores", "bytes", "second_reader", "zero_then_add", "add_then_read", "search"]
RACES += ["early_flag", "late_flag", "last_to_arrive", "lds_lock", "global_lock"]
RACES += ["volatile_ring", "colliding_lanes", *sample("talkative", keep=0)]  # printf is much code to translate

on_both_tiers = pytest.mark.parametrize("tier", sample("interpreter", "regions"), indirect=True, scope="module")


def check_races(code, target, line_of, seed, names):
    with wavepool.connect(check=["race"], seed=seed) as session:
        gpu = session.agent(target)
        module = gpu.load(code)
        for name in names:
            module.kernel(name).launch(512, 256, [gpu.zeros(257, np.int32), 0]).wait()
            with pytest.raises(wavepool.Hazard, match=f"^{name}: race on LDS") as caught:
                module.kernel(name).launch(256, 256, [gpu.zeros(257, np.int32), 1]).wait()
            assert line_of(name) in [line for _, line in caught.value.sources], caught.value


@pytest.mark.parametrize("seed", [None, 1])
@on_both_tiers
def test_races_are_told_from_synchronisation(tier, build, line_of, seed):
    check_races(build("gfx942"), "gfx942", line_of, seed, share(RACES, 6))


@pytest.mark.share(0)
@pytest.mark.parametrize(
    ("target", "flags", "names"),
    [("gfx1100", [], RACES), ("gfx942", ["-O0"], RACES), ("gfx90a", ["-O0"], ["early_flag", "late_flag"])],
)
def test_races_on_rdna_and_through_flat_addresses(build, line_of, target, flags, names):
    check_races(build(target, *flags), target, line_of, None, names)


@on_both_tiers
def test_what_an_earlier_workgroup_left_is_unwritten(tier, build, line_of):
    with wavepool.connect(check=["uninit"]) as session:
        gpu = session.agent("gfx942")
        kernel, out = gpu.load(build("gfx942")).kernel("leftover"), gpu.zeros(64, np.int32)
        kernel.launch(64 * 1000, 64, [out, -1]).wait()
        for careless in (1, 255, 256, 999):
            with pytest.raises(wavepool.Hazard, match=f"LDS offset {4 * 37:#x}") as caught:
                kernel.launch(64 * 1000, 64, [out, careless]).wait()
            error = caught.value
            assert (error.workgroup, error.lane, error.line) == ((careless, 0, 0), 63 - 37, line_of("leftover"))


def test_padding_and_components_may_be_copied_but_not_used(build):
    with wavepool.connect(check=["uninit"]) as session:
        gpu = session.agent("gfx942")
        kernel, out = gpu.load(build("gfx942")).kernel("partly_written"), gpu.zeros(2048, np.uint8)
        kernel.launch(64, 64, [out, 0]).wait()
        with pytest.raises(wavepool.Hazard, match="read of LDS offset"):
            kernel.launch(64, 64, [out, 1]).wait()


@on_both_tiers
def test_an_exchange_initialises_and_an_addition_reads(tier, build):
    with wavepool.connect(check=["uninit"]) as session:
        gpu = session.agent("gfx942")
        kernel, out = gpu.load(build("gfx942")).kernel("count_from"), gpu.zeros(64, np.int32)
        kernel.launch(64, 64, [out, 5]).wait()
        assert sorted(out.numpy()) == list(range(5, 69))
        with pytest.raises(wavepool.Hazard, match="nothing in this workgroup has written"):
            kernel.launch(64, 64, [out, 0]).wait()


@on_both_tiers
def test_the_fence_checker_knows_the_exact_ends_of_what_was_accessed(tier, build, line_of):
    with wavepool.connect(check=["fence"]) as session:
        gpu, other = session.agent("gfx942", 0), session.agent("gfx942", 1)
        source, middle, hits = gpu.zeros(1, np.int32), gpu.zeros(3000, np.int32), gpu.zeros(1, np.int32)
        arguments = [source, gpu.zeros(1001, np.int32), middle[1000:], hits]
        gpu.queue().dispatch(gpu.load(build("gfx942")).kernel("gather"), 1001, 64, arguments, release="agent").wait()
        assert hits.numpy() == 1001  # atomics are coherent by themselves
        middle[:1000].numpy(), middle[2001:].numpy()
        for edge in (1000, 2000):
            with pytest.raises(wavepool.Hazard) as caught:
                middle[edge : edge + 1].numpy()
            assert caught.value.line == line_of("gather")

        def pick(*picks):
            arguments = [middle, other.array(np.int32(picks)), other.zeros(64, np.int32), hits]
            other.queue().dispatch(other.load(build("gfx942")).kernel("gather"), len(picks), 64, arguments).wait()

        pick(5, 999, 0)
        with pytest.raises(wavepool.Hazard, match='released at scope "agent"'):
            pick(5, 1000, 0)
