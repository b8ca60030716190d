"""Reads variables and registers, and puts them in the protocol's terms."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wavepool.errors import InvalidArgument
from wavepool.v1 import debug_pb2 as pb
from wavepool_server.debug import locations
from wavepool_server.debug.locations import Lane
from wavepool_server.debug.types import Kind, Member, Type
from wavepool_server.debug.variables import Variable
from wavepool_server.engine.waves import WaveView
from wavepool_server.isa.block import EXEC, M0, MODE, SCC, VCC

MAX_BYTES = 1 << 20  # of the values in one reply, over all lanes

_REGISTER = re.compile(r"([sva])(?:([0-9]{1,3})|\[([0-9]{1,3}):([0-9]{1,3})\])")
_FILES = {"s": (0, VCC), "v": (0, 256), "a": (256, 256)}  # where each starts, and its length
_NAMED = {"m0": M0, "scc": SCC, "mode": MODE, "exec_lo": EXEC, "exec_hi": EXEC + 1, "vcc_lo": VCC, "vcc_hi": VCC + 1}

Bytes = NDArray[np.uint8]


def read(name: str, variable: Variable, lanes: Sequence[Lane], room: int = MAX_BYTES) -> pb.Value:
    size, problem = variable.type.size, ""
    if not size or size * len(lanes) > room:
        problem = f"too large to show whole, at {size:,} bytes a lane: pick an element" if size else "of unknown size"
        return pb.Value(name=name, type=variable.type.name, shape=[len(lanes)], problem=problem)
    data, unknown = np.zeros((len(lanes), size), np.uint8), np.zeros((len(lanes), size), np.uint8)
    for place, lane in zip(variable.places, lanes, strict=True):
        at = 0
        for run in locations.read(place, size, lane):
            if isinstance(run, bytes):
                data[lane.number, at : (at := at + len(run))] = np.frombuffer(run, np.uint8)
            else:
                unknown[lane.number, at : (at := at + run[0])], problem = 1, problem or run[1]
    value = _value(name, variable.type, data, unknown, None)
    value.problem = problem
    return value


def _value(name: str, type: Type, data: Bytes, unknown: Bytes, bits: range | None) -> pb.Value:
    """The last axis of both arrays runs over its bytes."""
    shape = data.shape[:-1]
    if type.kind is Kind.ARRAY:
        split = (*shape, type.count, type.target.size)
        size = type.count * type.target.size
        value = _value(name, type.target, data[..., :size].reshape(split), unknown[..., :size].reshape(split), None)
        value.type = type.name
        return value
    value = pb.Value(name=name, type=type.name, shape=shape, is_pointer=type.kind in (Kind.POINTER, Kind.REFERENCE))
    if type.kind is Kind.RECORD and type.members:
        value.members.extend(_member(member, data, unknown) for member in type.members)
        return value
    if bits:
        numbers = _bit_field(data, bits, type.dtype)
    elif type.kind is Kind.BFLOAT:
        numbers = (np.ascontiguousarray(data).view("<u2").astype("<u4") << 16).view("<f4")
    elif type.dtype == "b1":
        numbers = (data & 1).astype(bool)
    else:
        numbers = np.ascontiguousarray(data).view(f"<{type.dtype}" if type.dtype else f"V{type.size}")
    value.dtype, value.data = numbers.dtype.str[1:], numbers.tobytes()
    if unknown.any():
        value.unknown = unknown.any(axis=-1).tobytes()
    value.enumerators.update(
        {(number + (1 << 63)) % (1 << 64) - (1 << 63): each for number, each in type.enumerators.items()}
    )
    return value


def _member(member: Member, data: Bytes, unknown: Bytes) -> pb.Value:
    part = slice(member.offset, member.offset + ((member.bits.stop + 7) // 8 if member.bits else member.type.size))
    return _value(member.name, member.type, data[..., part], unknown[..., part], member.bits)


def _bit_field(data: Bytes, bits: range, dtype: str) -> NDArray[np.generic]:
    field = np.unpackbits(data, axis=-1, bitorder="little")[..., bits.start : bits.stop]
    above = field[..., -1:] * np.uint8(dtype.startswith("i"))
    whole = np.concatenate([field, above.repeat(64 - len(bits), axis=-1)], axis=-1)
    return np.ascontiguousarray(np.packbits(whole, axis=-1, bitorder="little")).view("<i8").astype(dtype)


def register_names(wave: WaveView) -> list[str]:
    counts = {"s": VCC, "v": wave.vector_count, "a": wave.accumulator_count}
    return ["pc", "exec", "vcc", "scc", "m0", "mode", *(f"{file}{n}" for file in counts for n in range(counts[file]))]


def register(name: str, wave: WaveView) -> pb.Value:
    """All lanes have a scalar register's value. A pair is one number, and a longer run an array."""
    spelling = name.removeprefix("$").lower()
    words: NDArray[np.uint32]
    if spelling == "pc":
        words = np.array([[wave.pc]], "<u8").view("<u4")
    elif spelling in ("exec", "vcc"):
        words = wave.scalars[None, _NAMED[f"{spelling}_lo"] :][:, : wave.width // 32]
    elif spelling in _NAMED:
        words = wave.scalars[None, _NAMED[spelling], None]
    elif match := _REGISTER.fullmatch(spelling):
        (start, length), first, last = _FILES[match[1]], int(match[2] or match[3]), int(match[2] or match[4])
        if not first <= last < length:
            raise InvalidArgument(f"there is no register {name}: {match[1]}{length - 1} is the last")
        run = slice(start + first, start + last + 1)
        words = wave.scalars[None, run] if match[1] == "s" else wave.vectors[run].T
    else:
        raise InvalidArgument(f"there is no register {name[:50]!r}; try v0, s[4:5], a3, exec, vcc, scc, m0, mode or pc")
    count = words.shape[1]
    return pb.Value(
        name=spelling,
        type="register",
        shape=[wave.width, count][: 1 + (count > 2)],
        dtype="u8" if count == 2 else "u4",
        data=np.broadcast_to(words, (wave.width, count)).tobytes(),
    )
