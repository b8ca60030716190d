"""How many times slower each checker makes the bench kernels.

    python benchmarks/checkers.py [--corpus DIR] [--target T]... [--check NAME]... [word ...]

Times are the server's processor time on one thread, so a busy machine changes them little. Each is the best of three
launches, after the kernel's hot code has been translated. Every result is checked.
"""

import argparse
import importlib.util
import os
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import wavepool

CHECKS = ("race", "waitcnt", "fence", "uninit")
TARGETS = ("gfx942", "gfx1100")
CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"
_SETTLING_ROUNDS = 12


def _descendants(process: int) -> Iterator[int]:
    for listing in Path(f"/proc/{process}/task").glob("*/children"):
        for child in map(int, listing.read_text().split()):
            yield child
            yield from _descendants(child)


def _processor_seconds() -> dict[int, float]:
    """Of each of the embedded server's processes."""
    found = {}
    for process in _descendants(os.getpid()):
        threads = Path(f"/proc/{process}/task").glob("*/schedstat")
        found[process] = sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9
    return found


def _seconds(case: Any, target: str, checks: Sequence[str]) -> float:
    before = case.make_args()
    with wavepool.connect(check=checks, progress=False) as session:
        gpu = session.agent(target.split("-")[0])
        kernel = gpu.load(case.object).kernel(case.kernel)
        args = [gpu.array(value) if isinstance(value, np.ndarray) else value for value in before]

        def launch() -> float:
            start = _processor_seconds()
            kernel.launch(case.grid, case.workgroup, args, dynamic_lds=case.dynamic_lds).wait()
            return sum(seconds - start.get(process, 0) for process, seconds in _processor_seconds().items())

        launch()
        case.check(before, [a.numpy() if isinstance(v, np.ndarray) else v for a, v in zip(args, before, strict=True)])
        for _ in range(_SETTLING_ROUNDS):  # until a launch leaves the translators nothing to do
            launch()
            busy = sum(_processor_seconds().values())
            time.sleep(0.3)
            if sum(_processor_seconds().values()) - busy < 0.002:
                break
        return min(launch() for _ in range(3))


def measure(
    corpus: Path = CORPUS, targets: Sequence[str] = TARGETS, checks: Sequence[str] = CHECKS, words: Sequence[str] = ()
) -> Iterator[tuple[str, str, float, dict[str, float]]]:
    """For each target and kernel: its seconds with no checker, and each checker's slowdown."""
    os.environ["WAVEPOOL_THREADS"] = "1"
    os.environ.pop("WAVEPOOL_URL", None)
    spec = importlib.util.spec_from_file_location("cases", corpus / "cases.py")
    assert spec and spec.loader
    cases = sys.modules["cases"] = importlib.util.module_from_spec(spec)
    sys.dont_write_bytecode = True
    spec.loader.exec_module(cases)
    for target in targets:
        for case in cases.bench_cases(target):
            if not words or any(word in case.name for word in words):
                plain = _seconds(case, target, ())
                yield target, case.name, plain, {check: _seconds(case, target, [check]) / plain for check in checks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, default=CORPUS, help="the folder with cases.py")
    parser.add_argument("--target", action="append")
    parser.add_argument("--check", action="append", choices=CHECKS)
    parser.add_argument("words", nargs="*", help="parts of kernels' names")
    options = parser.parse_args()
    if not (options.corpus / "cases.py").is_file():
        parser.error(f"there is no kernel corpus in {options.corpus}; name one with --corpus")
    checks = options.check or CHECKS
    print(f"{'target':10}{'kernel':20}{'plain':>10}", *(f"{check:>8}" for check in checks))
    for target, name, plain, slowdowns in measure(options.corpus, options.target or TARGETS, checks, options.words):
        print(f"{target:10}{name:20}{plain * 1e3:7.1f} ms", *(f"{x:7.1f}x" for x in slowdowns.values()), flush=True)


if __name__ == "__main__":
    main()
