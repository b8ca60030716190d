"""A kernel that calls a Python function."""

import unicodedata
from pathlib import Path

import wavepool

CHARACTER_NAME = 1


def character_name(request: bytes) -> bytes:
    return unicodedata.name(chr(int.from_bytes(request, "little"))).encode()


with wavepool.connect() as session:
    session.host_service(CHARACTER_NAME, character_name)
    gpu = session.agent("gfx942")
    module = gpu.load(wavepool.compile(Path(__file__).with_suffix(".hip"), target=gpu.target))
    module.kernel("name_characters").launch(grid=4, workgroup=4, args=[0x3B1]).wait()
