"""Works out what a parked wave polls, by following one lane round its loop with the registers as constants."""

import ctypes
from collections.abc import Mapping
from typing import NamedTuple

from wavepool.errors import Error

from ..abi.layout import VGPRS, Wave
from ..ir import graph
from ..ir.graph import Node
from ..ir.ops import Op
from ..ir.values import U32, U64, Value
from ..isa import registry
from ..isa.block import EXEC, SCALARS, SCC, SHARED_APERTURE, VECTORS, Block, Mode, Space
from ..isa.instruction import Shape
from ..memory import AddressSpace
from ..translator.rewrite.narrowing import rebuild
from .code import Program
from .polling import Loops, exchanges
from .reports import exec_of, pc_of


class Spin(NamedTuple):
    pc: int  # of the access that polls, or else of where the wave is parked
    polled: str = ""
    exchanges: bool = False  # the loop has an atomic of the kind that takes a lock
    left: int = 0  # lanes that were in the loop and have left it


class _Lane(Block):
    """One instruction as the wave's first active lane would run it. What cannot be computed stays an expression."""

    def __init__(self, program: Program, wave: Wave, written: dict[tuple[bool, int], Node], end: int) -> None:
        super().__init__(program.target, program.wave_size, Mode())
        self._wave, self._written, self._next = wave, written, end

    def _read(self, vector: bool, index: Value | int) -> Value:
        number, wave = U32(index).known, self._wave
        if number is None or number >= (VECTORS if vector else SCALARS):
            return Value(graph.node(Op.UNKNOWN, "i32"), U32)
        if (vector, number) in self._written:
            return Value(self._written[vector, number], U32)
        if not vector:
            return U32(wave.scalars[number])
        lane = max((exec_of(wave) & -exec_of(wave)).bit_length() - 1, 0)
        return U32(
            ctypes.c_uint32.from_address(ctypes.addressof(wave) + VGPRS + 4 * (number * wave.width + lane)).value
        )

    def sgpr(self, index: Value | int) -> Value:
        return self._read(False, index)

    def vgpr(self, index: Value | int, *, inactive: bool = False) -> Value:
        return self._read(True, index)

    @property
    def next_pc(self) -> Value:
        return U64(self._next)


def _folded(n: Node, depth: int = 6) -> Node:
    """Meanings leave carries unfolded."""
    if not n.args or not depth or n.op in (Op.LOAD, Op.ATOMIC, Op.DWORD):
        return n
    args = tuple(_folded(arg, depth - 1) for arg in n.args)
    if any(arg.op is not Op.CONST for arg in args):
        return n
    if n.op is Op.CARRY:
        return graph.constant("i1", args[0].attr + args[1].attr >> 32)
    return graph.pack(*args) if n.op is Op.PACK else rebuild(n, args)


class Spins:
    def __init__(self, programs: Mapping[int, Program], memory: AddressSpace) -> None:
        self._programs, self._memory = programs, memory
        self._loops = {address: Loops(program) for address, program in programs.items()}
        self._cycles: dict[int, list[int]] = {}

    def _cycle(self, wave: Wave) -> list[int]:
        pc = pc_of(wave)
        if pc not in self._cycles:
            self._cycles[pc] = self._loops[wave.code].cycle(pc - wave.code)
        return self._cycles[pc]

    def loop(self, wave: Wave) -> int:
        """An address that is the same for all waves in one loop."""
        return int(wave.code + min(self._cycle(wave), default=pc_of(wave) - wave.code))

    def examine(self, wave: Wave) -> Spin:
        program, loops, cycle = self._programs[wave.code], self._loops[wave.code], self._cycle(wave)
        spin, written = Spin(pc_of(wave)), dict[tuple[bool, int], Node]()
        for offset in cycle:
            instruction, pc = program.instruction(offset), program.address + offset
            block = _Lane(program, wave, written, pc + instruction.size)
            registry.execute(block, instruction.shape, [U32(n) for n in instruction.numbers])
            block.retire()
            reads = [n for n in block.effects if n.op in (Op.LOAD, Op.ATOMIC) and n.attr.space != Space.SCRATCH]
            if reads and not spin.exchanges and (loops.synchronises(offset) or _is_coherent_load(instruction.shape)):
                polled = self._describe(wave, reads[0])
                spin = spin._replace(pc=pc, polled=polled, exchanges=exchanges(instruction))
            if instruction.shape.mnemonic.startswith(("s_andn2_b", "s_and_not1_b")) and U32(EXEC).node in block.scalars:
                # Lanes leave a loop by joining a mask that is taken out of EXEC each time round.
                mask = loops.step(offset).usage.reads.scalars & (1 << SCC) - 1 & ~(3 << EXEC)
                words = [wave.scalars[n] for n in range(SCC) if mask >> n & 1]
                spin = spin._replace(left=spin.left | sum(word << 32 * n for n, word in enumerate(words)))
            written.update(((False, index.attr), _folded(value)) for index, value in block.scalars.items())
            written.update(((True, index.attr), _folded(each.value)) for index, each in block.vectors.items())
        return spin

    def _describe(self, wave: Wave, access: Node) -> str:
        found, size = _folded(access.args[0]), min(access.attr.size, 8)
        if found.op is not Op.CONST:
            return ""
        address, offset = found.attr, found.attr & 0xFFFFFFFF
        if access.attr.space == Space.LDS or address >> 32 == SHARED_APERTURE:
            if offset + size > wave.lds_bytes:
                return ""
            value = int.from_bytes(ctypes.string_at(wave.lds + offset, size), "little")
            return f"LDS offset {offset:#x}, which holds {value}"
        try:
            value = int.from_bytes(self._memory.view(address, size), "little")
        except Error:
            return ""
        return f"address {address:#x}, which holds {value} and is {self._memory.describe(address)}"


def _is_coherent_load(shape: Shape) -> bool:
    return shape.coherent and not shape.operand("data")
