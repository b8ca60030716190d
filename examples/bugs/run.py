"""Shows what wavepool says about a bug, then runs its mended twin.

    python examples/bugs/run.py [--target TARGET] [NAME...]

Each example is a file NAME.hip in this folder, and a function here that launches it and checks the result.
"""

import argparse
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_array_equal

import wavepool
from wavepool import Agent, Kernel

Launcher = Callable[[Agent, Kernel, bool], None]
EXAMPLES: dict[str, tuple[Launcher, dict[str, Any]]] = {}


def example(**options: Any) -> Callable[[Launcher], Launcher]:
    """`options` are what `wavepool.connect` needs to find the bug."""

    def register(launcher: Launcher) -> Launcher:
        EXAMPLES[launcher.__name__] = (launcher, options)
        return launcher

    return register


@example()
def out_of_bounds(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(1000, np.int32)
    kernel.launch(1024, 256, [out, 1000]).wait()
    assert_array_equal(out.numpy(), np.arange(1000))


@example()
def freed(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    rows = [gpu.array(np.full(4, n, np.int32), name=f"row {n}") for n in range(3)]
    table, out = gpu.array(np.array([row.address for row in rows], np.uint64)), gpu.zeros(3, np.int32)
    if not mended:
        rows[1].free()
    kernel.launch(3, 3, [table, out]).wait()
    assert_array_equal(out.numpy(), [0, 1, 2])


@example()
def lane_lock(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    count = gpu.zeros(1, np.int32)
    kernel.launch(128, 128, [gpu.zeros(1, np.uint32, name="the lock"), count]).wait()
    assert_array_equal(count.numpy(), [128])


@example()
def barrier(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    kernel.launch(256, 256, [gpu.zeros(1, np.int32, name="the flag")]).wait()


@example()
def residency(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    finished = gpu.zeros(1, np.int32)
    kernel.launch(4096 * 256, 256, [gpu.zeros(1, np.uint32, name="the counter"), finished]).wait()
    assert_array_equal(finished.numpy(), [1])


@example()
def queues(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    first, second, total = gpu.queue(), gpu.queue(), gpu.zeros(1, np.int32)
    first_done, second_done = gpu.session.signal(1), gpu.session.signal(1)
    if not mended:
        first.barrier_and([second_done])
    first.dispatch(kernel, 1, 1, [total], completion=first_done)
    second.barrier_and([first_done])
    second.dispatch(kernel, 1, 1, [total], completion=second_done).wait()
    assert_array_equal(total.numpy(), [2])


@example(check=["race"])
def race(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    values = gpu.array(np.arange(256, dtype=np.int32))
    kernel.launch(256, 256, [values]).wait()
    assert_array_equal(values.numpy(), np.arange(256)[::-1])


@example(check=["waitcnt"])
def waitcnt(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(64, np.int32)
    kernel.launch(64, 64, [gpu.array(np.arange(64, dtype=np.int32)), out]).wait()
    assert_array_equal(out.numpy(), 3 * np.arange(64))


@example(check=["fence"])
def fence(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(64, np.int32, name="the squares")
    gpu.queue().dispatch(kernel, 64, 64, [out], release="system" if mended else "agent").wait()
    assert_array_equal(out.numpy(), np.arange(64) ** 2)


@example(check=["uninit"])
def uninit_lds(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(16, np.int32)
    kernel.launch(16, 16, [out]).wait()
    assert_array_equal(out.numpy(), np.arange(16)[::-1])


@example(check=["uninit"])
def uninit_scratch(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(32, np.int32)
    kernel.launch(32, 32, [out, 100]).wait()
    assert_array_equal(out.numpy(), (100 - np.arange(32)) ** 2)


@example(check=["global-race"])
def global_race(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    total = gpu.zeros(1, np.int32)
    kernel.launch(8, 1, [gpu.zeros(8, np.int32, name="the parts"), gpu.zeros(1, np.uint32), total]).wait()
    assert_array_equal(total.numpy(), [36])


@example(check=["global-uninit"])
def global_uninit(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    sums = gpu.empty(64, np.int32, name="the sums")
    kernel.launch(64, 64, [gpu.array(np.ones((3, 64), np.int32)), sums, 3]).wait()
    assert_array_equal(sums.numpy(), 3)


@example(check=["bounds"])
def bounds(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(64, np.int32)
    kernel.launch(64, 64, [out]).wait()
    assert_array_equal(out.numpy(), [1] * 63 + [-63])


@example(check=["nan"])
def nan(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(2, np.float32)
    kernel.launch(2, 2, [gpu.array(np.array([100, 100], np.float32)), out]).wait()
    assert_array_equal(out.numpy(), 0.5)


@example(check=["divergence"])
def divergence_barrier(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(128, np.int32)
    kernel.launch(128, 128, [out]).wait()
    assert_array_equal(out.numpy(), np.arange(128) % 16)


@example(check=["divergence"])
def divergence_shuffle(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(1, np.int32)
    kernel.launch(32, 32, [gpu.array(np.arange(25, 5, -1, dtype=np.int32)), out, 20]).wait()
    assert_array_equal(out.numpy(), [6])


@example(check=["wait-states"])
def wait_states(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(16, np.int32)
    kernel.launch(16, 16, [out]).wait()
    assert_array_equal(out.numpy(), 2 * np.roll(np.arange(16), 1))


@example(check=["leak"])
def leak(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(8, np.int32)
    kernel.launch(8, 8, [out]).wait()
    assert_array_equal(out.numpy(), np.arange(8))


@example(seed=1)
def order(gpu: Agent, kernel: Kernel, mended: bool) -> None:
    out = gpu.zeros(512, np.int32)
    kernel.launch(512, 512, [gpu.zeros(1, np.int32), out]).wait()
    assert_array_equal(out.numpy(), 7)


def build(name: str, target: str) -> bytes:
    return wavepool.compile(Path(__file__).with_name(f"{name}.hip"), target=target, flags=["-g"])


def run(name: str, code: bytes, target: str, *, mended: bool, **overrides: Any) -> None:
    """Raises what wavepool reports."""
    launcher, options = EXAMPLES[name]
    with wavepool.connect(**{"deadlock_after": 0.2, **options, **overrides}) as session:
        gpu = session.agent(target)
        module = gpu.load(code)
        twins = len(module.kernels) > 1  # or else the bug is the host's
        launcher(gpu, module.kernel(("mended" if mended else "buggy") if twins else module.kernels[0]), mended)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--target", default="gfx942")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"by default all: {', '.join(EXAMPLES)}")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in EXAMPLES]:
        parser.error(f"there is no example {unknown[0]!r}; the examples are {', '.join(EXAMPLES)}")
    for name in arguments.names or EXAMPLES:
        code = build(name, arguments.target)
        print(name, *(f"with {option}={value}" for option, value in EXAMPLES[name][1].items()), flush=True)
        try:
            run(name, code, arguments.target, mended=False)
        except (wavepool.KernelFault, wavepool.Deadlock, wavepool.Hazard) as error:
            print(textwrap.indent(f"{type(error).__name__}: {error}", "  "))
        else:
            sys.exit("  The bug went unreported.")
        run(name, code, arguments.target, mended=True)
        print("  The mended twin runs clean, and its result is right.\n")


if __name__ == "__main__":
    try:
        main()
    except wavepool.Error as error:
        sys.exit(f"{type(error).__name__}: {error}")
