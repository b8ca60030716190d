import os
import subprocess

import pytest

import wavepool
from exec.tools import HERE, build_c, command
from service.harness import Server


@pytest.fixture(scope="session")
def server():
    with Server() as server:
        yield server


@pytest.fixture
def run(server):
    """Runs `wavepool exec` with these arguments, over TCP unless `url` says otherwise."""

    def run(*arguments, url=server.url, stdin="", timeout=240, **variables):
        environment = os.environ | {"WAVEPOOL_URL": url or "", "OMP_TARGET_OFFLOAD": "MANDATORY"} | variables
        return subprocess.run(
            command(*arguments), input=stdin, capture_output=True, text=True, timeout=timeout, env=environment
        )

    return run


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """The command that runs the cases of hsa/cases.c, but for their names."""
    folder = tmp_path_factory.mktemp("cases")
    build_c(HERE / "hsa" / "cases.c", folder / "cases")
    flags = ["-gline-tables-only"]
    (folder / "kernels.hsaco").write_bytes(wavepool.compile(HERE / "hsa" / "kernels.hip", target="gfx942", flags=flags))
    return ["--", folder / "cases", folder / "kernels.hsaco"]
