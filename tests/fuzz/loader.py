"""Damaged code objects and bundles. Those that load have a kernel launched."""

import io
import struct

from elftools.elf.elffile import ELFFile

from fuzz.bench import built, settle
from service.harness import KERNELS

_BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"


def _bundle(code, target):
    name = f"hipv4-amdgcn-amd-amdhsa--{target}".encode()
    return (_BUNDLE_MAGIC + struct.pack("<4Q", 1, 128, len(code), len(name)) + name).ljust(128, b"\0") + code


def _spans(code):
    """The headers and each section, so that small ones get their share."""
    elf = ELFFile(io.BytesIO(code))
    sections = [(each["sh_offset"], each["sh_offset"] + each["sh_size"]) for each in elf.iter_sections()]
    headers = [(0, 64), (64, 64 + 56 * elf["e_phnum"]), (elf["e_shoff"], len(code))]
    return [(start, min(end, len(code))) for start, end in sections + 2 * headers]


def cases(bench):
    rng = bench.rng
    code = built(KERNELS, bench.target, *rng.choice(((), ("-g",))))
    spans = _spans(code)
    with bench.connect() as session:
        gpu = session.agent(bench.target)

        def attempt():
            data, style = bench.mutate(code, spans), rng.random()
            if style < 0.05:
                data = data[: rng.randrange(len(data))]
            elif style < 0.15:
                data = bench.mutate(_bundle(code, bench.target), [(24, 128)] * 8)
            module = gpu.load(data, init=False)
            try:
                # It faults, which takes the worker through the symbols and the debug information too.
                settle(module.kernel("copy_word").launch(1, 1, [None, None]))
            finally:
                module.close()

        while True:
            yield attempt
