import numpy as np
import pytest

import wavepool
from wavepool_server.memory import AddressSpace

MIB = 1 << 20
RECORD = np.dtype([("a", "u1"), ("b", "f8")])


def test_any_array_comes_back_as_it_went(gpu):
    large = np.random.default_rng(1).integers(0, 1 << 32, 3 * MIB + 5, np.uint32)
    for values in (
        np.arange(12, dtype=np.float16).reshape(3, 4),
        np.arange(12).reshape(3, 4).T,
        np.arange(5, dtype=">i4"),
        np.array([(1, 2.5), (3, 4.5)], RECORD),
        np.array([True, False]),
        np.float32(3),
        np.zeros((0, 3)),
        large,
        large[::-3],
        np.broadcast_to(np.arange(1000), (700, 1000)),
    ):
        back = gpu.array(values).numpy()
        assert back.shape == values.shape and back.dtype == values.dtype.newbyteorder("<")
        assert np.array_equal(back, values)


def test_slices_fill_and_copy(gpu):
    model = np.arange(40, dtype=np.int32).reshape(10, 4)
    array = gpu.array(model)
    array[2:5].fill(-1)
    array[-1].write([9, 8, 7, 6])
    array[1:7].copy_from(array[0:6])
    array[6:9].copy_from(array[7:])
    model[2:5], model[-1] = -1, [9, 8, 7, 6]
    model[1:7] = model[0:6].copy()
    model[6:9] = model[7:].copy()
    assert np.array_equal(array, model)  # numpy reads it through __array__
    assert array[3:].address == array.address + 48
    assert array.view(np.uint8).numpy().tobytes() == model.tobytes()


def test_overlapping_copy_of_many_chunks(gpu):
    values = np.arange(5 * MIB, dtype=np.int64)
    array = gpu.array(values)
    array[3:].copy_from(array[:-3])
    assert np.array_equal(array[3:].numpy(), values[:-3])


def test_mistakes_with_arrays_are_refused(gpu):
    array = gpu.zeros(4, np.int32)
    for mistake, words in (
        (lambda: array.write(np.zeros(5, np.int32)), r"int32\[5\] to int32\[4\]"),
        (lambda: array.write(np.zeros(4, np.float32)), "float32"),
        (lambda: array[::2], "contiguous"),
        (lambda: array[1:].free(), "slice"),
        (lambda: gpu.zeros(-1, np.int32), "negative"),
        (lambda: gpu.zeros(1, object), "dtype object"),
        (lambda: gpu.session.write(array.address + 12, bytes(8)), "4 bytes past the end"),
        (lambda: gpu.session.write(gpu.queue().address, bytes(8)), "read-only"),
    ):
        with pytest.raises(wavepool.InvalidArgument, match=words):
            mistake()
    with pytest.raises(wavepool.OutOfMemory):
        gpu.zeros(1 << 70, np.uint8)
    assert array.numpy().tolist() == [0] * 4


def test_an_array_lives_until_its_last_dispatch_has_ended(session, gpu, k):
    gate, queue, out = session.signal(1), gpu.queue(), gpu.zeros(1, np.int32)
    dropped, freed = gpu.array(np.int32([5])), gpu.array(np.int32([6]))
    addresses = dropped.address, freed.address
    queue.barrier_and([gate])
    queue.dispatch(k.copy, 1, 1, [dropped, out])
    queue.dispatch(k.copy, 1, 1, [freed, out])
    del dropped
    freed.free()
    gate.store(0)
    queue.wait()
    assert out.numpy()[0] == 6
    for address in addresses:
        with pytest.raises(wavepool.InvalidArgument, match="freed"):
            session.read_into(address, bytearray(4))
    with pytest.raises(wavepool.InvalidArgument, match="freed"):
        freed.numpy()


def test_transfers_follow_launches_but_not_other_queues(session, gpu, k):
    x = gpu.zeros(64, np.int32)
    gpu.queue().barrier_and([session.signal(1)])
    k.add.launch(64, 64, [x, 1, 64])
    x.write(np.full(64, 10, np.int32))
    k.add.launch(64, 64, [x, 2, 64])
    assert x.numpy().tolist() == [12] * 64


def test_agents_of_a_session_share_memory(session, load):
    x = session.agent("gfx942").zeros(8, np.int32)
    for agent in (session.agent("gfx942", 1), session.agent("gfx1100")):
        load(agent).add.launch(8, 8, [x, 3, 8]).wait()
    assert x.numpy().tolist() == [6] * 8


def test_an_array_past_four_gib(gpu, k):
    large, middle = gpu.zeros(5 << 28, np.int32), 1 << 30
    across = large[middle - MIB : middle + MIB]
    across.write(np.arange(2 * MIB, dtype=np.int32))
    k.add.launch(64, 64, [large[middle - 32 :], 1, 64])
    k.poke.launch(1, 1, [large, len(large) - 1, 0])
    assert (across.numpy() - np.arange(2 * MIB)).nonzero()[0].tolist() == list(range(MIB - 32, MIB + 32))
    assert large[-1].numpy() == 7
    with pytest.raises(wavepool.KernelFault, match=r"0 bytes past the end .* argument 0"):
        k.poke.launch(1, 1, [large, len(large), 0]).wait()


def test_an_allocation_may_span_windows():
    memory = AddressSpace(6 << 30)
    large = memory.allocate(5 << 30, "the large one")
    memory.view(large.address + (1 << 32) - 2, 4, write=True)[:] = b"span"
    assert large.view[(1 << 32) - 2 : (1 << 32) + 2] == b"span"
    assert memory.describe(large.address + (5 << 30) + 8).startswith("8 bytes past the end")
    with pytest.raises(wavepool.OutOfMemory):
        memory.allocate(2 << 30, "one too many")
    memory.free(large.address)
    assert memory.used_bytes == 0 and memory.allocate(1, "the next").address != large.address


@pytest.fixture
def crowd(session):
    """More small allocations than get windows of their own."""
    return [session.allocate(256) for _ in range(8200)]


def test_arrays_in_a_divided_window_have_exact_bounds(session, gpu, k, crowd):
    before, middle, after = (gpu.array(np.arange(64, dtype=np.int32), name=name) for name in ("a", "b", "c"))
    assert before.address >> 32 == after.address >> 32 or middle.address >> 32 == after.address >> 32
    k.add.launch(64, 64, [middle, 5, 64])
    assert (middle.numpy() == np.arange(64) + 5).all() and (after.numpy() == before.numpy()).all()
    for index, text in ((64, "0 bytes past the end"), (-1, "4 bytes before the start")):
        with pytest.raises(wavepool.KernelFault, match=rf"{text} .*argument 0.*array 'b'"):
            k.poke.launch(1, 1, [middle, index, 0]).wait()
    address = middle.address
    middle.free()
    with pytest.raises(wavepool.KernelFault, match=r"array 'b'.*has been freed"):
        k.poke.launch(1, 1, [np.uint64(address), 0, 0]).wait()


def test_a_space_holds_100000_small_allocations_and_gives_them_back():
    memory = AddressSpace()
    held = [memory.allocate(16, "small") for _ in range(100_000)]
    assert all(memory.find(each.address + 15) is each and not memory.writable(each.address + 16) for each in held[::97])
    assert memory.allocate(9 << 30, "a large one still fits").size == 9 << 30
    for each in held:
        memory.free(each.address)
    assert (memory.allocations, memory.used_bytes) == (1, 9 << 30)
