"""Launches that the shim packs and posts without waiting for an answer. shim/repeat.c explains them."""

import struct
from collections.abc import Iterable

from wavepool._api.module import Kernel
from wavepool._runtimes.hip.runtime import Runtime
from wavepool._runtimes.hip.streams import Stream
from wavepool._runtimes.hip.work import Launch

_PLAN_ARGUMENTS, _PACKED_BYTES = 48, 448
_PACKED = struct.Struct("<QQ3I3IQ")


def give_plan(runtime: Runtime, address: int, kernel: Kernel, stream: Stream, size: int) -> None:
    """`size` is that of the packed arguments. A capture can fail at any launch, so there are no plans during one."""
    if len(kernel.arguments) <= _PLAN_ARGUMENTS and size <= _PACKED_BYTES and not runtime.captures:
        places = [number for argument in kernel.arguments for number in (argument.offset, argument.size)]
        handle = runtime.program.handle(stream)
        runtime.process.pack(f"Q{2 + len(places)}H", address, handle, len(kernel.arguments), size, *places)


def carry_out(runtime: Runtime, posts: Iterable[tuple[int, ...]]) -> None:
    for _, address, size, *_ in posts:
        packed = runtime.process.read(address, size)
        kernel, stream, x, y, z, width, height, depth, shared = _PACKED.unpack_from(packed)
        function, arguments = runtime.registry.known_function(kernel), packed[_PACKED.size :]
        launch = Launch(function, (x, y, z), (width, height, depth), shared, arguments, kernel)
        launch.enqueue(runtime.program.get(Stream, stream))
