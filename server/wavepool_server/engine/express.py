"""Finds the route that nearly all of a kernel's waves take, if there is one, and has it translated."""

from ..ir.ops import Op
from ..isa.block import Stop
from ..isa.instruction import IllegalInstruction
from ..translator import jobs
from ..translator.analysis import liveness
from ..translator.express.emit import Start, id_offsets
from ..translator.express.route import Stage
from .code import Table

_NEARLY_ALL = 0.85
_MAX_NODES = 192_000  # for all lanes of a wave; a longer route gains nothing, and overflows the cache of decoded code


def job(table: Table, entry: int, start: Start) -> bytes | None:
    program = table.program
    if id_offsets(start, program.wave_size, program.target.packed_work_item_ids) is None:
        return None
    stages: list[Stage] = []
    offset, nodes, waves = entry, 0, table.slot(entry).count
    while nodes * program.wave_size <= _MAX_NODES:
        try:
            instruction = program.instruction(offset)
        except IllegalInstruction:
            return None
        slot, traits = table.slot(offset), liveness.traits(program.target, program.wave_size, instruction.shape)
        share = slot.lanes / max(slot.count * program.wave_size, 1)
        if traits is None or slot.count < waves * _NEARLY_ALL or 1 - _NEARLY_ALL < share < _NEARLY_ALL:
            return None
        following = offset + instruction.size
        stages.append(Stage(offset - entry, bytes(program.code[offset:following]), slot.seen_stride, share > 0.5))
        offset, nodes, exit = following, nodes + traits.size, traits.exit
        if exit is None:
            continue
        if exit.stop is Stop.END:
            return jobs.express(table.variant, start, stages)
        distance = liveness.evaluate(exit.value, instruction) if exit.kind == "branch" else None
        if distance is None or distance >> 31:
            return None
        if exit.condition.op is Op.CONST or table.slot(following).count < waves * _NEARLY_ALL:
            offset += distance
    return None
