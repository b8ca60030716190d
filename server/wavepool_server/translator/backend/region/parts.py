"""A chunk's share of a region's transfer."""

from collections.abc import Sequence
from typing import NamedTuple

from ....abi.layout import IRREGULAR, OVERREAD_BYTES
from ....ir.ops import Op
from ....ir.region import Transfer
from ....isa.block import Space
from ...analysis.affine import Form
from ...analysis.passes import Effect
from ...host import CHUNK
from ...rewrite.folding import is_constant
from ..transfers import Location
from .tables import Table

_NEAR = OVERREAD_BYTES // 2  # masked accesses share guards only within this
PER_LANE = (Space.SCRATCH, Space.REGISTERS)  # where one address is another place for each lane


class Part(NamedTuple):
    transfer: Transfer
    chunk: int
    effect: Effect
    form: Form | None  # of the address, if that is to be relied on
    stride: int
    pattern: tuple[int, ...]  # in place of an irregular stride
    in_loop: bool
    table: Table | None = None  # in place of a gather
    in_row: bool = False  # whether the whole wave's addresses follow each other in LDS, and only some lanes take part

    @property
    def key(self) -> object:
        """Parts with one key differ by constants, and share their guards."""
        effect, space = self.effect, self.transfer.space
        if space in PER_LANE:
            return effect.node
        if self.form and self.in_row:
            row = self.form.base, self.stride, self.wave_offset // _NEAR
            return space, effect.node.op is Op.LOAD, self.transfer.args[1], row
        where = (self.form.base, self.stride * self.is_masked_lds) if self.form else effect.address._replace(offset=0)
        near = None if is_constant(effect.where, 1) else self.offset // _NEAR
        expected = None if self.form else (self.stride, self.pattern, self.transfer.several)
        return space, effect.node.op is Op.LOAD, effect.where, where, near, expected

    @property
    def is_in_registers(self) -> bool:
        return self.transfer.space == Space.REGISTERS

    def may_share_register(self, other: "Part") -> bool:
        mine, theirs = self.transfer.args[0], other.transfer.args[0]
        are_apart = mine is not theirs and mine.op is theirs.op is Op.CONST
        return self.is_in_registers and self.chunk == other.chunk and not are_apart

    @property
    def is_masked_lds(self) -> bool:
        """Then its inactive lanes may well lie outside."""
        return self.transfer.space == Space.LDS and not is_constant(self.effect.where, 1)

    @property
    def offset(self) -> int:
        return self.form.offset if self.form else self.effect.address.offset

    @property
    def wave_offset(self) -> int:
        """That of the wave's first lane, if all keep the stride."""
        return self.offset - self.chunk * CHUNK * self.stride

    @property
    def is_gather(self) -> bool:
        return self.stride == IRREGULAR and not self.pattern

    @property
    def is_in_record(self) -> bool:
        return self.form is not None and self.stride > self.transfer.size

    @property
    def is_wide(self) -> bool:
        """Then its lines are prefetched as its chunk is moved, since all of a wave's at once would stall the host."""
        return self.stride > 4


def form_row(parts: Sequence[Part]) -> bool:
    """Whether those of a transfer are `in_row`."""
    dense = all(part.form and part.stride == part.transfer.size for part in parts)
    starts = {(part.form.base, part.wave_offset) for part in parts if part.form}
    return dense and len(starts) == 1 and len(parts) > 1 and any(part.is_masked_lds for part in parts)


Located = tuple[Part, Location]
