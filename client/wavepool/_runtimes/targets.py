"""Chooses a process's GPU from the device code in the files that it has loaded."""

import mmap
import os
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from wavepool._api.session import Agent
from wavepool._options import COMMON_TARGETS, DEFAULT_TARGET

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PREFERRED = (DEFAULT_TARGET, *COMMON_TARGETS)
_TARGET_ID = rb"amdgcn-amd-amdhsa--?(gfx[0-9a-f]+(?:(?:-\d)?-generic)?(?::(?:sramecc|xnack)[+-])*)"
_IN_METADATA = re.compile(rb"amdhsa\.target.{1,2}" + _TARGET_ID, re.DOTALL)
_BUNDLE_HEADER_BYTES = 4096
_COMPRESSED_HEADER_BYTES = {1: 20, 2: 24, 3: 32}  # by version
_COMPRESSED_BLOCK_BYTES = 1 << 18  # enough to unpack a bundle's header from


class Offer(NamedTuple):
    """A target that the server has."""

    name: str
    generic: str
    target_id: str

    @classmethod
    def of(cls, agent: Agent) -> "Offer":
        return cls(agent.target, agent.chip.generic_target, agent.chip.target_id or agent.target)

    def runs(self, target_id: str) -> bool:
        processor, *features = target_id.split(":")
        return processor in (self.name, self.generic) and set(features) <= set(self.target_id.split(":"))


def choose(files: Sequence[str], offers: Sequence[Offer]) -> tuple[str, str]:
    """A target, and a warning or "". Each file in turn narrows the choice, unless that would leave none."""
    candidates = sorted(offers, key=lambda offer: (*_PREFERRED, offer.name).index(offer.name))
    warning = ""
    for path, built_for in _device_code(files):
        fitting = [offer for offer in candidates if any(map(offer.runs, built_for))]
        if not fitting and not warning:
            warning = f"{os.path.basename(path)} has code for {', '.join(built_for)}"
        candidates = fitting or candidates
    # A program that compiles its kernels as it runs may have no code, but AMD's HIP takes only the chips that it names.
    for path in files:
        if len(candidates) > 1 and os.path.basename(path).startswith("libamdhip64"):
            candidates = _named_in(path, candidates) or candidates
    agent = candidates[0]
    return agent.name, warning and f"the agent is {agent.target_id}, but {warning}"


def _device_code(files: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    for path in files:
        try:
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
                if section := ELFFile(file).get_section_by_name(".hip_fatbin"):  # type: ignore[no-untyped-call]
                    found = re.findall(_TARGET_ID, _bundle_header(contents, section["sh_offset"]))
                else:  # OpenMP and plain HSA have no section of their own. Searching every library would be slow.
                    found = _IN_METADATA.findall(contents) if path == files[0] else []
        except (OSError, ValueError, KeyError, ELFError, zlib.error, zstd.ZstdError):
            continue  # If it matters, the runtime that loads it will say what is wrong.
        if found:
            yield path, sorted({name.decode() for name in found})


def _bundle_header(contents: mmap.mmap, start: int) -> bytes:
    """Of a section's first bundle. Its entries' names are the target ids."""
    if contents[start : start + 4] != b"CCOB":
        return contents[start : start + _BUNDLE_HEADER_BYTES]
    version, method = contents[start + 4], contents[start + 6]
    start += _COMPRESSED_HEADER_BYTES[version]
    stream = zstd.ZstdDecompressor() if method else zlib.decompressobj()
    return stream.decompress(contents[start : start + _COMPRESSED_BLOCK_BYTES], _BUNDLE_HEADER_BYTES)


def _named_in(path: str, offers: Sequence[Offer]) -> list[Offer]:
    """The first that a library has the name of."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as contents:
            return next(([offer] for offer in offers if contents.find(f"{offer.name}\0".encode()) >= 0), [])
    except OSError:
        return []
