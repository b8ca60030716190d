"""`nan`: the first instruction that makes a NaN from operands that are not NaN.

It is reported once the NaN is used. Division, square root and many maths functions make NaNs for special operands, and
then select another result in their place.
"""

import re
import struct
from collections.abc import Iterator, Sequence

from ...ir.values import I32, Value
from ...translator import tracing
from ...translator.tracing import Kind
from ..checker import Finding
from ..native import Native
from ..records import Event, Stretch
from ..sites import Described, Site
from ..taint import DETAILS, LabellingChecker, Taint

_COUNT_SHIFT = 24  # in a note, after the offset in the trace


class Nan(LabellingChecker):
    name = "nan"
    always_a_bug = False
    probes = (tracing.NANS,)
    needs = (Taint,)
    steps_are_rare = True

    @classmethod
    def on_stretch(cls, n: Native) -> None:
        with n.f.when(n.f.record(Stretch, n.event.stretch).makes_nans != 0):
            n.event.thorough |= n.lanes_where(
                n.event.exec, n.event.trace + tracing.ANY_NAN, lambda row: row.view(I32) < 0
            )

    @classmethod
    def on_step(cls, n: Native, note: Value) -> None:
        made_at = n.event.trace + (note & (1 << _COUNT_SHIFT) - 1)
        with n.f.when((lanes := n.lanes_where(n.event.exec, made_at, lambda row: row.view(I32) < 0)) != 0, rarely=True):
            n.call(cls._label, lanes, made_at, note >> _COUNT_SHIFT)

    @classmethod
    def _label(cls, n: Native, lanes: Value, made_at: Value, count: Value) -> None:
        """The operands' rows follow. Those past the last are another instruction's, and are ignored."""
        pitch = 4 * n.event.width
        with n.f.each_bit(lanes) as lane:
            rows = [made_at + pitch * (count > index).to(pitch.type) * (index + 1) for index in range(DETAILS)]
            Taint.label(n, 0, lane, [n.lane_of(row, lane) for row in rows])

    def described(self, stretch: Described) -> None:
        stretch.record.makes_nans = any(site.entry(Kind.NAN) for site in stretch.sites)

    def wants_stretch(self, stretch: Described) -> bool:
        return bool(stretch.record.makes_nans)

    def note(self, site: Site) -> int:
        entry = site.entry(Kind.NAN)
        return entry.fields[0] | len(entry.fields) - 1 << _COUNT_SHIFT if entry else 0

    def explain(self, site: Site, details: Sequence[int] | None, event: Event) -> Finding:
        entry, mnemonic = site.entry(Kind.NAN), site.shape.mnemonic
        assert entry
        operands = list(_numbers(mnemonic, details[: len(entry.fields) - 1])) if details else []
        if "div_fixup" in mnemonic and operands:
            return Finding(f"a division made a NaN from {' / '.join(operands)}", site.pc)
        return Finding(f"{mnemonic} made a NaN from {', '.join(operands) or 'operands that are not NaN'}", site.pc)


def _numbers(mnemonic: str, words: Sequence[int]) -> Iterator[str]:
    """The operands as they are in their registers, before any modifier."""
    data, type = struct.pack(f"<{len(words)}I", *words), re.findall(r"b?f\d\d", mnemonic)[-1]
    if type == "bf16":
        numbers = [struct.unpack("<f", b"\0\0" + data[at : at + 2])[0] for at in range(0, len(data), 2)]
    else:
        numbers = [number for (number,) in struct.iter_unpack({"f16": "<e", "f32": "<f", "f64": "<d"}[type], data)]
    texts = [f"{number:.9g}" for number in numbers]
    if "_pk_" in mnemonic or "dot" in mnemonic:
        return (f"({low}, {high})" for low, high in zip(texts[::2], texts[1::2], strict=False))
    return iter(texts[::2] if type.endswith("16") else texts)
