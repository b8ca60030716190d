"""Puts a fault in a Triton author's terms: arguments, indices and assertions."""

import re

import numpy as np

from wavepool._terminal import escape_controls
from wavepool._triton.operands import Operand
from wavepool.errors import DeviceError
from wavepool.v1 import session_pb2 as pb

_REACH = 1 << 31
_OPENING = b"device assertion failed: "
_ASSERTION = re.compile(_OPENING + rb"(.*), in [^\n]*\n")


class Assertions:
    """Every lane that fails an assertion prints it. This lets each through once."""

    def __init__(self) -> None:
        self.failed: dict[bytes, str] = {}
        self._begun: dict[int, bytes] = {}  # by stream, a line whose end is in the next message

    def filter(self, output: pb.Output) -> bytes:
        data = self._begun.pop(output.stream, b"") + output.data
        tail = data.rpartition(b"\n")[2]
        if tail and _OPENING.startswith(tail[: len(_OPENING)]):
            data, self._begun[output.stream] = data[: -len(tail)], tail
        return _ASSERTION.sub(self._first_only, data)

    def _first_only(self, line: re.Match[bytes]) -> bytes:
        if line[0] in self.failed:
            return b""
        self.failed[line[0]] = line[1].decode(errors="replace")
        return line[0]


def explain(error: DeviceError, addresses: list[tuple[Operand, int]], assertions: Assertions) -> None:
    """Adds to the first line of its message. `addresses` has each operand with the pointer that the kernel got."""
    first, _, rest = str(error).partition("\n")
    lines = [f"failed assertion: {message}" for message in assertions.failed.values()]
    if error.address is not None:
        lines += _elements(error.address, error.kind, addresses)
    error.args = (escape_controls("\n  ".join([first, *lines])) + f"\n{rest}" * bool(rest),)


def _elements(address: int, kind: str | None, addresses: list[tuple[Operand, int]]) -> list[str]:
    def distance(operand: Operand, pointer: int) -> int:
        return max(0, pointer - address, address - (pointer + operand.nbytes - 1))

    nearest = min((distance(*each) for each in addresses), default=_REACH)
    lines = []
    for operand, pointer in addresses:
        if distance(operand, pointer) == nearest < _REACH:
            offset, room = address - pointer, operand.end - operand.pointer
            if kind == "memory" and operand.start - operand.pointer <= offset < room:
                offset = room  # a wide access, which begins inside and ends outside
            lines.append(_describe(operand, offset // operand.dtype.itemsize))
    return lines


def _describe(operand: Operand, index: int) -> str:
    shape, strides = tuple(operand.value.shape), operand.strides
    text = f"at {operand.name}[{index}], where {operand.name} is {operand.dtype.name} of shape {shape}"
    if shape and strides != (1,) and index >= 0:
        left, coordinates = index, [0] * len(shape)
        for axis in np.argsort(strides, kind="stable")[::-1]:
            if strides[axis] and shape[axis] > 1:
                coordinates[axis], left = divmod(left, strides[axis])
        text += f" and strides {strides}" + ("" if left else f": that is its index {coordinates}")
    return text
