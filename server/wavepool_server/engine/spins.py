"""Works out what a parked wave polls, by stepping it once round its loop and then putting it back."""

import contextlib
import functools
import operator
from typing import NamedTuple

from ..abi.debugging import Attention
from ..abi.layout import Status
from ..isa.block import EXEC, SCC, Space, Stop
from ..isa.instruction import IllegalInstruction, Instruction
from .flow import Flow, Step
from .polling import exchanges
from .stepper import Stepper, Touch, undo
from .waves import WaveView

_LONGEST_LOOP = 2000  # instructions
_ORDINARY = (Status.BREAK, Status.FUEL, Stop.SLEEP)
_LEAVING = ("s_andn2_b", "s_and_not1_b")


class Spin(NamedTuple):
    loop: int  # an address that is the same for all waves in one loop
    pc: int  # of the access that polls, or else of where the wave is parked
    active: int  # the lanes that go round
    polled: str = ""
    exchanges: bool = False  # the loop has an atomic of the kind that takes a lock
    left: int = 0  # lanes that were in the loop and have left it


class _Executed(NamedTuple):
    pc: int
    instruction: Instruction
    step: Step
    active: int
    scalars: list[int]
    touches: list[Touch]

    @property
    def polls(self) -> tuple[bool, ...]:
        """Greater for an access that is more likely to be the one that the loop waits on."""
        shape = self.instruction.shape
        is_atomic = bool(shape.operand("data")) and bool(self.step.usage.vector_writes)
        return exchanges(self.instruction), is_atomic, shape.coherent, bool(self.step.usage.vector_writes)


def examine(wave: WaveView, stepper: Stepper) -> Spin:
    trace = _trace(wave, stepper)
    # Between branches, compilers switch lanes on and off for their own ends.
    active = _union([each.active for each in trace if each.step.leaves]) or wave.active
    spin = Spin(min((each.pc for each in trace), default=wave.pc), wave.pc, active, left=_left(trace))
    reads = [
        each
        for each in trace
        if each.touches
        and each.touches[0].space is not Space.SCRATCH
        and (each.step.usage.vector_writes or each.step.usage.scalar_writes)
    ]
    if not reads:
        return spin
    poll = max(reversed(reads), key=lambda each: each.polls)
    return spin._replace(pc=poll.pc, polled=_describe(wave, poll.touches), exchanges=exchanges(poll.instruction))


def _trace(wave: WaveView, stepper: Stepper) -> list[_Executed]:
    start, snapshot, trace = wave.pc, wave.snapshot(), list[_Executed]()
    program, touched = wave.program, list[Touch]()
    flow = Flow(program)
    try:
        with contextlib.suppress(IllegalInstruction):
            while len(trace) < _LONGEST_LOOP and (step := flow.read(wave.pc - program.address)):
                before = (
                    wave.pc,
                    program.instruction(wave.pc - program.address),
                    step,
                    wave.active,
                    wave.scalars.tolist(),
                )
                if wave.wave.debug:
                    wave.debug.attention = Attention.PASS
                status, touches = stepper.step(wave, checked=False)
                touched += touches
                trace.append(_Executed(*before, touches))
                changes = any(each.before != each.after and each.space is not Space.SCRATCH for each in touches)
                if status not in _ORDINARY or changes or wave.pc == start:
                    break
    finally:
        undo([each for each in touched if each.before != each.after])
        snapshot.restore()
    return trace


def _left(trace: list[_Executed]) -> int:
    """Lanes leave a loop by joining a mask that is taken out of EXEC each time round."""
    masks = []
    for _, instruction, step, _, scalars, _ in trace:
        if instruction.shape.mnemonic.startswith(_LEAVING) and step.usage.scalar_writes >> EXEC & 1:
            registers = step.usage.reads.scalars & ~(3 << EXEC)
            words = [scalars[n] for n in range(SCC) if registers >> n & 1]
            masks.append(sum(word << 32 * n for n, word in enumerate(words)))
    return _union(masks)


def _union(masks: list[int]) -> int:
    return functools.reduce(operator.or_, masks, 0)


def _describe(wave: WaveView, touches: list[Touch]) -> str:
    """What the first lane read. A 64-bit access is two touches."""
    first, *rest = touches
    data = first.before + (
        rest[0].before if rest and rest[0][:3] == first._replace(address=first.address + 4)[:3] else b""
    )
    value = int.from_bytes(data, "little")
    if first.space is Space.LDS:
        return f"LDS offset {first.address:#x}, which holds {value}"
    return f"address {first.address:#x}, which holds {value} and is {wave.residence.memory.describe(first.address)}"
