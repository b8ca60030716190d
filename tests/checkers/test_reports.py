"""Collected findings, SARIF, suppressions, profiles and coverage, from Python, `run` and pytest."""

import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import wavepool

SOURCE = """#include <hip/hip_runtime.h>
extern "C" __global__ void twice(int *out) {
  __shared__ int a[128], b[128];
  a[threadIdx.x] = out[threadIdx.x];
  int x = a[127 - threadIdx.x];
  b[threadIdx.x] = x;
  out[threadIdx.x] = b[127 - threadIdx.x];
}
extern "C" __global__ void choose(int *out, int n) {
  if (threadIdx.x < n)
    out[threadIdx.x] = 1;
  if (threadIdx.x > 100)
    out[0] = 2;
}
template <int Pitch> __device__ void transpose(const float *in, float *out) {
  __shared__ float tile[32][Pitch];
  tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * 32 + threadIdx.x];
  __syncthreads();
  out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y] * 2;
}
extern "C" __global__ void conflicted(const float *in, float *out) { transpose<32>(in, out); }
extern "C" __global__ void padded(const float *in, float *out) { transpose<33>(in, out); }
extern "C" __global__ void strided(const float *in, float *out) {
  out[threadIdx.x * 32 + threadIdx.y] = in[threadIdx.y * 32 + threadIdx.x]; // <b>
}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("reports") / "two words.hip"
    path.write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def code(source):
    return wavepool.compile(source, target="gfx942", flags=["-g"])


def racy_lines(code, **options):
    with wavepool.connect(check=["race"], **options) as session:
        gpu = session.agent("gfx942")
        for _ in range(2):
            gpu.load(code).kernel("twice").launch(512, 128, [gpu.array(np.arange(128, dtype=np.int32))]).wait()
        return [sorted(line for _, line in each.sources) for each in session.findings()]


def test_each_place_is_collected_once(code, source, tmp_path):
    assert racy_lines(code, sarif=tmp_path / "found.sarif") == [[4, 5], [6, 7]]
    log = json.loads((tmp_path / "found.sarif").read_text())
    first, _ = log["runs"][0]["results"]
    place = first["locations"][0]["physicalLocation"]
    assert (log["version"], first["ruleId"], place["region"]) == ("2.1.0", "race", {"startLine": 4})
    assert place["artifactLocation"]["uri"] == source.as_uri()


@pytest.mark.parametrize(
    ("suppress", "left"), [("race:two words.hip:5", [[6, 7]]), ("tw*", []), ("nan:twice,other.hip:4", [[4, 5], [6, 7]])]
)
def test_a_suppression_names_a_kernel_or_a_line(code, suppress, left):
    assert racy_lines(code, keep_going=True, suppress=[suppress]) == left


def test_a_file_that_cannot_be_written_is_refused_at_once(tmp_path):
    with pytest.raises(wavepool.InvalidArgument, match="cannot write the coverage file"):
        wavepool.connect(coverage=tmp_path / "missing" / "lcov.info")


def test_run_goes_on_and_then_fails(source, tmp_path):
    np.save(tmp_path / "v.npy", np.arange(128, dtype=np.int32))
    options = "--kernel twice --grid 128 --workgroup 128 --arg in:v.npy --check race --sarif out.sarif"
    command = [sys.executable, "-m", "wavepool", "run", source, *options.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "wavepool: 2 findings" in done.stderr, done.stderr
    assert len(json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]) == 2


def test_a_transpose_costs_what_it_does_on_paper(code, tmp_path):
    with wavepool.connect(profile_html=tmp_path / "profile.html") as session:
        gpu = session.agent("gfx942")
        module = gpu.load(code)
        for name in ("conflicted", "padded", "strided"):
            module.kernel(name).launch((32, 32), (32, 32), [gpu.zeros(1024, np.float32) for _ in range(2)]).wait()
        found = {each.kernel: each for each in session.profile()}
    costs = {name: (each.lds_conflict_cycles, each.bytes_requested, each.bytes_moved) for name, each in found.items()}
    # Each of 32 half-waves reads a column from one bank. Each of 16 waves stores to 32 lines.
    strided = (0, 8192, 4096 + 16 * 32 * gpu.cache_line_bytes)
    assert costs == {"conflicted": (32 * 31, 8192, 8192), "padded": (0, 8192, 8192), "strided": strided}
    assert [row.line for row in found["conflicted"].places if row.lds_conflict_cycles] == [19]
    padded = found["padded"]
    assert (padded.operations_per_byte, padded.waves_per_compute_unit, padded.limited_by) == (1 / 8, 32, "waves")
    page = (tmp_path / "profile.html").read_text()
    assert "ds_read_b32" in page and "// &lt;b&gt;" in page and not re.search("<script|src=|href=", page)


@pytest.mark.parametrize(
    ("target", "arguments", "expected"),
    [
        ("gfx942", (64, 256, 130, 20, 0), (12, "vgprs")),  # 512 // 136 on each of 4 SIMDs
        ("gfx942", (64, 256, 32, 104, 0), (28, "sgprs")),  # 800 // 112
        ("gfx942", (64, 256, 32, 20, 20_000), (12, "lds")),  # 65,536 // 20,480 workgroups of 4
        ("gfx1100", (32, 256, 100, 20, 0), (24, "vgprs")),  # 1,536 // 120 on each of 2
        ("gfx900", (64, 128, 16, 20, 0), (32, "workgroups")),  # 16 barriers, where 40 waves would fit
    ],
)
def test_occupancy(target, arguments, expected):
    from wavepool_server.isa import occupancy, targets

    assert occupancy.of(targets.target(target), *arguments) == expected


def test_coverage_counts_work_items(source, tmp_path):
    with wavepool.connect(coverage=tmp_path / "lcov.info") as session:
        gpu = session.agent("gfx942")
        kernel = gpu.load(wavepool.compile(source, target="gfx942", flags=["-g", "-O1"])).kernel("choose")
        kernel.launch(64, 64, [gpu.zeros(64, np.int32), 10]).wait()
    lcov = set((tmp_path / "lcov.info").read_text().splitlines())
    assert {"DA:4,0", "DA:10,64", "DA:11,10", "DA:13,0", "BRDA:10,0,0,10", "BRDA:10,0,1,54"} <= lcov


@pytest.mark.share(0)
def test_coverage_is_merged_over_a_pytest_run(source, tmp_path):
    (tmp_path / "test_it.py").write_text(f"""
import pytest, wavepool

@pytest.mark.parametrize("n", [10, 20])
def test_choose(gpu, n):
    code = wavepool.compile({str(source)!r}, target=gpu.target, flags=["-g", "-O1"])
    gpu.load(code).kernel("choose").launch(64, 64, [gpu.zeros(64, "int32"), n])
""")
    command = [sys.executable, "-m", "pytest", "-q", "-n", "2", "--wavepool-coverage", "lcov.info"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    lcov = (tmp_path / "lcov.info").read_text().splitlines()
    assert [line for line in lcov if line.startswith("SF:")] == [f"SF:{source}"]
    assert {"DA:4,0", "DA:10,128", "DA:11,30", "DA:13,0", "BRDA:10,0,0,30", "BRDA:10,0,1,98", "BRDA:12,0,0,0"} <= set(
        lcov
    )
    if shutil.which("genhtml"):
        subprocess.run(["genhtml", "-q", "--branch-coverage", "-o", "pages", "lcov.info"], cwd=tmp_path, check=True)
