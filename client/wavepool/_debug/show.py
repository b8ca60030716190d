"""Puts the debugger's values and stops in words. A value's lanes are run together wherever they can be."""

import itertools
import posixpath
from collections.abc import Iterator, Sequence

import numpy as np

from wavepool.v1 import debug_pb2 as pb

_MOST_ELEMENTS = 32
_SHORTEST_RUN = 3


def across_lanes(value: pb.Value, active: int, *, hexadecimal: bool = False) -> str:
    """Such as `[0-15] 0..30 by 2  [16-31 inactive] 7`; or just `7`, if all lanes are active and agree."""
    lanes = range(value.shape[0])
    texts = [in_lane(value, lane, hexadecimal=hexadecimal) for lane in lanes]
    if len(set(texts)) == 1 and (active + 1 >> len(lanes) or texts[0].startswith("<")):
        return texts[0]
    numbers = [_number(value, (lane,)) if len(value.shape) == 1 and not value.enumerators else None for lane in lanes]
    parts = []
    for is_active, group in itertools.groupby(lanes, lambda lane: active >> lane & 1):
        for run, text in _runs(list(group), texts, numbers):
            span = f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0])
            parts.append(f"[{span}{'' if is_active else ' inactive'}] {text}")
    return "  ".join(parts)


def lines(name: str, value: pb.Value, active: int, *, hexadecimal: bool = False, problem: str = "") -> Iterator[str]:
    """A struct's members get a line each, since they vary across lanes in different ways."""
    value.problem = value.problem or problem
    if value.members and len(value.shape) == 1 and len({in_lane(value, lane) for lane in range(value.shape[0])}) > 1:
        for member in value.members:
            yield from lines(f"{name}.{member.name}", member, active, hexadecimal=hexadecimal, problem=value.problem)
    else:
        yield f"{name} = {across_lanes(value, active, hexadecimal=hexadecimal)}"


def in_lane(value: pb.Value, lane: int, *, hexadecimal: bool = False) -> str:
    return _text(value, (lane,), hexadecimal, value.problem)


def _text(value: pb.Value, index: tuple[int, ...], hexadecimal: bool, problem: str) -> str:
    if len(index) < len(value.shape):
        count = value.shape[len(index)]
        shown = [_text(value, (*index, n), hexadecimal, problem) for n in range(min(count, _MOST_ELEMENTS))]
        if shown and set(shown) == {f"<{problem}>"}:
            return shown[0]
        return "{" + ", ".join(shown + ["..."] * (count > _MOST_ELEMENTS)) + "}"
    if value.members:
        members = {each.name: _text(each, index, hexadecimal, problem) for each in value.members}
        if set(members.values()) == {f"<{problem}>"}:
            return f"<{problem}>"
        return "{" + ", ".join(f"{name} = {text}" for name, text in members.items()) + "}"
    element = _element(value, index)
    if element is None:
        return f"<{problem}>"
    if isinstance(element, np.bool_):
        return str(bool(element)).lower()
    if isinstance(element, np.void):
        return "{}" if element.nbytes == 1 else f"0x{element.tobytes()[::-1].hex()}"
    if hexadecimal or value.is_pointer:
        return hex(int.from_bytes(element.tobytes(), "little"))
    return value.enumerators.get(int(element), str(element)) if value.enumerators else str(element)


def _element(value: pb.Value, index: tuple[int, ...]) -> np.generic | None:
    at = int(np.ravel_multi_index(index, value.shape))
    if not value.dtype or (value.unknown and value.unknown[at]):
        return None
    element: np.generic = np.frombuffer(value.data, f"<{value.dtype}")[at]
    return element


def _number(value: pb.Value, index: tuple[int, ...]) -> float | None:
    element = None if value.members else _element(value, index)
    return element.item() if isinstance(element, np.integer | np.floating) else None


def _runs(lanes: list[int], texts: Sequence[str], numbers: Sequence[float | None]) -> Iterator[tuple[list[int], str]]:
    """Of equal values, of evenly spaced ones, and of whatever lies between those."""

    def gap(lane: int) -> float | None:
        a, b = numbers[lane], numbers[lane + 1]
        return 0 if texts[lane] == texts[lane + 1] else None if a is None or b is None else b - a

    loose: list[int] = []
    while lanes:
        step = gap(lanes[0]) if len(lanes) > 1 else None
        length = 1 + len(list(itertools.takewhile(lambda lane, step=step: gap(lane) == step, lanes[:-1])))  # type: ignore[misc]
        if step is None or (length < _SHORTEST_RUN and (step or loose)):
            loose.append(lanes.pop(0))
            continue
        if loose:
            yield loose, ", ".join(texts[lane] for lane in loose)
        run, lanes, loose = lanes[:length], lanes[length:], []
        yield (
            run,
            texts[run[0]] + (f"..{texts[run[-1]]}" if step else "") + (f" by {step:g}" if step not in (0, 1) else ""),
        )
    if loose:
        yield loose, ", ".join(texts[lane] for lane in loose)


def frame(number: int, each: pb.StackFrame) -> str:
    return f"#{number}  {place(each)}" + " (inlined)" * each.inlined


def place(each: pb.StackFrame) -> str:
    return f"{each.function} at {f'{posixpath.basename(each.file)}:{each.line}' if each.line else hex(each.pc)}"


def wave(id: pb.WaveId) -> str:
    return f"workgroup {tuple(id.workgroup)} wave {id.wave}"


def active_lanes(stop: pb.Stop) -> str:
    lanes = [lane for lane in range(stop.wave_size) if stop.active >> lane & 1]
    runs = [[lane for _, lane in run] for _, run in itertools.groupby(enumerate(lanes), lambda each: each[1] - each[0])]
    listed = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return (
        "all lanes"
        if len(lanes) == stop.wave_size
        else f"lane{'s' * (len(lanes) > 1)} {listed}"
        if lanes
        else "no lanes"
    )
