"""Says what the waves of a stuck dispatch are waiting for."""

from collections import defaultdict
from collections.abc import Callable

from ..translator.layout import DONE, PARKED
from .code import Program
from .launch import Residence
from .reports import exec_of, pc_of


def explain(residence: Residence, programs: dict[int, Program], where: Callable[[int], str]) -> list[str]:
    waits: dict[str, list[str]] = defaultdict(list)
    groups = residence.groups()
    for group in groups:
        for number, wave in enumerate(residence.waves(group)):
            if wave.until == PARKED:
                what = f"spinning at {where(pc_of(wave))}"
                if exec_of(wave) != wave.first_exec:
                    what += " with some lanes masked off"
            elif group.barriers < wave.until < DONE:
                what = f"at the barrier at {where(pc_of(wave) - 4)}"
            else:
                continue
            waits[what].append(f"wave {number} of workgroup ({group.x}, {group.y}, {group.z})")
    lines = [f"{who[0]}{f' and {len(who) - 1} more' * (len(who) > 1)}: {what}" for what, who in waits.items()]
    if waiting := residence.dispatch.total - residence.dispatch.finished - len(groups):
        lines.append(f"{waiting:,} more workgroups cannot be resident until one of these {len(groups)} ends")
    return lines
