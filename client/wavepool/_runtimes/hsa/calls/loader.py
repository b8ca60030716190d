"""AMD's loader extension: what has been loaded, and where."""

import os
import struct

from wavepool._runtimes.hsa.calls.registry import Attributes, Caller, call
from wavepool._runtimes.hsa.executables import Executable, Loaded, Source
from wavepool._runtimes.hsa.status import Refusal, Status, require

_FILE, _MEMORY = 1, 2
# Agent and executable; the storage's type, base, size and offset; the segment's base and size.
_SEGMENT_DESCRIPTOR = struct.Struct("<QQI4xQQQQQ")


def _all_loaded(c: Caller) -> list[Loaded]:
    return [loaded for executable in list(c.runtime.executables) for loaded in executable.loaded]


def _loaded_at(c: Caller, address: int) -> Loaded:
    for loaded in _all_loaded(c):
        if 0 <= address - loaded.module.address < loaded.module.size:
            return loaded
    raise Refusal(Status.INVALID_ARGUMENT)


def _storage(c: Caller, source: Source) -> tuple[int, int, int, int]:
    if source.address:
        return _MEMORY, source.address, len(source.data), 0
    path = source.uri.removeprefix("file://").rpartition("#")[0]
    return _FILE, c.runtime.helper.constant(path), len(path.encode()) + 1, source.offset


@call
def hsa_ven_amd_loader_query_segment_descriptors(c: Caller, descriptors: int, count: int) -> None:
    """A code object is loaded as one segment."""
    (expected,), everything = c.process.unpack("Q", count), _all_loaded(c)
    require(bool(expected) == bool(descriptors))
    if not expected:
        c.process.pack("Q", count, len(everything))
        return
    require(expected == len(everything), Status.INCOMPATIBLE_ARGUMENTS)
    for index, loaded in enumerate(everything):
        owners, module = (c.handle(loaded.node), c.handle(loaded.executable)), loaded.module
        descriptor = _SEGMENT_DESCRIPTOR.pack(*owners, *_storage(c, loaded.source), module.address, module.size)
        c.process.write(descriptors + index * len(descriptor), descriptor)


@call
def hsa_ven_amd_loader_query_host_address(c: Caller, address: int, result: int) -> None:
    loaded = _loaded_at(c, address)
    if loaded.image is None:
        loaded.image = c.process.share(c.thread, loaded.module.size)
        c.runtime.session.read_into(loaded.module.address, loaded.image.bytes)
    c.process.pack("Q", result, loaded.image.address + address - loaded.module.address)


@call
def hsa_ven_amd_loader_query_executable(c: Caller, address: int, result: int) -> None:
    c.give(result, _loaded_at(c, address).executable)


@call
def hsa_ven_amd_loader_iterate_executables(c: Caller, callback: int, data: int) -> int:
    return c.visit(c.runtime.executables, callback, data)


@call
def hsa_ven_amd_loader_executable_iterate_loaded_code_objects(c: Caller, handle: int, callback: int, data: int) -> int:
    return c.visit(c.get(Executable, handle).loaded, callback, data, handle)


@call
def hsa_ven_amd_loader_loaded_code_object_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    loaded = c.get(Loaded, handle)
    source, uri = loaded.source, os.fsencode(loaded.source.uri)
    attributes: Attributes = {
        1: ("Q", c.handle(loaded.executable)),
        2: ("I", 2),  # loaded for an agent
        3: ("Q", c.handle(loaded.node)),
        4: ("I", _MEMORY if source.address else _FILE),
        5: ("Q", source.address),
        6: ("Q", len(source.data)),
        7: ("i", source.file),
        8: ("q", loaded.module.address),  # load delta
        9: ("Q", loaded.module.address),
        10: ("Q", loaded.module.size),
        11: ("I", len(uri)),
        12: (f"{len(uri)}s", uri),
    }
    c.answer(attributes, attribute, value)
