import struct
import time

import numpy as np
import pytest

import wavepool


def fault_of(dispatch, kind=wavepool.KernelFault):
    with pytest.raises(kind) as caught:
        dispatch.wait()
    return caught.value


@pytest.mark.parametrize(("target", "wave", "lane"), [("gfx942", 1, 6), ("gfx1100", 2, 6)])
def test_a_fault_says_where_and_what_it_missed(session, load, line_of, target, wave, lane):
    gpu = session.agent(target)
    x = gpu.zeros(100, np.int32, name="x")
    fault = fault_of(load(gpu).poke.launch(512, 128, [x, 103, 256 + 70]))
    assert (fault.kernel, fault.workgroup, fault.wave, fault.lane) == ("poke", (2, 0, 0), wave, lane)
    assert (fault.address, fault.line) == (x.address + 412, line_of("pokes"))
    for words in (
        "global_store",
        "12 bytes past the end",
        "argument 0 (x)",
        "array 'x'",
        "x[index] = 7;",
        "kernels.hip:",
    ):
        assert words in str(fault)


def test_other_kinds_of_miss(session, gpu, k):
    x, gone, odd = gpu.zeros(4, np.int32), gpu.zeros(4, np.int32), gpu.zeros(6, np.uint8)
    gone.free()
    for kernel, args, words in (
        (k.poke, [x, 4, 0], "0 bytes past the end"),
        (k.poke, [x, -2, 0], "8 bytes before the start of argument 0"),
        (k.poke, [odd, 1, 0], "only 2 bytes remain"),
        (k.poke, [gone.address, 1, 0], "has been freed"),
        (k.poke, [None, 3, 0], "null pointer plus 12"),
        (k.poke, [0x7000_0000_0000, 0, 0], "no allocation"),
        (k.poke, [k.poke.object, 0, 0], "read-only"),
        (k.poke_span, [struct.pack("<i4xQ", 5, x.address)], "the pointer at byte 8 of argument 0"),
        (k.module.kernel("negate"), [None], "maths::negate(int*)"),
        (k.trap, [], "trap"),
    ):
        assert words in str(fault_of(kernel.launch(1, 1, args)))
    assert "illegal+0x" in str(fault_of(k.illegal.launch(1, 1), wavepool.UnsupportedInstruction))


def test_a_fault_stops_only_its_own_queue(session, gpu, k):
    x, first, later, too_late = gpu.zeros(1, np.int32), *(session.signal(1) for _ in range(3))
    queue = gpu.queue()
    before = queue.dispatch(k.add, 1, 1, [x, 1, 1])
    queue.dispatch(k.trap, 1, 1, completion=first)
    after = queue.dispatch(k.add, 1, 1, [x, 10, 1], completion=later)
    for wait in (lambda: first.wait(eq=0), lambda: later.wait(eq=0), after.wait, queue.wait):
        with pytest.raises(wavepool.KernelFault):
            wait()
    fault_of(queue.dispatch(k.add, 1, 1, [x, 10, 1], completion=too_late))
    with pytest.raises(wavepool.KernelFault):
        too_late.wait(eq=0)
    before.wait()
    first.store(1)  # which puts it to a new use
    gpu.queue().dispatch(k.add, 1, 1, [x, 100, 1], completion=first)
    first.wait(eq=0)
    assert x.numpy()[0] == 101


def test_a_fault_on_the_default_queue_is_reported_once(gpu, k):
    x = gpu.zeros(1, np.int32)
    fault_of(k.trap.launch(1, 1))
    assert x.numpy()[0] == 0
    unseen = k.trap.launch(1, 1)
    while not unseen.done:
        time.sleep(0.001)
    k.add.launch(1, 1, [x, 1, 1]).wait()
    with pytest.raises(wavepool.KernelFault):
        x.numpy()
    assert x.numpy()[0] == 1


def test_queues_that_wait_on_each_other(impatient):
    gpu, a, b = impatient.agent(), impatient.signal(1), impatient.signal(1)
    first, second = gpu.queue(), gpu.queue()
    first.barrier_and([a], b)
    second.barrier_and([b], a)
    message = str(fault_of(first, wavepool.Deadlock))
    assert "wait on each other" in message
    assert f"signal {a.handle:#x} (now 1), which packet 0 of {second} would complete" in message
    a.store(0)  # nothing was cancelled
    second.wait()


def test_a_spinning_kernel_is_explained_with_its_line(impatient, load, line_of):
    gpu = impatient.agent()
    flag, out = gpu.zeros(1, np.int32), gpu.zeros(1, np.int32)
    message = str(fault_of(load(gpu).wait_for_flag.launch(1, 1, [flag, out]), wavepool.Deadlock))
    assert "wait_for_flag" in message and f"kernels.hip:{line_of('spins')}" in message and "// spins" in message


@pytest.mark.filterwarnings("ignore:a launch failed")
def test_a_barrier_behind_a_fault_is_explained(impatient, load):
    gpu, done = impatient.agent(), impatient.signal(1)
    gpu.queue().dispatch(load(gpu).trap, 1, 1, completion=done)
    assert "ended in KernelFault" in str(fault_of(gpu.queue().barrier_and([done]), wavepool.Deadlock))


def test_a_busy_kernel_is_no_deadlock(impatient, load):
    gpu = impatient.agent()
    with pytest.raises(wavepool.Timeout):
        load(gpu).endless.launch(1, 1, [gpu.zeros(1, np.uint32)]).wait(timeout=0.2)


def test_a_slow_host_call_is_no_deadlock(impatient, tmp_path):
    source = tmp_path / "ask.hip"
    source.write_text("#include <wavepool.h>\n__global__ void ask(char *out) { wp_host_call(1, out, 0, out, 1); }")
    gpu = impatient.agent()
    impatient.host_service(1, lambda request: time.sleep(0.2) or b"\x2a")
    out = gpu.zeros(1, np.uint8)
    gpu.load(wavepool.compile(source, target=gpu.target)).kernel("ask").launch(1, 1, [out]).wait()
    assert out.numpy()[0] == 42


@pytest.mark.parametrize(
    ("patience", "error"), [(None, wavepool.Timeout), (30, wavepool.Timeout), (0.05, wavepool.Deadlock)]
)
def test_deadlock_after(patience, error):
    with wavepool.connect(deadlock_after=patience) as session, pytest.raises(error):
        session.signal(1).wait(eq=0, timeout=0.2 if error is wavepool.Timeout else 60)
