"""Data-parallel primitives: src0 comes from another lane."""

from ...ir.values import BOOL, I32, Value, select
from ..block import EXEC, Block
from ..families.traits import Dpp
from ..registry import Step, Unsupported


def is_active(block: Block, lane: Value) -> Value:
    """Of a lane other than the asking one."""
    word = select(lane.bit(5), block.sgpr(EXEC + 1), block.sgpr(EXEC)) if block.wave_size == 64 else block.sgpr(EXEC)
    return (word << ~lane).view(I32) < 0


def _source_lane(control: int, lane: int, kinds: Dpp) -> tuple[int, bool]:
    """The lane that `lane` reads, and whether it exists. Past an end, the pattern wraps, which keeps it one shuffle."""
    row, column, count = lane & ~15, lane & 15, control & 15
    match control >> 4, count:
        case kind, _ if kind < 0x10:  # quad_perm
            return lane & ~3 | control >> 2 * (lane & 3) & 3, True
        case 0x10, _ if count:  # row_shl
            return row | (column + count) % 16, column + count < 16
        case 0x11, _ if count:  # row_shr
            return row | (column - count) % 16, column >= count
        case 0x12, _ if count:  # row_ror
            return row | (column - count) % 16, True
        case 0x13, 0 if Dpp.ACROSS_WAVE in kinds:  # wave_shl
            return (lane + 1) % 64, lane < 63
        case 0x13, 4 if Dpp.ACROSS_WAVE in kinds:  # wave_rol
            return (lane + 1) % 64, True
        case 0x13, 8 if Dpp.ACROSS_WAVE in kinds:  # wave_shr
            return (lane - 1) % 64, lane > 0
        case 0x13, 12 if Dpp.ACROSS_WAVE in kinds:  # wave_ror
            return (lane - 1) % 64, True
        case 0x14, 0:  # row_mirror
            return lane ^ 15, True
        case 0x14, 1:  # row_half_mirror
            return lane ^ 7, True
        case 0x14, 2 if Dpp.ACROSS_WAVE in kinds:  # row_bcast:15
            return row - 1 if row else lane, True
        case 0x14, 3 if Dpp.ACROSS_WAVE in kinds:  # row_bcast:31
            return min(lane, 31), True
        case 0x15, _ if Dpp.ROW_SHARE in kinds:  # row_share, which CDNA calls row_newbcast
            return row | count, True
        case 0x16, _ if Dpp.ROW_XMASK in kinds:  # row_xmask
            return lane ^ count, True
    raise Unsupported(f"DPP control {control:#x} is reserved")


class Permutation:
    """What an instruction's DPP or DPP8 fields ask for."""

    def __init__(self, step: Step) -> None:
        block = self._block = step.block
        lanes = range(block.wave_size)
        self.fetches_inactive = bool(step.modifier("fi"))
        if step.shape.extension == "dpp8":
            sources = [(n & ~7 | step.modifier("dpp8") >> 3 * (n & 7) & 7, True) for n in lanes]
            rows, banks, self._zero_if_missing = 15, 15, True
        else:
            sources = [_source_lane(step.modifier("dpp_ctrl"), n, step.architecture.dpp) for n in lanes]
            rows, banks = step.modifier("row_mask"), step.modifier("bank_mask")
            self._zero_if_missing = bool(step.modifier("bound_ctrl"))
        self._source = lambda n: sources[n][0]
        self._present = block.per_lane(lambda n: sources[n][1]) != 0
        if not self.fetches_inactive:
            self._present &= is_active(block, block.per_lane(self._source))
        enabled = block.per_lane(lambda n: rows >> n // 16 & banks >> n // 4 % 4 & 1) != 0
        self.writes = enabled & (BOOL(1) if self._zero_if_missing else self._present)

    def apply(self, word: Value) -> Value:
        moved = self._block.share(word).at(self._source)
        return select(self._present, moved, 0) if self._zero_if_missing else moved
