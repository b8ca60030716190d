"""Which function gives each mnemonic its meaning. Generations share one under their different names.

A meaning asks for a trait wherever families differ. A mnemonic that is another instruction altogether on some family
is among that family's homonyms.
"""

import importlib
from collections.abc import Callable, Sequence
from functools import cache

from ..ir.values import U32, Value
from .block import Block, Mode
from .decoding import formats, tables
from .families import FAMILIES
from .instruction import MAX_NUMBERS, Shape
from .step import Step, Unsupported
from .targets import Target

__all__ = ["Meaning", "Step", "Unsupported", "execute", "implemented", "lookup", "meaning", "register"]

Meaning = Callable[[Step], None]

DUAL_ISSUE = "v_dual"
_MODULES = ("scalar", "control", "hardware_registers", "memory", "vector")
_SCALAR_ENCODINGS = ("sop1", "sop2", "sopc", "sopk", "sopp", "smem")
_MEANINGS: dict[str, Meaning] = {}
_GRAPHICS_NAMES = (
    "v_interp_",
    "ds_ordered_count",
    "ds_add_gs_reg",
    "ds_sub_gs_reg",
    "ds_bvh_",
    "v_screen_partition",
    "global_atomic_ordered_add",
)


def register(names: str, function: Meaning) -> None:
    """Give a meaning to mnemonics, separated by spaces. A family that lacks one of them never asks for it."""
    for name in names.split():
        if _MEANINGS.setdefault(name, function) is not function:
            raise ValueError(f"{name} has two meanings")


def meaning(names: str) -> Callable[[Meaning], Meaning]:
    def decorate(function: Meaning) -> Meaning:
        register(names, function)
        return function

    return decorate


@cache
def preload() -> None:
    """Import the meanings and read the tables. This happens on first use, unless it is asked for sooner."""
    tables.preload()
    for module in _MODULES:
        importlib.import_module(f"{__package__}.{module}")


def is_graphics(encoding: str, mnemonic: str) -> bool:
    return encoding in formats.GRAPHICS or mnemonic.startswith(_GRAPHICS_NAMES)


def find(family: str, mnemonic: str) -> Meaning | None:
    preload()
    return _MEANINGS.get(FAMILIES[family].homonyms.get(mnemonic, mnemonic))


def has_meaning(family: str, mnemonic: str) -> bool:
    return find(family, mnemonic) is not None


def lookup(shape: Shape) -> Meaning:
    for part in shape.parts or (shape,):
        if found := find(part.family, part.mnemonic):
            continue
        if is_graphics(part.encoding, part.mnemonic):
            raise Unsupported(f"{part.mnemonic} is an image or graphics instruction, and only compute is emulated")
        raise Unsupported(f"{part.mnemonic} is not implemented")
    assert found
    return _MEANINGS[DUAL_ISSUE] if shape.parts else found


def execute(block: Block, shape: Shape, numbers: Sequence[Value]) -> None:
    """Apply an instruction to the block, or raise Unsupported."""
    function = lookup(shape)
    if not block.mode.skips_vectors or shape.encoding in _SCALAR_ENCODINGS:
        function(Step(block, shape, numbers))


def refusal(target: Target, wave_size: int, shape: Shape) -> str | None:
    """Why the instruction cannot run, or None if it can. A meaning may refuse some of its modifiers."""
    try:
        execute(Block(target, wave_size, Mode()), shape, [U32(0)] * MAX_NUMBERS)
    except Unsupported as error:
        return str(error)
    return None


def implemented(target: Target, shape: Shape) -> bool:
    """Whether the mnemonic has a meaning. `refusal` also looks at the modifiers."""
    return all(has_meaning(target.family, part.mnemonic) for part in shape.parts or (shape,))
