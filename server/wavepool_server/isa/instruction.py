"""A decoded instruction: its Shape, which many instructions share, and its numbers, which they do not.

**Mnemonics** are LLVM's for the family, without ``_e32``, ``_e64``, ``_sdwa`` or ``_dpp``.

**Operands** come in the assembler's order. Implicit VCC operands are listed like any other, so the short and the
VOP3 form of an instruction have the same roles. EXEC, SCC and M0 are not listed where they are implicit.

================  ====================================================================================================
encoding          roles
================  ====================================================================================================
sop1 sop2 sopc    sdst, src0, src1; s_fmaak and s_fmamk have a src2 too
sopk              sdst (which s_cmpk, s_setreg and s_waitcnt_* read), simm16 (sign-extended), src0 (a literal)
sopp              simm16 (sign-extended), for branches and for hints such as s_nop and s_delay_alu
vop1 vop2 vopc    vdst, sdst, src0, src1, src2. sdst is a lane mask: a comparison, a carry or v_div_scale's flag; RDNA's
vop3 vop3p vopd   v_cmpx has none. A carry-in or v_cndmask's mask is src2. v_readlane and v_readfirstlane have a vdst of
                  kind SCALAR. v_fmamk has its constant in src1, v_fmaak in src2. An accumulating vdst (v_fmac,
                  v_dot2c, v_smfmac) is not repeated as a source. A scaled MFMA ends with scale0 and scale1.
smem              vdst (loaded; a scalar register despite the name) or data, base, soffset, offset
ds                vdst, addr, data, data1, and offset or offset0 and offset1 (as encoded, not scaled)
flat global       vdst, addr, data, saddr, offset (sign-extended). An operand that is "off" is left out.
scratch
mubuf mtbuf       vdst or data (both for an atomic that returns), addr, resource, soffset, offset
================  ====================================================================================================

**Modifiers** that are zero are left out. Asking for one that the family's encoding lacks is an error; the vector ALU's
encodings count as one, since its short forms stand for long ones with zeros. In a mask, bit *i* belongs to src *i*.

================  ====================================================================================================
vop3              neg, abs (masks); op_sel (mask, with bit 3 for vdst); clamp; omod (1: x2, 2: x4, 3: /2).
                  v_permlane16 and v_permlanex16 keep FI in bit 0 of op_sel and BOUND_CTRL in bit 1. v_bitop3 has truth.
vop1 vop2 vopc    since gfx11, a 16-bit operand in the high half of its register sets op_sel as vop3 would
vop3p             neg, neg_hi, op_sel, op_sel_hi (masks, as encoded: v_fma_mix has abs in neg_hi); clamp
vop3p, MFMA       cbsz, abid, blgp (as encoded: gfx942's f64 forms have neg in blgp)
extension sdwa    src0_sel, src1_sel, dst_sel (0-3 a byte, 4-5 a half, 6 all; 6 if the encoding has no such field);
                  dst_unused (0 pad, 1 sign-extend, 2 preserve); neg, abs, sext (masks); clamp; omod
extension dpp     dpp_ctrl, row_mask, bank_mask, bound_ctrl, fi (as encoded); neg, abs (masks)
extension dpp8    dpp8 (eight selectors of three bits, lane 0's lowest); fi
sopp sopk         simm16, unsigned, when it selects behaviour (s_waitcnt, s_trap, s_getreg...) rather than is a number
memory            glc, slc, dlc, scc (gfx942's sc0, nt and sc1 are glc, slc and scc), or th and scope; gds, lds, offen,
                  idxen, addr64, tfe; format (mtbuf); pattern (ds_swizzle_b32's offset)
================  ====================================================================================================

A dual-issue instruction has its halves in ``parts``, each a Shape named ``v_dual_*`` whose positions are in the same
numbers. Its own operands are those of both halves.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from .decoding.formats import VECTOR_ALU
from .families import FAMILIES
from .families.traits import Architecture

MAX_NUMBERS = 11
MAX_BYTES = 16

# Operand kinds that have a position in the numbers.
VECTOR = "v"  # the first register: n for VGPR n, AGPR_BASE + n for AGPR n
SCALAR = "s"  # the first register, 0 to 127, as encoded except that M0 is always 124
CONSTANT = "const"  # an inline constant or literal: see Operand
IMMEDIATE = "imm"  # an offset or distance

# Kinds that have none.
NULL = "null"  # reads as zero, and discards what is written
SCC = "scc"
VCCZ = "vccz"
EXECZ = "execz"
SHARED_BASE = "shared_base"
SHARED_LIMIT = "shared_limit"
PRIVATE_BASE = "private_base"
PRIVATE_LIMIT = "private_limit"

AGPR_BASE = 256
VCC = 106
M0 = 124
EXEC = 126


class IllegalInstruction(ValueError):
    """Bytes that are no instruction of the target."""


class Operand(NamedTuple):
    """One operand. All `width` registers are known to lie inside the register file.

    A CONSTANT is already expanded for the operand's type: 1.0 is 0x3C00 for f16 and packed f16, 0x3F80 for bf16 and
    0x3F800000 for f32 and all integers of up to 32 bits; an integer is sign-extended to 32 bits; a literal is its 32
    bits. With `width` above 1 it takes two numbers, low word first, and a wider operand (a matrix) repeats the pair.
    Packed f32 has zero in its high word; a matrix has the constant in every element.
    """

    role: str
    kind: str
    width: int  # in 32-bit registers; a lane mask has 1 in wave32 and 2 in wave64
    position: int  # in the numbers, or -1
    half: bool = False  # a 16-bit operand that the assembler names as v0.l or v0.h
    type: str = ""  # of a CONSTANT: b32, f16, bf16, i16, f64, i64 or b64; 2f16 or 2bf16 if it fills both halves


_VECTOR_ALU_MODIFIERS = frozenset(
    (
        "neg",
        "abs",
        "neg_hi",
        "op_sel",
        "op_sel_hi",
        "clamp",
        "omod",
        "truth",
        "cbsz",
        "abid",
        "blgp",
        "sext",
        "fi",
        "dpp8",
    )
) | {"src0_sel", "src1_sel", "dst_sel", "dst_unused", "dpp_ctrl", "row_mask", "bank_mask", "bound_ctrl"}
_SELECTORS = {"sop1": "simm16", "sopc": "simm16", "smem": "simm16", "ds": "pattern"}


@cache
def _modifier_names(family: str, encoding: str) -> frozenset[str]:
    if encoding in VECTOR_ALU:
        return _VECTOR_ALU_MODIFIERS
    form = next(form for form in FAMILIES[family].formats if encoding in form.encodings)
    return frozenset([*form.fields, *_SELECTORS.get(encoding, "").split()])


class Shape(NamedTuple):
    mnemonic: str
    family: str
    encoding: str
    extension: str = ""  # "sdwa", "dpp" or "dpp8"
    operands: tuple[Operand, ...] = ()
    modifiers: tuple[tuple[str, int], ...] = ()
    parts: tuple["Shape", ...] = ()

    def operand(self, role: str) -> Operand | None:
        for operand in self.operands:
            if operand.role == role:
                return operand
        return None

    @property
    def architecture(self) -> Architecture:
        return FAMILIES[self.family]

    def modifier(self, name: str) -> int:
        for key, value in self.modifiers:
            if key == name:
                return value
        if name not in _modifier_names(self.family, self.encoding):
            raise KeyError(f"{self.encoding} has no field {name} on {self.architecture.title}")
        return 0

    def is_set(self, name: str) -> bool:
        """For an option that only some encodings have."""
        return any(key == name for key, _ in self.modifiers)

    @property
    def coherent(self) -> bool:
        """Whether a memory access passes the caches of its compute unit by, as atomic and volatile ones do."""
        return self.is_set("glc") or self.is_set("scc") or self.is_set("scope")

    @staticmethod
    def restore(plain: Sequence[object]) -> "Shape":
        """A Shape again, from the nested tuples that serialisation leaves of one."""
        shape = Shape._make(plain)
        return shape._replace(
            operands=tuple(map(Operand._make, shape.operands)),
            modifiers=tuple((name, value) for name, value in shape.modifiers),
            parts=tuple(map(Shape.restore, shape.parts)),
        )


class Instruction(NamedTuple):
    shape: Shape
    numbers: tuple[int, ...]  # unsigned, of 32 bits
    size: int  # in bytes
