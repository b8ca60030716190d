import numpy as np
import pytest

import wavepool


@pytest.fixture
def session():
    with wavepool.connect(check=["fence"]) as session:
        yield session


@pytest.mark.parametrize("scope", ["none", "agent"])
def test_the_host_reads_what_was_not_released_to_it(gpu, k, line_of, scope):
    ones, out, queue = gpu.array(np.ones(8, np.int32)), gpu.zeros(16, np.int32), gpu.queue()
    queue.dispatch(k.copy, 8, 8, [ones, out], release=scope).wait()
    with pytest.raises(wavepool.Hazard, match=f'the host read .* released at scope "{scope}"') as caught:
        out.numpy()
    assert (caught.value.kind, caught.value.kernel, caught.value.line) == ("fence", "copy", line_of("copies"))
    assert ones.numpy().all() and not out[8:].numpy().any()  # neither was written
    queue.barrier_and([]).wait()  # a later system release on the agent covers it
    assert out[:8].numpy().all()


def test_what_the_host_overwrites_is_its_own(gpu, k):
    x = gpu.zeros(8, np.int32)
    gpu.queue().dispatch(k.add, 8, 8, [x, 1, 8], release="agent").wait()
    x[:4].fill(3)
    assert x[:4].numpy().tolist() == [3] * 4
    with pytest.raises(wavepool.Hazard):
        x[4:].numpy()


@pytest.mark.parametrize(
    ("reader", "release", "acquire", "words"),
    [
        (1, "agent", "system", 'writer released at scope "agent"'),
        (1, "system", "agent", 'reader acquired at scope "agent"'),
        (1, "system", "system", None),
        (0, "agent", "agent", None),
    ],
)
def test_a_second_kernel_reads(session, gpu, k, load, reader, release, acquire, words):
    other = session.agent("gfx942", reader)
    x, out = gpu.zeros(8, np.int32), gpu.zeros(8, np.int32)
    gpu.queue().dispatch(k.add, 8, 8, [x, 1, 8], release=release).wait()
    read = other.queue().dispatch(load(other).copy, 8, 8, [x, out], acquire=acquire)
    if words:
        with pytest.raises(wavepool.Hazard, match=f"(?s){words}.*argument 0.*written at add"):
            read.wait()
    else:
        read.wait()
        assert out.numpy().tolist() == [1] * 8


def test_a_barrier_packet_can_acquire_for_what_follows(session, gpu, k, load):
    other, done = session.agent("gfx942", 1), session.signal(1)
    x, out, queue = gpu.zeros(8, np.int32), gpu.zeros(8, np.int32), other.queue()
    queue.barrier_and([done])
    queue.dispatch(load(other).copy, 8, 8, [x, out], acquire="agent")
    gpu.queue().dispatch(k.add, 8, 8, [x, 1, 8], completion=done)
    queue.wait()
    assert out.numpy().tolist() == [1] * 8
