import functools
import subprocess
from pathlib import Path

import pytest

import wavepool
from wavepool._toolchain.tools import Tools


@pytest.fixture(scope="session")
def build():
    @functools.cache
    def build(target="gfx942", *flags):
        return wavepool.compile(Path(__file__).with_name("sample.hip"), target=target, flags=flags)

    return build


@pytest.fixture(scope="session")
def relocatable(tmp_path_factory):
    @functools.cache
    def relocatable(target, *flags):
        output = tmp_path_factory.mktemp("relocatable") / "unlinked.o"
        source = Path(__file__).with_name("unlinked.cpp")
        options = [
            "--target=amdgcn-amd-amdhsa",
            f"-mcpu={target}",
            "-nogpulib",
            "-O2",
            "-g",
            "-S",
            "-Xclang",
            "-emit-obj",
        ]
        subprocess.run([*Tools.find().clang, *options, *flags, source, "-o", output], check=True)
        return output.read_bytes()

    return relocatable
