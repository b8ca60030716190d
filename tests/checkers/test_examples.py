"""Each example in examples/bugs is reported, with its lines, and its mended twin is clean under every checker."""

import functools
import runpy
from pathlib import Path

import pytest

import wavepool
from checkers.sampling import EVERY_FAMILY, sample, share
from wavepool import Deadlock, Hazard, KernelFault
from wavepool_server.isa.families import REPRESENTATIVES

FOLDER = Path(__file__).parents[2] / "examples" / "bugs"
RUNNER = runpy.run_path(str(FOLDER / "run.py"))
build, run = functools.cache(RUNNER["build"]), RUNNER["run"]

REPORTS = {
    "out_of_bounds": (KernelFault, r"0 bytes past the end .* of argument 0"),
    "freed": (KernelFault, r"'row 1'.* has been freed"),
    "lane_lock": (Deadlock, r"'the lock'.*lanes 1-\d+ spin on a lock that is held by lane 0 .*per-wavefront lock"),
    "barrier": (Deadlock, r"waves 0-\d wait at the barrier .* which wave \d cannot reach.*holds 0 .*'the flag'"),
    "residency": (Deadlock, r"'the counter'.*of the grid's 4,096 workgroups cannot be resident"),
    "queues": (Deadlock, r"queues wait on each other's signals"),
    "race": (Hazard, r"race on LDS offset 0x200: wave \d writes what wave \d read"),
    "waitcnt": (Hazard, r"is used before the wait for its load.*(s_waitcnt vmcnt\(0\)|s_wait_loadcnt 0)"),
    "fence": (Hazard, r'released at scope "agent"'),
    "uninit_lds": (Hazard, r"read of LDS offset 0x0, which nothing"),
    "uninit_scratch": (Hazard, r"read of scratch offset .* has not written"),
    "global_race": (Hazard, r"release fence is missing or its scope is too narrow.*'the parts'"),
    "global_uninit": (Hazard, r"neither the host nor a kernel has written.*'the sums'"),
    "bounds": (Hazard, r"an index runs outside its __shared__.*threadIdx \(63, 0, 0\)"),
    "nan": (Hazard, r"a division made a NaN from inf / inf.*inlined from nan.hip:9"),
    "divergence_barrier": (Hazard, r"only part of the workgroup reached this barrier"),
    "divergence_shuffle": (Hazard, r"a shuffle read lane \d+, which is inactive"),
    "wait_states": (Hazard, r"needs 2 wait states; put s_nop 1"),
    "leak": (Hazard, r"and 3 more from the same place, 16 bytes in all"),
    "order": (KernelFault, r"found != 0"),
}
ON_RDNA = ("lane_lock", "barrier", "waitcnt", "uninit_scratch")  # whose code differs most between generations
CASES = [(name, "gfx942") for name in REPORTS] + [(name, "gfx1030") for name in sample(*ON_RDNA, keep=0)]
if EVERY_FAMILY:
    CASES += [
        (name, target.name)
        for target in REPRESENTATIVES.values()
        for name, (_, options) in RUNNER["EXAMPLES"].items()
        if "check" in options and (name, target.name) not in CASES
        if name != "wait_states" or target.name.startswith(("gfx8", "gfx9"))  # others lack DPP, or its hazard
    ]


def test_every_example_is_covered():
    assert set(REPORTS) == set(RUNNER["EXAMPLES"]) == {path.stem for path in FOLDER.glob("*.hip")}


@pytest.mark.parametrize(("name", "target"), share(CASES, 6))
def test_the_bug_is_reported_with_its_lines(name, target):
    kind, words = REPORTS[name]
    if name == "global_race" and target.startswith("gfx1"):  # both fences are wanting, but a release is only a wait
        words = words.replace("release", "acquire")
    with pytest.raises(kind, match="(?s)" + words) as caught:
        run(name, build(name, target), target, mended=False, deadlock_after=0)
    if kind is Hazard:
        assert name.startswith(caught.value.kind.replace("-", "_"))
    for number, line in enumerate((FOLDER / f"{name}.hip").read_text().splitlines(), 1):
        if line.endswith("// reported"):
            assert f"{name}.hip:{number} | {line.strip()}" in str(caught.value)


@pytest.mark.parametrize(("name", "target"), share(CASES, 3))
def test_the_mended_twin_is_clean(name, target):
    run(name, build(name, target), target, mended=True, check=["all", "nan", "leak"], deadlock_after=0)


@pytest.mark.parametrize("name", sample("waitcnt", "fence", "order"))
def test_without_its_option_the_bug_passes(name):
    run(name, build(name, "gfx942"), "gfx942", mended=False, check=(), seed=None)


def test_an_unknown_example_is_refused(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["run.py", "rase"])
    with pytest.raises(SystemExit):
        RUNNER["main"]()
    assert "there is no example 'rase'" in capsys.readouterr().err


def test_the_runner_prints_the_report(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["run.py", "race"])
    RUNNER["main"]()
    assert f"{wavepool.Hazard.__name__}: buggy: race on LDS" in capsys.readouterr().out
