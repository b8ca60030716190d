"""Finds the instructions in a stretch of code that could not run, without running it."""

from collections.abc import Iterable
from typing import NamedTuple

from . import registry
from .decoding import text
from .decoding.decoder import IllegalInstruction, decode
from .instruction import Instruction, Shape
from .targets import Target

_NO_FALL_THROUGH = ("s_endpgm", "s_endpgm_saved", "s_branch", "s_setpc_b64", "s_code_end")
_RELATIVE = ("s_branch", "s_cbranch_", "s_call_b64", "s_subvector_loop_")


class Function(NamedTuple):
    name: str
    start: int  # offset in the code
    size: int  # 0 if unknown
    wave_size: int


class Finding(NamedTuple):
    function: Function
    offset: int  # in the code
    instruction: str
    reason: str


class Survey:
    """Follows control flow from each function's start, since data may lie between and within functions.

    The rest of a function of known size may be reached by a computed jump, so it is read too, but bytes there that are
    no instruction are taken for data. Each word is decoded at most once.
    """

    def __init__(self, target: Target, code: bytes | memoryview, functions: Iterable[Function]) -> None:
        self._target, self._code = target, code
        self._seen: set[int] = set()
        self._refusals: dict[tuple[int, Shape], str | None] = {}
        self.instructions = 0
        self.findings: list[Finding] = []
        functions = list(functions)
        for function in functions:
            self._follow(function)
        swept = 0
        for function in sorted(functions, key=lambda function: function.start):
            end = min(function.start + function.size, len(code))
            for offset in range(max(function.start, swept), end, 4):
                if offset not in self._seen:
                    self._read(function, offset, reached=False)
            swept = max(swept, end)
        self.findings.sort(key=lambda finding: finding.offset)

    def _follow(self, function: Function) -> None:
        pending = [function.start]
        while pending:
            offset = pending.pop()
            if offset in self._seen or not 0 <= offset < len(self._code):
                continue
            instruction = self._read(function, offset, reached=True)
            if instruction is None:
                continue
            shape, after = instruction.shape, offset + instruction.size
            if shape.mnemonic.startswith(_RELATIVE) and (distance := shape.operand("simm16")):
                pending.append(after + 4 * ((instruction.numbers[distance.position] ^ 1 << 31) - (1 << 31)))
            if shape.mnemonic not in _NO_FALL_THROUGH and after != function.start + function.size:
                pending.append(after)

    def _read(self, function: Function, offset: int, *, reached: bool) -> Instruction | None:
        self._seen.add(offset)
        word = int.from_bytes(self._code[offset : offset + 4], "little")
        if not (word or reached):
            return None
        try:
            instruction = decode(self._target, function.wave_size, self._code, offset)
        except IllegalInstruction as error:
            if reached:
                self.findings.append(Finding(function, offset, f".long {word:#010x}", str(error)))
            return None
        self._seen.update(range(offset, offset + instruction.size, 4))
        self.instructions += 1
        key = function.wave_size, instruction.shape
        if key not in self._refusals:
            self._refusals[key] = registry.refusal(self._target, *key)
        if reason := self._refusals[key]:
            self.findings.append(Finding(function, offset, text.disassemble(instruction), reason))
        return instruction
