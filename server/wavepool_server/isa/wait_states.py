"""The hazards that hardware leaves to software: pairs of instructions that need others between them.

The rules are those of the manuals' sections on manually inserted wait states and on matrix instructions, with the
figures that LLVM's hazard recognizer applies. Where the two differ, the smaller stands. Every instruction is one wait
state, and `s_nop N` is N + 1. Registers are sets of bits, the scalar ones after the vector ones.
"""

import operator
import re
from collections.abc import Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

from .block import EXEC, M0, VCC, VECTORS
from .families.traits import Hazards
from .instruction import EXECZ, SCALAR, VCCZ, VECTOR, Instruction, Shape

_EXEC, _VCC, _M0 = 3 << VECTORS + EXEC, 3 << VECTORS + VCC, 1 << VECTORS + M0
_VECTORS = (1 << VECTORS) - 1
_VECTOR_MEMORY = ("flat", "global", "scratch", "mubuf", "mtbuf")
_TRANSCENDENTAL = re.compile(r"v_(exp|log|rcp|rsq|sqrt|sin|cos)_")
_MATRIX = re.compile(r"v_(mfma|smfmac)_\w*?_(?P<side>\d+)x\d+x\d+_?(?P<blocks>\d+b_)?(?P<type>\w+)")
_HAS_CARRY_IN = re.compile(r"v_(addc|subb|cndmask)")
_LANE_ACCESS = ("v_readlane_", "v_writelane_", "v_readfirstlane_")


class Use(NamedTuple):
    """An instruction, as the rules see it."""

    shape: Shape
    roles: dict[str, int]
    reads: int
    writes: int

    @property
    def mnemonic(self) -> str:
        return self.shape.mnemonic

    @property
    def is_valu(self) -> bool:
        return self.shape.encoding.startswith("vop")

    @property
    def is_matrix(self) -> bool:
        return self.mnemonic.startswith(("v_mfma_", "v_smfmac_"))

    def of(self, *roles: str) -> int:
        return reduce(operator.or_, (self.roles.get(role, 0) for role in roles))


class Need(NamedTuple):
    states: int
    why: str
    of_valu: bool = False  # only vector ALU instructions count, such as v_nop


@lru_cache(4096)
def use_of(instruction: Instruction) -> Use:
    shape, roles, reads, writes = instruction.shape, dict[str, int](), 0, 0
    for operand in shape.operands:
        if operand.kind in (VECTOR, SCALAR):
            bits = (1 << operand.width) - 1 << instruction.numbers[operand.position] + VECTORS * (
                operand.kind == SCALAR
            )
            roles[operand.role] = roles.get(operand.role, 0) | bits
            if operand.role in ("vdst", "sdst") and not shape.mnemonic.startswith(("s_setreg", "s_cmpk")):
                writes |= bits
            else:
                reads |= bits
    return Use(shape, roles, reads, writes | _EXEC * shape.mnemonic.startswith("v_cmpx"))


def wait_states(instruction: Instruction) -> int:
    shape = instruction.shape
    operand = shape.operand("simm16") if shape.mnemonic == "s_nop" else None
    return 1 + (instruction.numbers[operand.position] & 15 if operand else 0)


def reach(first: Use) -> int:
    """The most wait states that any later instruction may need."""
    hazards = first.shape.architecture.hazards
    if first.is_matrix:
        return 19
    if Hazards.PIPELINE in hazards:
        return 5 if first.is_valu and first.writes > _VECTORS else 3
    return int(first.mnemonic.startswith(("v_cmpx", "v_wmma", "v_swmmac")))


def needs(first: Use, second: Use) -> Iterator[Need]:
    """`first.writes` has only the registers that nothing has written since."""
    hazards = first.shape.architecture.hazards
    if Hazards.PIPELINE in hazards:
        yield from _pipeline(first, second, hazards)
    if Hazards.FORWARDING in hazards and first.is_valu and second.is_valu and not first.is_matrix:
        yield from _forwarding(first, second)
    if hazards & (Hazards.SEPARATE_MFMA | Hazards.UNIFIED_MFMA):
        yield from _matrix(first, second, hazards)
    if Hazards.PERMLANE in hazards and first.mnemonic.startswith("v_cmpx") and second.mnemonic.startswith("v_permlane"):
        yield Need(1, "a permute comes straight after a comparison that writes EXEC", of_valu=True)
    if Hazards.WMMA in hazards and "wmma" in first.mnemonic and "wmma" in second.mnemonic:
        if first.writes & second.of("src0", "src1"):
            yield Need(1, "a matrix product's factor is the result of the one before", of_valu=True)


def _hardware_register(use: Use) -> int:
    return use.shape.modifier("simm16") & 63


def _pipeline(first: Use, second: Use, hazards: Hazards) -> Iterator[Need]:
    shape, name, written = second.shape, second.mnemonic, first.writes
    if first.mnemonic.startswith("s_setreg") and name.startswith(("s_getreg", "s_setreg")):
        if _hardware_register(first) == _hardware_register(second):
            yield Need(
                2 if "get" in name or Hazards.SCALAR_TO_MEMORY in hazards else 1, "s_setreg has set its register"
            )
    if first.shape.encoding in _VECTOR_MEMORY and second.is_valu and first.of("data").bit_count() > 2:
        if first.of("data") & second.writes and not first.of("soffset"):
            yield Need(1 + (Hazards.FORWARDING in hazards), "it overwrites the data of a store of more than 8 bytes")
    if first.shape.encoding.startswith("sop") and written & _M0:
        to_lds = shape.encoding in _VECTOR_MEMORY and "_load_" in name and not second.writes
        if name.startswith("s_sendmsg") and Hazards.SCALAR_TO_MEMORY in hazards:
            yield Need(1, "a message reads M0")
        if (to_lds or "addtid" in name or name.startswith("s_movrel")) and Hazards.M0 in hazards:
            yield Need(1, "it reads M0, which a scalar instruction has written")
    if not first.is_valu:
        return
    if shape.encoding in _VECTOR_MEMORY and written & second.reads & ~_VECTORS and Hazards.SCALAR_TO_MEMORY in hazards:
        yield Need(5, "a vector memory instruction reads a scalar register that the vector ALU has written")
    if name.startswith(_LANE_ACCESS) and written & second.of("src1"):
        yield Need(4, "its lane comes from a scalar register that the vector ALU has written")
    if name.startswith("v_div_fmas") and written & _VCC:
        yield Need(4, "it reads VCC, which the vector ALU has written")
    for kind, bits in ((VCCZ, _VCC), (EXECZ, _EXEC)):
        if second.is_valu and written & bits and any(operand.kind == kind for operand in shape.operands):
            yield Need(5, f"it reads {kind} as data")
    if shape.extension == "dpp" and written & second.of("src0"):
        yield Need(2, "DPP reads a register that the vector ALU has written")
    if shape.extension == "dpp" and written & _EXEC:
        yield Need(5, "DPP follows a write of EXEC by the vector ALU")


def _forwarding(first: Use, second: Use) -> Iterator[Need]:
    written, modifiers = first.writes, dict(first.shape.modifiers)
    if written & second.reads & _VECTORS:
        if _TRANSCENDENTAL.match(first.mnemonic) and not _TRANSCENDENTAL.match(second.mnemonic):
            yield Need(1, "it reads the result of a transcendental instruction")
        in_part = first.shape.extension == "sdwa" and modifiers.get("dst_sel", 0) != 6
        if in_part or (first.shape.encoding == "vop3" and modifiers.get("op_sel", 0) & 8 and "16" in first.mnemonic):
            yield Need(1, "it reads a result that was moved within its register")
        if second.mnemonic.startswith(("v_readlane_", "v_readfirstlane_")):
            yield Need(1, "it reads a lane of a register that the vector ALU has written")
    constants = second.of("src0", "src1", *["src2"] * (not _HAS_CARRY_IN.match(second.mnemonic)))
    if written & constants & ~_VECTORS:
        yield Need(2, "it reads a scalar register that the vector ALU has written")
    if written & _EXEC and second.mnemonic.startswith(_LANE_ACCESS):
        yield Need(4, "a lane is accessed after a write of EXEC by the vector ALU")


class _Product(NamedTuple):
    passes: int
    double: bool
    dense: bool  # it runs on the matrix core proper, which the manual calls XDL


def _product(use: Use, hazards: Hazards) -> _Product:
    found = _MATRIX.match(use.mnemonic)
    assert found
    side, double, newer = int(found["side"]), found["type"] == "f64", Hazards.FORWARDING in hazards
    dense = not double and not (newer and found["type"] == "f32")
    passes = {4: 2, 16: 8, 32: 16}[side]
    return _Product(passes // 2 if newer and dense and side > 4 and not found["blocks"] else passes, double, dense)


def _matrix(first: Use, second: Use, hazards: Hazards) -> Iterator[Need]:
    written, addend = first.writes, "vdst" if second.mnemonic.startswith("v_smfmac") else "src2"
    separate, is_dot = Hazards.SEPARATE_MFMA in hazards, first.mnemonic.startswith("v_dot")
    if first.is_valu and not first.is_matrix:
        if second.is_matrix and written & _EXEC:
            yield Need(4, "a matrix instruction follows a write of EXEC by the vector ALU")
        if second.is_matrix and written & second.reads and (separate or not is_dot):
            into_addend = separate and first.mnemonic.startswith("v_accvgpr_write") and written & second.of(addend)
            yield Need(1 if into_addend else 2, "a matrix instruction reads a register that the vector ALU has written")
        if is_dot and not separate and not second.is_matrix and second.shape.encoding[0] != "s":
            if written & (second.of("src0", "src1") if second.mnemonic == first.mnemonic else second.reads):
                yield Need(3, "it reads the result of a dot product")
    if not first.is_matrix:
        return
    passes, double, dense = _product(first, hazards)
    small, why = passes == 2, "it uses the result of a matrix instruction"
    latency = (6 if small else 11) if double else passes + 2 + (dense and not separate)
    if second.is_matrix:
        if written & second.of("src0", "src1"):
            yield Need(4 if separate else latency, why)
        # Exactly the same registers can be accumulated into at once.
        if written & second.of(addend) and first.of("vdst") != second.of(addend):
            following = _product(second, hazards)
            if dense or not following.dense:
                count = 2 if separate else (4 if small else 9) if double else passes
                yield Need(count, "its addend overlaps the result of a matrix instruction")
    elif second.is_valu:
        if written & second.reads:
            yield Need(latency, why)
        if written & second.writes:
            yield Need(passes - 1 if separate else latency, "it overwrites the result of a matrix instruction")
        if first.of("src2") & second.writes and dense and first.mnemonic.startswith("v_mfma"):
            yield Need(passes - (3 if separate else 1), "it overwrites the addend of a matrix instruction")
    elif written & second.reads:
        yield Need((9 if small else 18) if double else latency, why)
