import contextlib
import os
import subprocess

import pytest

from exec.tools import command
from hip.platforms import PROGRAMS
from service.harness import Server


@pytest.fixture(scope="session")
def server():
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Builds a program of programs/, once for each compiler and target."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "hip"  # which xdist's workers share

    def built(platform, name, *flags):
        platform.require()
        folder.mkdir(exist_ok=True)
        program = folder / f"{name}-{platform.compiler}-{platform.target}"
        if not program.exists():
            platform.build(PROGRAMS / f"{name}.hip", fresh := program.with_suffix(f".{os.getpid()}"), *flags)
            with contextlib.suppress(FileExistsError):  # The other worker's may be running.
                program.hardlink_to(fresh)
        return program

    return built


@pytest.fixture
def run(request, platform, built):
    """Runs a program's cases under `wavepool exec`, on the test's platform."""

    def run(name, *cases, options=(), flags=(), **variables):
        program = built(platform, name, *flags)
        url = request.getfixturevalue("server").url if platform.transport == "tcp" else ""
        environment = os.environ | platform.variables | {"WAVEPOOL_URL": url} | variables
        words = command(*options, "--", program, *cases)
        return subprocess.run(words, capture_output=True, text=True, timeout=300, env=environment)

    return run
