"""Moves between registers and between lanes."""

from ...ir.values import U16, U32, U64, Value, popcount, select, trailing_zeros
from ..block import EXEC, M0
from .dpp import is_active
from .frame import MASK, Alu, half_of, insert, instruction, irregular


@irregular("v_nop v_pipeflush v_clrexcp")
def nothing(alu: Alu) -> None:
    """There is no pipeline to flush, and no exceptions are recorded."""


@instruction("v_mov_b32 v_dual_mov_b32 v_accvgpr_read_b32 v_accvgpr_write_b32 v_accvgpr_mov_b32", U32, result=U32)
@instruction("v_mov_b16", U16, result=U16)
@instruction("v_mov_b64", U64, result=U64)
def move(alu: Alu, a: Value) -> Value:
    return a


@irregular("v_pk_mov_b32")
def move_two(alu: Alu) -> None:
    alu.write_words([alu.parts(f"src{n}")[alu.flag("op_sel", n)] for n in (0, 1)])


@instruction("v_cndmask_b32 v_dual_cndmask_b32", U32, U32, MASK, result=U32)
@instruction("v_cndmask_b16", U16, U16, MASK, result=U16)
def choose(alu: Alu, a: Value, b: Value, condition: Value) -> Value:
    return select(condition, b, a)


@irregular("v_swap_b32")
def swap(alu: Alu) -> None:
    alu.set_registers("src0", alu.words("vdst"))
    alu.write_words(alu.words("src0"))


@irregular("v_swap_b16")
def swap_halves(alu: Alu) -> None:
    [source], [destination] = alu.words("src0"), alu.words("vdst")
    source_high, destination_high = alu.flag("op_sel", 0), alu.flag("op_sel", 3)
    changed = insert(source, half_of(destination, destination_high).to(U32), 16 * source_high, 16)
    alu.set_registers("src0", [changed])
    destination = select(alu.register("src0") == alu.register("vdst"), changed, destination)
    alu.write_words([insert(destination, half_of(source, source_high).to(U32), 16 * destination_high, 16)])


def _move_relative(names: str, *roles: str) -> None:
    @irregular(names)
    def apply(alu: Alu) -> None:
        alu.offsets = dict.fromkeys(roles, alu.block.sgpr(M0))
        alu.write(alu.source(0, U32))


_move_relative("v_movrels_b32", "src0")
_move_relative("v_movreld_b32", "vdst")
_move_relative("v_movrelsd_b32", "src0", "vdst")


def _two_offsets(alu: Alu) -> dict[str, Value]:
    m0 = alu.block.sgpr(M0)
    return {"src0": m0.field(0, 10), "vdst": m0.field(16, 10)}


@irregular("v_movrelsd_2_b32")
def move_doubly_relative(alu: Alu) -> None:
    alu.offsets = _two_offsets(alu)
    alu.write(alu.source(0, U32))


@irregular("v_swaprel_b32")
def swap_relative(alu: Alu) -> None:
    alu.offsets = _two_offsets(alu)
    swap(alu)


def _read_lane(alu: Alu, lane: Value) -> None:
    [word] = alu.words("src0", inactive=True)
    alu.write(alu.block.share(word).at(lane))


@irregular("v_readlane_b32")
def read_lane(alu: Alu) -> None:
    _read_lane(alu, alu.source(1, U32))


@irregular("v_readfirstlane_b32")
def read_first_lane(alu: Alu) -> None:
    # With no lane active the count is the wave size, which means lane 0.
    _read_lane(alu, trailing_zeros(alu.block.mask(EXEC)).to(U32))


@irregular("v_writelane_b32")
def write_lane(alu: Alu) -> None:
    chosen = alu.block.lane == (alu.source(1, U32) & (alu.block.wave_size - 1))
    [old] = alu.words("vdst", inactive=True)
    alu.write_words([select(chosen, alu.source(0, U32), old)], all_lanes=True)


def _from_lane(alu: Alu, role: str, lane: Value, old: Value) -> Value:
    """An operand in another lane. If that is inactive, op_sel may ask for its value still, or for zero."""
    fetches_inactive, zero_if_inactive = alu.flag("op_sel", 0), alu.flag("op_sel", 1)
    moved = alu.block.share(alu.words(role, inactive=bool(fetches_inactive))[0]).at(lane)
    return moved if fetches_inactive else select(is_active(alu.block, lane), moved, 0 if zero_if_inactive else old)


def _permute_rows(alu: Alu, row_flip: int) -> None:
    block, selector = alu.block, alu.source(1, U32)
    if alu.step.operand("src2"):  # two scalars hold the selectors of a whole row
        selectors = select(block.per_lane(lambda n: n & 8) != 0, alu.source(2, U32), selector)
        selector = selectors >> block.per_lane(lambda n: n % 8 * 4)
    lane = block.per_lane(lambda n: n & ~15 ^ row_flip) | selector & 15
    alu.write(_from_lane(alu, "src0", lane, alu.words("vdst")[0]))


@irregular("v_permlane16_b32 v_permlane16_var_b32")
def permute_within_rows(alu: Alu) -> None:
    _permute_rows(alu, 0)


@irregular("v_permlanex16_b32 v_permlanex16_var_b32")
def permute_across_rows(alu: Alu) -> None:
    _permute_rows(alu, 16)


def _swap_runs(length: int) -> None:
    @irregular(f"v_permlane{length}_swap_b32")
    def apply(alu: Alu) -> None:
        """The odd runs of lanes in vdst change places with the even ones in src0."""
        odd, partner = alu.block.per_lane(lambda n: n & length) != 0, alu.block.per_lane(lambda n: n ^ length)
        [source], [destination] = alu.words("src0"), alu.words("vdst")
        to_source = select(odd, source, _from_lane(alu, "vdst", partner, source))
        to_destination = select(odd, _from_lane(alu, "src0", partner, destination), destination)
        same = alu.register("src0") == alu.register("vdst")
        alu.set_registers("src0", [to_source])
        alu.write(select(same & ~odd, to_source, to_destination))


_swap_runs(16)
_swap_runs(32)


@irregular("v_permlane64_b32")
def exchange_wave_halves(alu: Alu) -> None:
    if alu.block.wave_size == 64:  # the manual makes it a no-op in wave32
        alu.write(alu.block.share(alu.words("src0", inactive=True)[0]).at(lambda n: n ^ 32))


def _count_below(alu: Alu, mask: Value, first_lane: int) -> Value:
    """How many of the mask's 32 bits, which start at `first_lane`, belong to lower lanes."""
    block, known = alu.block, mask.known

    def below(lane: int) -> int:
        return ((1 << lane) - 1) >> first_lane & 0xFFFFFFFF

    if known is not None:  # which is how a kernel finds its lane number
        return block.per_lane(lambda n: (known & below(n)).bit_count())
    return popcount(mask & block.per_lane(below))


@instruction("v_mbcnt_lo_u32_b32", U32, U32, result=U32)
def count_below_in_low_half(alu: Alu, mask: Value, addend: Value) -> Value:
    return _count_below(alu, mask, 0) + addend


@instruction("v_mbcnt_hi_u32_b32", U32, U32, result=U32)
def count_below_in_high_half(alu: Alu, mask: Value, addend: Value) -> Value:
    return _count_below(alu, mask, 32) + addend
