"""Data-parallel primitives: src0 comes from another lane."""

from collections.abc import Callable

from ..block import Block
from ..registry import Step, Unsupported
from ..values import BOOL, U32, Value, select


def is_active(block: Block, lane: Value | Callable[[int], int]) -> Value:
    return block.share(block.active.to(U32)).at(lane) != 0


def _source_lane(control: int, lane: int, rdna: bool) -> int | None:
    """The lane that `lane` reads, or None if that is past the end of its row or wave."""
    row, column, count = lane & ~15, lane & 15, control & 15
    match control >> 4, count:
        case kind, _ if kind < 0x10:  # quad_perm
            return lane & ~3 | control >> 2 * (lane & 3) & 3
        case 0x10, _ if count:  # row_shl
            return lane + count if column + count < 16 else None
        case 0x11, _ if count:  # row_shr
            return lane - count if column >= count else None
        case 0x12, _ if count:  # row_ror
            return row | (column - count) % 16
        case 0x13, 0 if not rdna:  # wave_shl
            return lane + 1 if lane < 63 else None
        case 0x13, 4 if not rdna:  # wave_rol
            return (lane + 1) % 64
        case 0x13, 8 if not rdna:  # wave_shr
            return lane - 1 if lane else None
        case 0x13, 12 if not rdna:  # wave_ror
            return (lane - 1) % 64
        case 0x14, 0:  # row_mirror
            return lane ^ 15
        case 0x14, 1:  # row_half_mirror
            return lane ^ 7
        case 0x14, 2 if not rdna:  # row_bcast:15
            return row - 1 if row else lane
        case 0x14, 3 if not rdna:  # row_bcast:31
            return min(lane, 31)
        case 0x15, _:  # row_share, which CDNA calls row_newbcast
            return row | count
        case 0x16, _ if rdna:  # row_xmask
            return lane ^ count
    raise Unsupported(f"DPP control {control:#x} is reserved")


class Permutation:
    """What an instruction's DPP or DPP8 fields ask for."""

    def __init__(self, step: Step) -> None:
        block = self._block = step.block
        lanes = range(block.wave_size)
        self.fetches_inactive = bool(step.modifier("fi"))
        sources: list[int | None]
        if step.shape.extension == "dpp8":
            sources = [n & ~7 | step.modifier("dpp8") >> 3 * (n & 7) & 7 for n in lanes]
            rows, banks, self._zero_if_missing = 15, 15, True
        else:
            sources = [_source_lane(step.modifier("dpp_ctrl"), n, block.target.rdna) for n in lanes]
            rows, banks = step.modifier("row_mask"), step.modifier("bank_mask")
            self._zero_if_missing = bool(step.modifier("bound_ctrl"))
        self._source = [n if source is None else source for n, source in enumerate(sources)].__getitem__
        self._present = block.per_lane(lambda n: sources[n] is not None) != 0
        if not self.fetches_inactive:
            self._present &= is_active(block, self._source)
        enabled = block.per_lane(lambda n: rows >> n // 16 & banks >> n // 4 % 4 & 1) != 0
        self.writes = enabled & (BOOL(1) if self._zero_if_missing else self._present)

    def apply(self, word: Value) -> Value:
        moved = self._block.share(word).at(self._source)
        return select(self._present, moved, 0) if self._zero_if_missing else moved
