"""What the interpreter promises, translated code must keep: exact faults, lockstep lanes, and rare cases."""

import functools
from pathlib import Path

import numpy as np
import pytest

import wavepool

N = 4096
pytestmark = pytest.mark.parametrize("target", ["gfx942", "gfx1100"])


@functools.cache
def code(target):
    return wavepool.compile(Path(__file__).with_name("kernels.hip"), target=target)


def hot(gpu, name, *args):
    kernel = gpu.load(code(gpu.target)).kernel(name)
    for _ in range(3):
        dispatch = kernel.launch(N, 256, args)
        dispatch.wait()
    assert dispatch.stats.translated > 0.9
    return kernel


@pytest.mark.parametrize("name", ["copy", "copy_unsigned", "copy_in_loop"])
def test_one_element_too_far_faults_in_its_lane(session, target, name):
    gpu = session.agent(target)
    source, result = gpu.array(np.arange(N, dtype=np.int32)), gpu.zeros(N, np.int32)
    kernel = hot(gpu, name, source, result, 0, 0)
    back, before = (2**32 - 1, 4 * (2**32 - 1)) if name == "copy_unsigned" else (-1, -4)
    for shifts, array, offset, workgroup, lane in (
        ((1, 0), source, 4 * N, 15, gpu.wave_size - 1),
        ((0, 1), result, 4 * N, 15, gpu.wave_size - 1),
        ((back, 0), source, before, 0, 0),
        ((0, back), result, before, 0, 0),
    ):
        with pytest.raises(wavepool.KernelFault) as caught:
            kernel.launch(N, 256, [source, result, *shifts]).wait()
        fault = caught.value
        assert (fault.address, fault.workgroup[0], fault.lane) == (array.address + offset, workgroup, lane)


@pytest.mark.parametrize("wrong", [N, -1, 2**31 - 1, 2**20 - 2**31])
def test_a_gather_faults_in_its_lane(session, target, wrong):
    gpu, index = session.agent(target), np.random.default_rng(1).permutation(N).astype(np.int32)
    source, result = gpu.array(np.arange(N, dtype=np.int32)), gpu.zeros(N, np.int32)
    kernel = hot(gpu, "gather", source, gpu.array(index), result)
    assert np.array_equal(result.numpy(), index)
    index[1029] = wrong
    with pytest.raises(wavepool.KernelFault) as caught:
        kernel.launch(N, 256, [source, gpu.array(index), result]).wait()
    assert (caught.value.address, caught.value.lane) == (source.address + 4 * wrong, 5)


def test_a_search_reads_only_as_far_as_it_goes(session, target):
    gpu, random = session.agent(target), np.random.default_rng(1)
    text, starts = random.integers(0, 9, 16 * N, np.uint8), random.integers(0, 15 * N, N, np.uint32)
    text[-2:] = 1, 0
    starts[1029] = text.size - 2
    arrays = [gpu.array(text), gpu.array(starts), gpu.zeros(N, np.uint32)]
    kernel = hot(gpu, "lengths", *arrays)
    assert arrays[2].numpy().tolist() == [(bytes(text[at : at + 16]) + b"\0").index(0) for at in starts]
    arrays[0][-1:].write([1])
    with pytest.raises(wavepool.KernelFault) as caught:
        kernel.launch(N, 256, arrays).wait()
    assert (caught.value.address, caught.value.lane) == (arrays[0].address + text.size, 5)


def test_lanes_follow_pointers_into_different_allocations(session, target):
    gpu, i = session.agent(target), np.arange(N)
    first, second, result = (gpu.array((i * factor).astype(np.int32)) for factor in (1, -1, 0))
    kernel = hot(gpu, "follow", gpu.array(first.address + 4 * i), result)
    kernel.launch(N, 256, [gpu.array(np.where(i % 3, first.address, second.address) + 4 * i), result])
    assert np.array_equal(result.numpy(), np.where(i % 3, i, -i))
    pointers = gpu.array(second.address + 4 * i)
    second.free()
    with pytest.raises(wavepool.KernelFault, match="freed"):
        kernel.launch(N, 256, [pointers, result]).wait()


def test_lanes_that_usually_name_different_allocations(session, target):
    gpu, i = session.agent(target), np.arange(N)
    arrays, expected = [gpu.zeros((N, 2), np.int32) for _ in range(3)], np.zeros((3, N, 2), np.int32)
    pointers = np.array([each.address for each in arrays])[i % 3] + 8 * i
    pointers[::5] = 0
    kernel = hot(gpu, "add_through", gpu.array(pointers))
    expected[i % 3, i] = 3 * np.outer(i % 5 != 0, [1, 2])
    assert np.array_equal([each.numpy() for each in arrays], expected)
    pointers[1029] = arrays[1].address + arrays[1].nbytes - 4
    with pytest.raises(wavepool.KernelFault) as caught:
        kernel.launch(N, 256, [gpu.array(pointers)]).wait()
    assert (caught.value.address, caught.value.lane) == (pointers[1029], 5)


@pytest.mark.parametrize(("name", "extra", "steps"), [("rotate", [], 3), ("rotate_in_lds", [5], 15)])
def test_lanes_stay_in_lockstep(session, target, name, extra, steps):
    gpu, before = session.agent(target), np.arange(N, dtype=np.int32)
    data = gpu.array(before)
    hot(gpu, name, data, *extra)
    assert np.array_equal(data.numpy(), np.roll(before.reshape(-1, gpu.wave_size), steps, 1).ravel())


def test_a_block_that_gives_up_does_nothing_twice(session, interpreter, target):
    gpu, i = session.agent(target), np.arange(N, dtype=np.uint32)
    places, result = i % 256, gpu.zeros(N, np.uint32)
    kernel = hot(gpu, "shuffle_tile", gpu.array(places), result)
    places[1054:1056] = places[1055], places[1054]  # in a late chunk of their wave
    for grid in (N, N - 3):
        dispatch = kernel.launch(grid, 256, [gpu.array(places), result])
        dispatch.wait()
        partner = i - i % 256 + places  # whose partner is this one again
        assert np.array_equal(result.numpy(), (partner + 2 * (i ^ i + 1))[partner])
        assert dispatch.stats.interpreter
    with interpreter.connect() as reference:
        other = reference.agent(target)
        same = other.load(code(target)).kernel("shuffle_tile").launch(grid, 256, [other.array(places), other.array(i)])
        same.wait()
    assert sum(dispatch.stats) == sum(same.stats)


@pytest.mark.parametrize("name", ["set_bits", "set_used_bit"])
def test_an_or_in_an_address_stays_in_a_region(session, target, name):
    gpu, i = session.agent(target), np.arange(64 * N)
    source, result = gpu.array(np.arange(4 * i.size, dtype=np.uint32)), gpu.zeros(i.size, np.uint32)
    kernel = gpu.load(code(target)).kernel(name)
    for _ in range(2 if name == "set_bits" else 24):  # the other's first two regions have to fail
        dispatch = kernel.launch(i.size, 256, [source, result])
        dispatch.wait()
    assert np.array_equal(result.numpy(), i + i // 256 * 256 + 256 + 4 * i + 1 if name == "set_bits" else i | 256)
    assert dispatch.stats.regions > 0.99 * sum(dispatch.stats)


def test_atomics_hand_out_each_ticket_once(session, target):
    gpu, keys = session.agent(target), np.random.default_rng(1).integers(0, 7, 64 * N, np.uint32)
    on_device, tickets = gpu.array(keys), gpu.zeros(keys.size, np.uint32)
    kernel = hot(gpu, "count", on_device, gpu.zeros(7, np.uint32), tickets)
    kernel.launch(keys.size, 256, [on_device, gpu.zeros(7, np.uint32), tickets])
    for key in range(7):
        assert np.array_equal(np.sort(tickets.numpy()[keys == key]), np.arange((keys == key).sum()))


def test_the_side_of_a_select_that_was_never_taken_still_finds_its_operands(session, target):
    gpu, i = session.agent(target), np.arange(N, dtype=np.uint32)
    out = gpu.zeros(N, np.uint32)
    kernel = hot(gpu, "look_back", gpu.array(np.full(N, 99, np.uint32)), out)
    kernel.launch(N, 256, [gpu.array(np.full(N, 2, np.uint32)), out]).wait()
    rare, trips = i + 3, 4 + i % 5
    for step in range(12):
        rare = (rare ^ rare >> 7) * 5 + step
    assert np.array_equal(out.numpy(), trips * (trips - 1) // 2 - 2 + rare)


def test_rare_operands_after_ordinary_ones(session, target):
    gpu, random = session.agent(target), np.random.default_rng(1)
    result = gpu.zeros(N, np.float32)
    kernel = hot(gpu, "quotients", *(gpu.array(x) for x in random.uniform(1, 2, (2, N)).astype(np.float32)), result)
    a, b = random.integers(0, 2**32, (2, N), np.uint32).view(np.float32)
    a[::50], b[::70] = np.inf, 0
    kernel.launch(N, 256, [gpu.array(a), gpu.array(b), result])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(result.numpy(), a / b)


@pytest.mark.parametrize("options", [{}, {"check": ["nan"]}, {"debug": True}])
def test_an_indexed_write_leaves_the_register_that_it_names(eager_server, target, options):
    with wavepool.connect(eager_server.url, **options) as session:
        gpu, expected = session.agent(target), np.outer(np.arange(N), np.arange(2, 18))
        result, expected[:, 5] = gpu.zeros((N, 16), np.uint32), 7
        hot(gpu, "replace_element", result, 5)
        assert np.array_equal(result.numpy(), expected)


def test_a_dispatch_changes_tier_while_it_runs(session, target):
    gpu, count = session.agent(target), 16 * N
    steps = gpu.zeros(count, np.uint32)
    dispatch = gpu.load(code(target)).kernel("collatz").launch(count, 256, [steps])
    n, expected = np.arange(1, count + 1), np.zeros(count, np.uint32)
    while (going := n != 1).any():
        n, expected = np.where(going, np.where(n & 1, 3 * n + 1, n >> 1), 1), expected + going
    assert np.array_equal(steps.numpy(), expected)
    dispatch.wait()
    assert 0 < dispatch.stats.translated < 1


def test_a_pointer_that_hops_may_start_before_its_origin_and_faults_past_the_end(session, target):
    gpu, random = session.agent(target), np.random.default_rng(1)
    text, starts = random.integers(0, 12, 8 * N).astype(np.uint8), random.integers(0, 7 * N, N).astype(np.int32)
    text[-8:] = 0

    def total(at):
        found = 0
        while byte := int(text[at]):
            found, at = (found * 31 + byte) % 2**32, at + (byte & 3 or 5)
        return found

    source, out, expected = gpu.array(text), gpu.zeros(N, np.uint32), list(map(total, starts))
    kernel = hot(gpu, "hop", source, gpu.array(starts), out)
    assert out.numpy().tolist() == expected
    kernel.launch(N, 256, [source[4 * N :], gpu.array(starts - 4 * N), out := gpu.zeros(N, np.uint32)]).wait()
    assert out.numpy().tolist() == expected
    text[-8:], starts[1000] = 1, 8 * N - 3
    with pytest.raises(wavepool.KernelFault) as caught:
        kernel.launch(N, 256, [source := gpu.array(text), gpu.array(starts), out]).wait()
    assert (caught.value.address, caught.value.lane) == (source.address + 8 * N, 1000 % gpu.wave_size)
