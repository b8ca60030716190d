"""How plain loads and stores move data between memory and registers, whatever their addressing."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ...ir.values import I32, U32, Value
from ..block import M0, Space
from ..registry import Step, Unsupported, register


class Transfer(NamedTuple):
    size: int  # in bytes
    signed: bool = False
    half: int | None = None  # which half of the register a d16 form uses


# The ends of the mnemonics: before gfx11, since then, and for LDS on any.
LOADS = {
    "ubyte u8": Transfer(1),
    "sbyte i8": Transfer(1, True),
    "ushort u16": Transfer(2),
    "sshort i16": Transfer(2, True),
    "dword b32": Transfer(4),
    "dwordx2 b64": Transfer(8),
    "dwordx3 b96": Transfer(12),
    "dwordx4 b128": Transfer(16),
    "ubyte_d16 d16_u8 u8_d16": Transfer(1, False, 0),
    "sbyte_d16 d16_i8 i8_d16": Transfer(1, True, 0),
    "short_d16 d16_b16 u16_d16": Transfer(2, False, 0),
    "ubyte_d16_hi d16_hi_u8 u8_d16_hi": Transfer(1, False, 1),
    "sbyte_d16_hi d16_hi_i8 i8_d16_hi": Transfer(1, True, 1),
    "short_d16_hi d16_hi_b16 u16_d16_hi": Transfer(2, False, 1),
}
STORES = {
    "byte b8": Transfer(1),
    "short b16": Transfer(2),
    "dword b32": Transfer(4),
    "dwordx2 b64": Transfer(8),
    "dwordx3 b96": Transfer(12),
    "dwordx4 b128": Transfer(16),
    "byte_d16_hi d16_hi_b8 b8_d16_hi": Transfer(1, half=1),
    "short_d16_hi d16_hi_b16 b16_d16_hi": Transfer(2, half=1),
}


def combinations(starts: str, ends: str) -> Iterator[str]:
    return (f"{start}_{end}" for start in starts.split() for end in ends.split())


def register_transfers(starts: str, forms: dict[str, Transfer], function: Callable[[Transfer, Step], None]) -> None:
    for ends, transfer in forms.items():
        register(" ".join(combinations(starts, ends)), partial(function, transfer))


def lds_base(step: Step) -> Value:
    """Where M0 and the instruction's offset point to. M0 gives as many bits as an address in LDS can need."""
    bits = (step.architecture.lds_bytes - 1).bit_length()
    return step.block.sgpr(M0).field(0, bits) + step.number("offset")


def own_lds_dword(step: Step) -> Value:
    """Each lane's dword in the row of LDS that starts there."""
    return step.block.lane * 4 + lds_base(step)


def d16_background(step: Step) -> list[Value]:
    """What a d16 load leaves in the halves that it does not fill. With SRAM ECC, only whole registers are written."""
    if step.architecture.d16_loads_merge and not step.block.target.sram_ecc:
        return step.read("vdst")
    return [U32(0)] * step["vdst"].width


def _deliver_to_lds(step: Step, transfer: Transfer, words: list[Value]) -> None:
    if transfer.size <= 4 and transfer.half is None:
        step.block.store(Space.LDS, own_lds_dword(step), 4, words)
    elif transfer.size >= 12 and step.architecture.wide_loads_to_lds:  # 12 bytes take the room of 16 too
        step.block.store(Space.LDS, step.block.lane * 16 + lds_base(step), transfer.size, words)
    else:
        raise Unsupported(f"{step.shape.mnemonic} cannot load to LDS")


def deliver(step: Step, transfer: Transfer, words: list[Value]) -> None:
    """Put what was loaded into the destination, or straight into LDS if the instruction has none."""
    if transfer.signed:
        words = [words[0].view(I32).field(0, 8 * transfer.size).view(U32)]
    if step.operand("vdst") is None:
        _deliver_to_lds(step, transfer, words)
    elif transfer.half is None:
        step.write("vdst", words)
    elif transfer.half:
        step.set("vdst", d16_background(step)[0] & 0xFFFF | words[0] << 16)
    else:
        step.set("vdst", d16_background(step)[0] & 0xFFFF0000 | words[0] & 0xFFFF)


def outgoing(step: Step, transfer: Transfer) -> list[Value]:
    """The words whose first bytes are to be stored."""
    return [step.get("data") >> 16] if transfer.half else step.read("data")
