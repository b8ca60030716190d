"""Code object readers, and the deprecated code object handles, which here are the same thing."""

import os

from wavepool._runtimes.hsa.calls.registry import Caller, call
from wavepool._runtimes.hsa.executables import Source
from wavepool._runtimes.hsa.status import Refusal, Status, require


def _check_size(c: Caller, size: int) -> None:
    limit = c.runtime.session.context.opened.max_object_bytes
    require(size <= limit, Status.OUT_OF_RESOURCES, f"{size:,} bytes are past the limit on object size, {limit:,}")


@call
def hsa_code_object_reader_create_from_memory(c: Caller, address: int, size: int, result: int) -> None:
    require(address and size and result)
    _check_size(c, size)
    c.give(
        result,
        Source(c.process.read(address, size), f"memory://{c.process.pid}#offset={address:#x}&size={size}", address),
    )


@call
def hsa_code_object_reader_create_from_file(c: Caller, file: int, result: int) -> None:
    try:
        size = os.stat(f"/proc/{c.process.pid}/fd/{file}").st_size
    except OSError:
        raise Refusal(Status.INVALID_FILE) from None
    require(size, Status.INVALID_FILE)
    hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(c, file, 0, size, result)


@call
def hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(
    c: Caller, file: int, offset: int, size: int, result: int
) -> None:
    require(result)
    require(size, Status.INVALID_CODE_OBJECT)
    _check_size(c, size)
    buffer = c.process.share(c.thread, size)
    try:
        require(c.thread.run(c.process.helpers.pread, file, buffer.address, size, offset) == size, Status.INVALID_FILE)
        data = buffer.bytes.tobytes()
    finally:
        c.process.unshare(c.thread, buffer)
    path = os.path.realpath(f"/proc/{c.process.pid}/fd/{file}")
    c.give(result, Source(data, f"file://{path}#offset={offset}&size={size}", file=file, offset=offset))


@call
def hsa_code_object_reader_destroy(c: Caller, reader: int) -> None:
    c.runtime.handles.drop(c.get(Source, reader))


@call
def hsa_code_object_deserialize(c: Caller, address: int, size: int, options: int, result: int) -> None:
    hsa_code_object_reader_create_from_memory(c, address, size, result)


@call
def hsa_code_object_serialize(
    c: Caller, code_object: int, allocate: int, data: int, options: int, address: int, size: int
) -> int:
    require(allocate and address and size)
    contents = c.get(Source, code_object, Status.INVALID_CODE_OBJECT).data
    status = c.thread.run(allocate, len(contents), data, address) & 0xFFFFFFFF
    if status == Status.SUCCESS:
        c.process.write(c.process.unpack("Q", address)[0], contents)
        c.process.pack("Q", size, len(contents))
    return status


@call
def hsa_code_object_destroy(c: Caller, code_object: int) -> None:
    c.runtime.handles.drop(c.get(Source, code_object, Status.INVALID_CODE_OBJECT))
