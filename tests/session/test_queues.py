import struct
import threading

import numpy as np
import pytest

import wavepool
from wavepool import aql


def settle(session):
    """Returns once nothing more can happen in an impatient session."""
    with pytest.raises(wavepool.Deadlock):
        session.signal(1).wait(eq=0)


def test_queues_and_signals_can_be_made_and_closed_over_and_over(session, gpu, k):
    x = gpu.zeros(1, np.int32)
    for _ in range(300):  # more than a session may have at once
        done = session.signal(1)
        with gpu.queue(4) as queue:
            queue.dispatch(k.add, 1, 1, [x, 1, 1], completion=done)
            assert done.wait(eq=0) == 0
        done.close()
    assert x.numpy()[0] == 300


def test_a_blocked_queue_blocks_only_itself(session, gpu, k):
    a, b, log = session.signal(1), session.signal(1), gpu.zeros(3, np.int32)
    first, second = gpu.queue(), gpu.queue()
    first.barrier_or([a, b])
    held = first.dispatch(k.record, 1, 1, [log, 1])
    second.dispatch(k.record, 1, 1, [log, 2]).wait()
    with pytest.raises(wavepool.Timeout):
        held.wait(timeout=0.05)
    b.store(0)
    held.wait()
    assert log.numpy().tolist() == [2, 2, 1]


def test_barrier_and_remembers_each_signal_that_it_has_seen_at_zero(impatient):
    a, b = impatient.signal(1), impatient.signal(1)
    barrier = impatient.agent().queue().barrier_and([a, None, b])
    a.store(0)
    a.store(1)
    settle(impatient)
    assert not barrier.done
    b.store(0)
    barrier.wait()


def test_null_signals_meet_an_and_but_not_an_or(impatient):
    queue = impatient.agent().queue()
    queue.barrier_and([]).wait()
    with pytest.raises(wavepool.Deadlock, match="never met"):
        queue.barrier_or([None]).wait()


def test_barrier_value(impatient):
    queue = impatient.agent().queue()
    for condition, mask, value, unmet, met in (
        ("eq", 0xF0, 0x30, 0x43, 0x3F),
        ("ne", 1, 0, 2, 3),
        ("lt", -1, 0, 0, -5),
        ("ge", -1, 7, -1, 7),
    ):
        signal = impatient.signal(unmet)
        barrier = queue.barrier_value(signal, condition, value, mask=mask)
        settle(impatient)
        assert not barrier.done
        signal.store(met)
        barrier.wait()


@pytest.mark.parametrize("barrier", [False, True])
def test_the_barrier_bit(impatient, load, barrier):
    gpu = impatient.agent()
    k, queue, flag, out = load(gpu), gpu.queue(), gpu.zeros(1, np.int32), gpu.zeros(1, np.int32)
    queue.dispatch(k.wait_for_flag, 1, 1, [flag, out])
    queue.dispatch(k.add, 1, 1, [flag, 4, 1], barrier=barrier)
    if barrier:
        with pytest.raises(wavepool.Deadlock):
            queue.wait()
        flag.write([9])
    queue.wait()
    assert out.numpy()[0] == (9 if barrier else 4)


def test_a_kernel_waits_for_another_agent_beside_an_endless_one(session, gpu, k, load):
    flag, out = gpu.zeros(1, np.int32), gpu.zeros(1, np.int32)
    gpu.queue().dispatch(k.endless, 1, 1, [gpu.zeros(1, np.uint32)])
    waiter = gpu.queue().dispatch(k.wait_for_flag, 1, 1, [flag, out])
    load(session.agent("gfx1100")).add.launch(1, 1, [flag, 3, 1])
    waiter.wait()
    assert out.numpy()[0] == 3


def test_a_full_ring_pushes_back(session, gpu, k):
    gate, x, queue = session.signal(1), gpu.zeros(1, np.int32), gpu.queue(4)
    queue.barrier_and([gate])
    producer = threading.Thread(target=lambda: [queue.dispatch(k.add, 1, 1, [x, 1, 1]) for _ in range(50)])
    producer.start()
    producer.join(0.2)
    assert producer.is_alive() and queue.write_index <= 4
    gate.store(0)
    producer.join()
    queue.wait()
    assert x.numpy()[0] == 50


def test_raw_packets(session, gpu, k):
    x, done, queue = gpu.zeros(8, np.int32), session.signal(20), gpu.queue(8)
    kernargs = gpu.array(struct.pack("<QiI", x.address, 2, 8))
    packet = struct.pack(
        "<HH3HH3IIIQQQQ", 0x1502, 1, 8, 1, 1, 0, 8, 1, 1, 0, 0, k.add.object, kernargs.address, 0, done.handle
    )
    assert packet == aql.kernel_dispatch(k.add.object, 8, 8, kernarg_address=kernargs.address, completion=done)
    queue.submit(packet * 20)
    done.wait(eq=0)
    assert x.numpy().tolist() == [40] * 8


def test_an_invalid_slot_is_not_consumed_until_it_is_published(impatient, load):
    gpu = impatient.agent()
    packet, queue = aql.kernel_dispatch(load(gpu).nothing.object, 1, 1), gpu.queue()
    unpublished, after = queue.submit(struct.pack("<I", aql.PacketType.INVALID) + packet[4:] + aql.barrier_and([]))
    with pytest.raises(wavepool.Deadlock, match="INVALID"):
        after.wait()
    assert queue.read_index == 0
    queue.publish(unpublished.index, *struct.unpack_from("<HH", packet))
    after.wait()
    assert unpublished.done and queue.read_index == 2


def test_each_wrong_field_is_named(session, gpu, k, load):
    out, signal = gpu.zeros(1, np.int32), session.signal(0)
    kernargs = gpu.array(struct.pack("<Q", out.address))
    dispatch = aql.kernel_dispatch(k.uses_lds.object, 1, 1, kernarg_address=kernargs.address, lds_bytes=1024)
    barrier, by_value = aql.barrier_and([signal]), aql.barrier_value(signal, "eq", 0)
    foreign = load(session.agent("gfx942", 1)).uses_lds.object
    for packet, offset, form, value, words in (
        (dispatch, 0, "B", 6, "type is 6"),
        (dispatch, 0, "B", 4, "agent dispatch"),
        (dispatch, 1, "B", 3 << 1, "acquire scope"),
        (barrier, 1, "B", 3 << 3, "release scope"),
        (dispatch, 1, "B", 0x80, "header.*reserved"),
        (dispatch, 2, "H", 0, "0 dimensions"),
        (dispatch, 2, "H", 5, "setup"),
        (dispatch, 4, "H", 0, "workgroup_size_x"),
        (dispatch, 4, "H", 1025, "workgroup_size"),
        (dispatch, 6, "H", 2, "workgroup_size_y"),
        (dispatch, 10, "H", 1, "reserved0"),
        (dispatch, 12, "I", 0, "grid_size_x"),
        (dispatch, 20, "I", 2, "grid_size_z"),
        (dispatch, 24, "I", 1 << 20, "private_segment_size"),
        (dispatch, 28, "I", 1 << 20, "group_segment_size"),
        (dispatch, 28, "I", 1020, "group_segment_size"),
        (dispatch, 32, "Q", out.address, "kernel_object"),
        (dispatch, 32, "Q", foreign, "kernel_object.*gfx942:1"),
        (dispatch, 40, "Q", 0, "kernarg_address"),
        (dispatch, 40, "Q", kernargs.address + 1, "kernarg_address.*aligned"),
        (dispatch, 40, "Q", out.address, "kernarg_address.*past the end"),
        (dispatch, 48, "Q", 1, "reserved2"),
        (dispatch, 56, "Q", out.address, "completion_signal"),
        (barrier, 4, "I", 1, "reserved1"),
        (barrier, 24, "Q", signal.handle + 8, r"dep_signal\[2\]"),
        (barrier, 56, "Q", 64, "completion_signal"),
        (by_value, 2, "B", 9, "vendor.*format 9"),
        (by_value, 8, "Q", 64, "signal"),
        (by_value, 32, "I", 4, "cond"),
    ):
        wrong = bytearray(packet)
        struct.pack_into(f"<{form}", wrong, offset, value)
        with gpu.queue(2) as queue, pytest.raises(wavepool.InvalidPacket, match=f"packet 1 of .*{words}"):
            queue.submit([packet, wrong])
            queue.wait()
    with pytest.raises(wavepool.InvalidPacket, match="63 bytes"):
        gpu.queue().submit(bytes(63))


def test_raw_packets_may_do_what_hardware_lets_them(session, gpu, k):
    by_value = bytearray(aql.barrier_value(session.signal(0), "eq", 0))
    by_value[3:8], by_value[36:56] = b"\xff" * 5, b"\xff" * 20  # the reserved fields
    with gpu.queue() as queue:
        queue.submit([by_value, aql.kernel_dispatch(k.narrow.object, 512, 512)])  # past its launch bounds
        queue.wait()
        assert queue.read_index == 2


def test_scopes_are_recorded_and_old_names_still_work(gpu, k):
    dispatch = gpu.queue().dispatch(k.nothing, 1, 1, acquire="none", release="agent")
    dispatch.wait()
    assert (dispatch.acquire, dispatch.release) == ("none", "agent")
    with pytest.deprecated_call(match="SCACQUIRE"):
        assert aql.HEADER_ACQUIRE_FENCE_SCOPE == aql.HEADER_SCACQUIRE_FENCE_SCOPE == 9
    with pytest.deprecated_call(match="SCRELEASE"):
        assert aql.RELEASE == aql.SCRELEASE == 11


def test_timestamps_are_on_the_clock_that_kernels_read(session, gpu, k):
    out, done, stamps = gpu.zeros(1, np.uint64), session.signal(1), bytearray(16)
    dispatch = gpu.queue().dispatch(k.read_clock, 1, 1, [out], completion=done)
    done.wait(eq=0)
    assert 0 < dispatch.start <= out.numpy()[0] <= dispatch.end
    session.read_into(done.handle + 32, stamps)
    assert struct.unpack("<QQ", stamps) == (dispatch.start, dispatch.end)


def running_endlessly(gpu, k, **options):
    counter, queue = gpu.zeros(1, np.uint32), gpu.queue()
    dispatch = queue.dispatch(k.endless, 1, 1, [counter], **options)
    while not counter.numpy()[0]:
        pass
    return counter, queue, dispatch


def test_cancelling_stops_a_kernel_and_its_queue_goes_on(session, gpu, k):
    done, x = session.signal(1), gpu.zeros(1, np.int32)
    counter, queue, endless = running_endlessly(gpu, k, completion=done)
    skipped = queue.dispatch(k.add, 1, 1, [x, 1, 1])
    queue.dispatch(k.add, 1, 1, [x, 10, 1])
    skipped.cancel()
    with pytest.raises(wavepool.Cancelled):
        skipped.wait()
    endless.cancel()
    for wait in (endless.wait, lambda: done.wait(eq=0)):
        with pytest.raises(wavepool.Cancelled):
            wait()
    queue.wait()
    assert x.numpy()[0] == 10 and counter.numpy() == counter.numpy() and done.load() == 1


def test_cancelling_a_launch_that_has_not_left_the_client(gpu, k):
    x, add = gpu.zeros(1, np.int32), k.add
    endless = k.endless.launch(1, 1, [gpu.zeros(1, np.uint32)])
    launches = [add.launch(1, 1, [x, 1, 1]) for _ in range(endless.queue.size + 10)]
    launches[-2].cancel()
    with pytest.raises(wavepool.Cancelled):
        launches[-2].wait()
    endless.cancel()
    assert x.numpy()[0] == len(launches) - 1


def test_closing_a_queue_stops_its_kernel(gpu, k):
    counter, queue, endless = running_endlessly(gpu, k)
    queue.close()
    assert counter.numpy() == counter.numpy()
    with pytest.raises(wavepool.Cancelled, match="closed"):
        endless.wait()
    with pytest.raises(wavepool.InvalidArgument, match="closed"):
        queue.dispatch(k.nothing, 1, 1)


def test_leaving_a_session_ends_every_wait(session, gpu, k):
    counter, _, endless = running_endlessly(gpu, k)
    session.close()
    for call in (endless.wait, counter.numpy, lambda: k.nothing.launch(1, 1)):
        with pytest.raises(wavepool.ConnectionLost, match="closed"):
            call()
