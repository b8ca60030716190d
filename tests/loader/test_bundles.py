import contextlib
import random
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from wavepool import InvalidCodeObject
from wavepool_server.isa.targets import target as chip
from wavepool_server.loader import bundles

TARGETS = ("gfx942", "gfx1100")


def bundle(entries):
    """As "Clang Offload Bundler" in clang's manual lays it out."""
    header, body = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)), b""
    for name, data in entries.items():
        header += struct.pack("<3Q", 4096 + len(body), len(data), len(name)) + name.encode()
        body += data
    return header.ljust(4096, b"\0") + body


def compress(data, version=2, method=0, claimed=None):
    packed, size = (zlib, bundles.zstd)[method].compress(data), claimed or len(data)
    sizes = {1: struct.pack("<I", size), 2: struct.pack("<2I", 24 + len(packed), size)}
    sizes[3] = struct.pack("<2Q", 32 + len(packed), size)
    return b"CCOB" + struct.pack("<2H", version, method) + sizes[version] + bytes(8) + packed


@pytest.fixture
def fat(build):
    return bundle({"host-x86_64": b""} | {f"hipv4-amdgcn-amd-amdhsa--{target}": build(target) for target in TARGETS})


@pytest.mark.parametrize("packing", [None, (1, 0), (2, 0), (2, 1), (3, 1)])
def test_selects_the_target_from_each_translation_unit(build, fat, packing):
    one = compress(fat, *packing) if packing else fat
    found = bundles.select(one + bytes(100) + one + b"\0", chip("gfx1100")).objects
    assert [bytes(code.elf.data) for code in found] == [build("gfx1100")] * 2


def test_generic_code_runs_on_its_family(build):
    assert bundles.select(build("gfx11-generic"), chip("gfx1100")).objects[0].target == "gfx11-generic"


@pytest.mark.skipif(not all(map(shutil.which, ["clang-offload-bundler-19", "cc"])), reason="needs clang-tools-19")
@pytest.mark.parametrize("form", ["bundle", "compressed", "offload binary"])
def test_reads_what_llvm_writes_also_inside_a_host_library(build, tmp_path, form):
    for target in TARGETS:
        (tmp_path / target).write_bytes(build(target))
    if form == "offload binary":
        images = (f"--image=file={target},triple=amdgcn-amd-amdhsa,arch={target},kind=openmp" for target in TARGETS)
        tool, section = ["clang-offload-packager-19", "-o", "fat", *images], ".llvm.offloading"
    else:
        names = ",".join(f"hipv4-amdgcn-amd-amdhsa--{target}" for target in TARGETS)
        tool = ["clang-offload-bundler-19", "--type=o", f"--targets=host-x86_64-unknown-linux-gnu,{names}"]
        tool += ["--output=fat", "--input=/dev/null"]
        tool += [f"--input={target}" for target in TARGETS] + ["--compress"] * (form == "compressed")
        section = ".hip_fatbin"
    subprocess.run(tool, cwd=tmp_path, check=True)
    (tmp_path / "host.s").write_text(f'.section {section},"a"\n.incbin "fat"\n')
    subprocess.run(["cc", "-shared", "-nostdlib", "host.s", "-o", "host.so"], cwd=tmp_path, check=True)
    for name in ("fat", "host.so"):
        found = bundles.images((tmp_path / name).read_bytes())
        assert {image.target.processor: bytes(image.data) for image in found} == {
            target: build(target) for target in TARGETS
        }


def test_refusals_name_the_cause(fat):
    nested = fat
    for _ in range(5):
        nested = compress(nested)
    for data, message in [
        (b"", "it is empty"),
        (b"#!/bin/sh", "starts with b'#!/bin/s'"),
        (Path(sys.executable).read_bytes(), "a host object for .* with no AMDGPU code"),
        (fat, "built for gfx1100, gfx942, but the agent is gfx90a"),
        (fat[:-1], "truncated: bundle entry"),
        (bundle({"hip-amdgcn": b"BC\xc0\xde"}), "LLVM bitcode"),
        (bundle({"host": b""}), "no AMDGPU code object"),
        (compress(fat)[:-9], "truncated"),
        (compress(fat, claimed=1 << 31), "the limit is"),
        (compress(bytes(1 << 24), claimed=100), "does not unpack to its 100 bytes"),
        (nested, "nested"),
    ]:
        with pytest.raises(InvalidCodeObject, match=message):
            bundles.select(data, chip("gfx90a"))


def test_mutated_headers_raise_nothing_else(fat):
    generator, accepted = random.Random(2), 0
    for original in [fat, compress(fat), compress(fat, 3, 1)] * 400:
        data = bytearray(original)
        data[generator.randrange(200)] = generator.randrange(256)
        with contextlib.suppress(InvalidCodeObject):
            accepted += bundles.select(data, chip("gfx942")).objects[0].target == "gfx942"
    assert 0 < accepted < 1200
