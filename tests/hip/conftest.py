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
    folder = tmp_path_factory.mktemp("hip")

    def built(platform, name, *flags):
        platform.require()
        program = folder / f"{name}-{platform.runtime}-{platform.compiler}-{platform.target}"
        if not program.exists():
            platform.build(PROGRAMS / f"{name}.hip", program, *flags)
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
