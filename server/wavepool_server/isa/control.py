"""Branches, calls, barriers, traps, messages and hints."""

from collections.abc import Callable
from functools import partial

from ..ir.values import BOOL, I32, U32, U64, Value, popcount, select
from .block import BARRIER_SIGNAL, EXEC, MODE, VCC, WAVE_IN_GROUP, Block, Signalled, Stop
from .registry import Step, Unsupported, meaning, register

DEBUG_TRAP = 3  # does nothing unless a debugger is attached
WORKGROUP_BARRIER = -1
STACK_POINTER = 29  # where MODE counts the entries of the stack of forks, which lies in s0 onwards

CONDITIONS: dict[str, Callable[[Block], Value]] = {
    "scc0": lambda block: ~block.scc,
    "scc1": lambda block: block.scc,
    "vccz": lambda block: block.mask(VCC) == 0,
    "vccnz": lambda block: block.mask(VCC) != 0,
    "execz": lambda block: block.mask(EXEC) == 0,
    "execnz": lambda block: block.mask(EXEC) != 0,
}


def branch(step: Step, condition: Value | None = None) -> None:
    step.block.branch(step.number("simm16") * 4, condition)


def _branch_if(condition: Callable[[Block], Value], step: Step) -> None:
    branch(step, condition(step.block))


register("s_branch", branch)
for _name, _condition in CONDITIONS.items():
    register(f"s_cbranch_{_name}", partial(_branch_if, _condition))


@meaning("s_getpc_b64")
def save_address(step: Step) -> None:
    step.set("sdst", step.block.next_pc)


@meaning("s_setpc_b64")
def jump(step: Step) -> None:
    step.block.jump(step.get("src0", U64))


@meaning("s_swappc_b64")
def call(step: Step) -> None:
    save_address(step)
    jump(step)


@meaning("s_call_b64")
def call_nearby(step: Step) -> None:
    save_address(step)
    branch(step)


@meaning("s_subvector_loop_begin")
def begin_half_waves(step: Step) -> None:
    low, high = step.block.sgpr(EXEC), step.block.sgpr(EXEC + 1)
    idle = (low | high) == 0
    step.set("sdst", select(idle, step.get("sdst"), select(low == 0, low, high)))
    step.block.set_sgpr(EXEC + 1, select(low == 0, high, 0))
    branch(step, idle)


@meaning("s_subvector_loop_end")
def end_half_wave(step: Step) -> None:
    low, high, saved = step.block.sgpr(EXEC), step.block.sgpr(EXEC + 1), step.get("sdst")
    again = (high == 0) & (saved != 0)
    step.block.set_sgpr(EXEC, select(high != 0, saved, select(again, 0, low)))
    step.block.set_sgpr(EXEC + 1, select(again, saved, high))
    step.set("sdst", select(again, low, saved))
    branch(step, again)


def _push_or_pop(block: Block, change: Value) -> None:
    block.set_sgpr(MODE, block.sgpr(MODE) + (change << STACK_POINTER))


def _fork(step: Step, mask: Value, target: Value) -> None:
    """The lanes in the mask go to the target. If not all are, the smaller party goes first and the other is pushed."""
    block = step.block
    passing, failing = mask & block.mask(EXEC), ~mask & block.mask(EXEC)
    diverges = (passing != 0) & (failing != 0)
    taken = select(diverges, popcount(passing) <= popcount(failing), failing == 0)
    top = 4 * (block.sgpr(MODE) >> STACK_POINTER)
    for at, entry in ((top, select(taken, failing, passing)), (top + 2, select(taken, block.next_pc, target))):
        block.set_sgpr_pair(at, select(diverges, entry, block.sgpr_pair(at)))
    _push_or_pop(block, diverges.to(U32))
    block.set_mask(EXEC, select(taken, passing, failing))
    block.jump(select(taken, target, block.next_pc))


@meaning("s_cbranch_g_fork")
def fork(step: Step) -> None:
    _fork(step, step.get("src0", U64), step.get("src1", U64))


@meaning("s_cbranch_i_fork")
def fork_nearby(step: Step) -> None:
    _fork(step, step.get("sdst", U64), step.block.next_pc + (step.get("simm16", I32) * 4).to(U64))


@meaning("s_cbranch_join")
def join(step: Step) -> None:
    """Run the party that a fork pushed, unless the stack is back at the given depth."""
    block = step.block
    depth = block.sgpr(MODE) >> STACK_POINTER
    pops, top = depth != step.get("src0"), 4 * (depth - 1 & 7)
    _push_or_pop(block, -pops.to(U32))
    block.set_mask(EXEC, select(pops, block.sgpr_pair(top), block.mask(EXEC)))
    block.jump(select(pops, block.sgpr_pair(top + 2), block.next_pc))


@meaning("s_barrier_signal")
def signal_barrier(step: Step) -> None:
    named = step.get("src0", I32) != WORKGROUP_BARRIER
    step.block.set_sgpr(BARRIER_SIGNAL, Signalled.YES)
    if named.known != 0:
        step.block.stop(Stop.UNSUPPORTED, condition=named)


@meaning("s_barrier_signal_isfirst")
def signal_barrier_and_ask(step: Step) -> None:
    step.block.set_sgpr(BARRIER_SIGNAL, Signalled.ASKING)
    step.block.set_scc(BOOL(0))
    step.block.stop(Stop.SLEEP)


@meaning("s_barrier_wait")
def wait_at_barrier(step: Step) -> None:
    if step.modifier("simm16") != WORKGROUP_BARRIER & 0xFFFF:
        raise Unsupported("the only barrier that a kernel can wait at is its workgroup's, -1")
    step.block.stop(Stop.BARRIER)


register("s_endpgm s_endpgm_saved s_endpgm_ordered_ps_done", lambda step: step.block.stop(Stop.END))
register("s_barrier", lambda step: step.block.stop(Stop.BARRIER))
register("s_sleep s_sleep_var", lambda step: step.block.stop(Stop.SLEEP))
register("s_sendmsghalt", lambda step: step.block.stop(Stop.HALT))
register("s_code_end", lambda step: step.block.stop(Stop.UNSUPPORTED))  # padding, defined to be illegal


@meaning("s_trap")
def trap(step: Step) -> None:
    if (trap_id := step.modifier("simm16") & 0xFF) != DEBUG_TRAP:
        step.block.stop(Stop.TRAP, trap_id)


@meaning("s_sethalt")
def halt(step: Step) -> None:
    if step.modifier("simm16") & 1:
        step.block.stop(Stop.HALT)


@meaning("s_setkill")
def kill(step: Step) -> None:
    if step.modifier("simm16") & 1:
        step.block.stop(Stop.END)


def _message(step: Step, *expected: str) -> str:
    number = step.modifier("simm16") % (1 << step.architecture.message_bits)
    if (name := step.architecture.messages.get(number, "")) not in expected:
        raise Unsupported(f"message {number} is for graphics or a trap handler")
    return name


@meaning("s_sendmsg")
def send_message(step: Step) -> None:
    """The host watches memory, so an interrupt tells it nothing new; and registers go when the wave does."""
    _message(step, "INTERRUPT", "DEALLOC_VGPRS")


@meaning("s_sendmsg_rtn_b32 s_sendmsg_rtn_b64")
def ask(step: Step) -> None:
    message = _message(step, "RTN_GET_DOORBELL", "RTN_GET_REALTIME")
    answer = step.block.clock(steady=True) if message == "RTN_GET_REALTIME" else U64(0)
    step.set("sdst", answer if step["sdst"].width == 2 else answer.to(U32))


register("s_memtime", lambda step: step.set("vdst", step.block.clock(steady=False)))
register("s_memrealtime", lambda step: step.set("vdst", step.block.clock(steady=True)))
register("s_get_waveid_in_workgroup", lambda step: step.set("vdst", step.block.sgpr(WAVE_IN_GROUP)))
register("s_waitcnt_vscnt s_wait_storecnt s_wait_storecnt_dscnt", lambda step: step.block.fence("release"))


@meaning("s_waitcnt s_waitcnt_vmcnt s_waitcnt_lgkmcnt s_waitcnt_expcnt s_waitcnt_depctr s_wait_idle s_wait_event")
@meaning("s_wait_loadcnt s_wait_dscnt s_wait_loadcnt_dscnt s_wait_kmcnt s_wait_expcnt s_wait_samplecnt s_wait_bvhcnt")
@meaning("s_wait_alu s_nop s_delay_alu s_clause s_setprio s_wakeup s_version")
@meaning("s_icache_inv s_inst_prefetch s_set_inst_prefetch_distance")
@meaning("s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm")
@meaning("s_cbranch_cdbgsys s_cbranch_cdbguser s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user")
def no_effect(step: Step) -> None:
    """These wait, schedule, fetch code, or talk to a profiler or debugger.

    Here every instruction is complete before the next begins, and nothing is attached.
    """
