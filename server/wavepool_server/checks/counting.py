"""Counts how often each stretch runs, for profiles and coverage."""

import ctypes
import enum
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..hsa.queue import Dispatch
from ..ir.values import U32, U64, popcount, select
from ..isa.block import EXEC, SCC, VCC
from ..isa.instruction import Instruction
from ..translator import tracing
from .checker import Checker
from .native import Native
from .records import Stretch, words
from .sites import SCALAR_BASE, Described, registers

_NARROWS_EXEC = re.compile(r"v_cmpx_.*|s_and(_not0|n1)?_saveexec_b\d+")
_MAY_NARROW_EXEC = re.compile(r"s_(?P<op>and|andn2|and_not1|mov)_b\d+")


class Branch(enum.IntEnum):
    """What decides one."""

    NONE = 0
    SCC = 1
    VCC = 2
    EXEC = 3  # lanes go different ways, and the wave goes both


def branch_at(instruction: Instruction, following: Instruction | None) -> Branch:
    mnemonic = instruction.shape.mnemonic
    if mnemonic.startswith(("s_cbranch_scc", "s_cbranch_vcc")):
        return Branch.SCC if "scc" in mnemonic else Branch.VCC
    found = _MAY_NARROW_EXEC.fullmatch(mnemonic)
    if found and SCALAR_BASE + EXEC in registers(instruction, instruction.shape.operand("sdst")):
        skips = following is not None and following.shape.mnemonic == "s_cbranch_execz"
        return Branch.EXEC if found["op"] != "mov" or skips else Branch.NONE
    return Branch.EXEC if _NARROWS_EXEC.fullmatch(mnemonic) else Branch.NONE


class Count(NamedTuple):
    """Of a stretch, in one dispatch. The last three count work-items."""

    stretch: Described
    executions: int
    lanes: int
    taken: int  # for which the condition of the branch at its end held
    not_taken: int


class Counting(Checker):
    """A service for those that are a `Counter`."""

    name = "counting"
    probes = (tracing.STRETCHES, tracing.REGISTERS)
    single_threaded = True

    class DispatchState(ctypes.Structure):
        _fields_ = words("executed")  # the first of a list of stretches

    @classmethod
    def on_stretch(cls, n: Native) -> None:
        f, stretch, lanes = n.f, n.f.record(Stretch, n.event.stretch), n.event.exec
        with f.when(stretch.executions == 0):
            stretch.next_executed, n.dispatch_state.executed = n.dispatch_state.executed, stretch.address
        stretch.executions += 1
        stretch.lanes += popcount(lanes)
        with f.when(stretch.branch != Branch.NONE):
            scalars, every = n.wave.at("scalars"), U64(-1) >> 64 - n.event.width
            holds = select(
                stretch.branch == Branch.SCC, f.load(scalars + 4 * SCC, U32).to(U64), f.load(scalars + 4 * VCC)
            )
            taken = select(
                stretch.branch == Branch.EXEC, f.load(scalars + 4 * EXEC), select(holds & every != 0, every, 0)
            )
            stretch.taken += popcount(lanes & taken)
            stretch.not_taken += popcount(lanes & ~taken)

    def described(self, stretch: Described) -> None:
        last = stretch.sites[-1]
        end = last.pc + last.instruction.size
        following = next((each for _, each in last.code.following(end, end + 4)), None)
        stretch.record.branch = branch_at(last.instruction, following)

    def _take(self, dispatch: Dispatch) -> Iterator[Count]:
        """What a dispatch has run in its last slice. Another may run the same stretches in the next."""
        state = self.services.dispatch_state(self, self.DispatchState, dispatch)
        at, state.executed = state.executed, 0
        while at:
            record = Stretch.from_address(at)
            stretch = self.services.sites.stretches[record.number]
            yield Count(stretch, record.executions, record.lanes, record.taken, record.not_taken)
            at, record.executions, record.lanes, record.taken, record.not_taken = record.next_executed, 0, 0, 0, 0

    def slice_ended(self) -> None:
        for count in self._take(self.services.dispatch):
            for checker in self.services.checkers:
                if isinstance(checker, Counter):
                    checker.add(count)


class Counter(Checker):
    """One that adds up counts."""

    always_a_bug = False
    needs = (Counting,)

    def add(self, count: Count) -> None:
        """Of the dispatch that is running."""
        raise NotImplementedError
