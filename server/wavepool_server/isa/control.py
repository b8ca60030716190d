"""Branches, calls, barriers, traps, messages and hints."""

from collections.abc import Callable
from functools import partial

from ..ir.values import U32, U64, Value, select
from .block import EXEC, VCC, Block, Stop
from .registry import Step, Unsupported, meaning, register

DEBUG_TRAP = 3  # does nothing unless a debugger is attached
INTERRUPT, RELEASE_VGPRS, GET_DOORBELL, GET_REAL_TIME = 1, 3, 128, 131  # messages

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


register("s_endpgm s_endpgm_saved s_endpgm_ordered_ps_done", lambda step: step.block.stop(Stop.END))
register("s_barrier", lambda step: step.block.stop(Stop.BARRIER))
register("s_sleep", lambda step: step.block.stop(Stop.SLEEP))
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


@meaning("s_sendmsg")
def send_message(step: Step) -> None:
    """The host watches memory, so an interrupt tells it nothing new; and registers go when the wave does."""
    modern = step.shape.family == "gfx1100"
    message = step.modifier("simm16") & (0xFF if modern else 0xF)
    if message != INTERRUPT and not (modern and message == RELEASE_VGPRS):
        raise Unsupported(f"message {message} is for graphics or a trap handler")


@meaning("s_sendmsg_rtn_b32 s_sendmsg_rtn_b64")
def ask(step: Step) -> None:
    message = step.modifier("simm16")
    if message not in (GET_DOORBELL, GET_REAL_TIME):
        raise Unsupported(f"message {message} is for graphics or a trap handler")
    answer = step.block.clock(steady=True) if message == GET_REAL_TIME else U64(0)
    step.set("sdst", answer if step["sdst"].width == 2 else answer.to(U32))


register("s_memtime", lambda step: step.set("vdst", step.block.clock(steady=False)))
register("s_memrealtime", lambda step: step.set("vdst", step.block.clock(steady=True)))
register("s_waitcnt_vscnt", lambda step: step.block.fence("release"))


@meaning("s_waitcnt s_waitcnt_vmcnt s_waitcnt_lgkmcnt s_waitcnt_expcnt s_waitcnt_depctr s_wait_idle s_wait_event")
@meaning("s_nop s_delay_alu s_clause s_setprio s_wakeup s_version")
@meaning("s_icache_inv s_inst_prefetch s_set_inst_prefetch_distance")
@meaning("s_incperflevel s_decperflevel s_ttracedata s_ttracedata_imm")
@meaning("s_cbranch_cdbgsys s_cbranch_cdbguser s_cbranch_cdbgsys_or_user s_cbranch_cdbgsys_and_user")
def no_effect(step: Step) -> None:
    """These wait, schedule, fetch code, or talk to a profiler or debugger.

    Here every instruction is complete before the next begins, and nothing is attached.
    """
