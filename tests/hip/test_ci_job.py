"""The steps of deploy/ci/hip-project.yml, on a small project."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from exec.tools import ROOT
from hip.platforms import PROGRAMS, Platform

PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
set(CMAKE_CXX_COMPILER_WORKS ON)
project(sample CXX)
enable_testing()
add_executable(sample sample.cpp)
target_include_directories(sample PRIVATE {PROGRAMS})
target_compile_options(sample PRIVATE -O1 -std=c++17)
add_test(right sample three_dimensions)
"""


@pytest.mark.share(0)
def test_the_job_builds_a_project_and_runs_its_tests(tmp_path):
    Platform("rocm5", "debian", "gfx90a", "embedded").require()
    if not shutil.which("cmake"):
        pytest.skip("needs cmake")
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    shutil.copy(PROGRAMS / "launches.hip", tmp_path / "sample.cpp")
    job = yaml.safe_load((ROOT / "deploy" / "ci" / "hip-project.yml").read_text())["jobs"]["test"]
    script = "\n".join(step["run"] for step in job["steps"] if step.get("name") in ("Build", "Test"))
    environment = os.environ | job["env"] | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "ok three_dimensions" in (tmp_path / "build" / "Testing" / "Temporary" / "LastTest.log").read_text()
