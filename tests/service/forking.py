"""A program that forks in the ways that users' programs do. It prints nothing unless something is wrong."""

import json
import multiprocessing
import os
import pickle
import signal
import sys
import threading

import numpy as np
import pytest

import wavepool

code, trace = sys.argv[1:]


def in_child(action):
    """The child leaves by way of the interpreter's clean-up, and of the parent's `with`."""
    if not (pid := os.fork()):
        signal.alarm(120)
        action()
        sys.exit(0)
    assert os.waitpid(pid, 0)[1] == 0


def use_the_parents():
    for use in (
        x.numpy,
        lambda: gpu.zeros(1),
        lambda: gpu.load(code),
        lambda: kernel.launch(1, 1, [0] * len(kernel.arguments)),
        lambda: gate.store(0),
        lambda: gate.wait(eq=0),
        held.wait,
        queue.wait,
        session.signal,
        session.synchronize,
    ):
        with pytest.raises(wavepool.ConnectionLost, match=r"fork of process .* wavepool\.connect"):
            use()
    x.free(), gate.close(), queue.close(), held.cancel(), kernel.module.close(), session.close()


def open_its_own(count):
    with wavepool.connect() as own:
        values = own.agent().array(np.arange(count))
        with pytest.raises(wavepool.InvalidArgument):
            own.write(values.address + (1 << 31), b"x")
        if count == 3:  # and a grandchild leaves that one alone in turn
            in_child(lambda: None)
        return int(values.numpy().sum())


def be_refused():
    with pytest.raises(wavepool.InvalidArgument, match="unknown checker"):
        wavepool.connect(check=["none"])
    if "WAVEPOOL_URL" in os.environ:
        with pytest.raises(wavepool.AuthError):
            wavepool.connect(token="wrong")


def keep_busy():
    while not finished.is_set():
        assert x.numpy()[-1] == 99_999


with wavepool.connect(trace=trace) as session:
    gpu = session.agent()
    module = gpu.load(code)
    x, kernel = gpu.array(np.arange(100_000)), module.kernel(module.kernels[0])
    gate, queue, finished = session.signal(1), gpu.queue(), threading.Event()
    held = queue.barrier_and([gate])
    threading.Thread(target=keep_busy, daemon=True).start()
    in_child(use_the_parents)
    finished.set()
    in_child(be_refused)
    in_child(lambda: open_its_own(3))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(open_its_own, [5, 1 << 19]) == [10, (1 << 18) * ((1 << 19) - 1)]
    with pytest.raises(TypeError, match="belongs to the process"):
        pickle.dumps(x)
    assert not held.done
    gate.store(0)
    held.wait()
    assert x.numpy()[7] == 7
with open(trace) as file:
    assert json.load(file)["traceEvents"]
