"""Says where the waves of a dispatch are, and what they are waiting for."""

from collections import defaultdict
from collections.abc import Callable

from ..abi.layout import DONE, PARKED, Group, Shared, Wave
from ..isa.block import WAVE_IN_GROUP
from .reports import exec_of, pc_of
from .run import Run
from .spins import Spin
from .waves import WaveView

_BARRIER_BYTES = 4
_MOST_PLACES, _MOST_EXAMINED = 6, 64
_MOST_NAMED = 4  # runs of lanes or waves in one list
_LOCK_ADVICE = (
    "Lanes of a wave run in lockstep, so those that have left the loop cannot go on, or release a lock, until all have."
    " Use a per-wavefront lock, which one lane takes for the whole wave: wp_wave_lock_set in <wavepool.h>"
)


def explain(run: Run, examine: Callable[[WaveView], Spin], where: Callable[[int], str]) -> list[str]:
    """Waves that wait in the same way are described once."""
    residence = run.residence
    if residence is None:
        return []
    groups = residence.groups()
    spins: dict[tuple[int, int], Spin] = {}  # by where a wave is parked, and with which lanes
    alike: dict[object, list[tuple[Group, Wave, Spin]]] = defaultdict(list)
    barriers: dict[tuple[int, str], list[Group]] = defaultdict(list)
    running: dict[int, list[tuple[Group, Wave]]] = defaultdict(list)
    for group in sorted(groups, key=lambda group: group.id):
        waiting, absent, coming = defaultdict[int, int](int), 0, 0
        for number, wave in enumerate(residence.waves(group)):
            if wave.until == PARKED and wave.epoch == Shared.from_address(wave.shared).epoch:
                key = pc_of(wave), exec_of(wave)
                if key not in spins and len(spins) < _MOST_EXAMINED:
                    spins[key] = examine(WaveView(run, wave))
                spin = spins.get(key) or Spin(pc_of(wave), *key)
                alike[spin.loop, spin.active == wave.first_exec].append((group, wave, spin))
                absent |= 1 << number
            elif group.barriers < wave.until < PARKED:
                waiting[pc_of(wave) - _BARRIER_BYTES] |= 1 << number
            elif wave.until != DONE:
                running[pc_of(wave)].append((group, wave))
                coming |= 1 << number
        for pc, waves in waiting.items():
            text = f"{_named('wave', waves, 'wait')} at the barrier at {{}}"
            text += f", which {_named('wave', absent)} cannot reach" if absent else f" for {_named('wave', coming)}"
            barriers[pc, text].append(group)

    lines = []
    for pc, members in sorted(running.items(), key=lambda entry: -len(entry[1]))[:_MOST_PLACES]:
        lines.append(f"{_wave(*members[0])} is running at {where(pc)}{_and_more(len(members) - 1)}")
    for (pc, text), stuck in barriers.items():
        others = f" and {len(stuck) - 1:,} more" * (len(stuck) > 1)
        lines.append(f"in {_workgroup(stuck[0])}{others}, {text.format(where(pc))}")
    for first, *rest in alike.values():
        lines += _spinning(*first, len(rest), where)
    unstarted = residence.dispatch.total - residence.dispatch.finished - len(groups)
    if running or not groups:
        lines.append(f"{residence.dispatch.finished:,} of its {residence.dispatch.total:,} workgroups have ended")
    elif unstarted:
        lines.append(
            f"{unstarted:,} of the grid's {residence.dispatch.total:,} workgroups cannot be resident until one of the "
            f"{len(groups):,} that fit on the agent ends. If these wait for the rest, launch at most {len(groups):,}, "
            "or split the kernel where it waits"
        )
    return lines


def _spinning(group: Group, wave: Wave, spin: Spin, others: int, where: Callable[[int], str]) -> list[str]:
    active = spin.active
    masked = wave.first_exec & ~active
    lines = [f"{_wave(group, wave)} is spinning at {where(spin.pc)}{_and_more(others)}"]
    if spin.polled:
        lines.append(f"  it polls {spin.polled}")
    left = masked & spin.left
    if left and spin.exchanges:
        holder = f"{_named('lane', left)} of the same wave, masked off"
        lines += [f"  {_named('lane', active, 'spin')} on a lock that is held by {holder}", f"  {_LOCK_ADVICE}"]
    elif left:
        lines.append(
            f"  {_named('lane', left)} left the loop, but in lockstep nothing masked off can go on while "
            f"{_named('lane', active, 'spin')}"
        )
    elif masked:
        lines.append(f"  {_named('lane', masked)} cannot run while masked off, and {_named('lane', active, 'spin')}")
        if spin.exchanges or not spin.polled:
            lines.append(f"  If a masked-off lane holds a lock that these want: {_LOCK_ADVICE}")
    return lines


def _wave(group: Group, wave: Wave) -> str:
    return f"wave {wave.scalars[WAVE_IN_GROUP]} of {_workgroup(group)}"


def _and_more(others: int) -> str:
    return f", as {'are' if others > 1 else 'is'} {others:,} more" * bool(others)


def _workgroup(group: Group) -> str:
    return f"workgroup ({group.x}, {group.y}, {group.z})"


def _named(noun: str, members: int, verb: str = "") -> str:
    """Such as "lanes 1-3, 8 spin"."""
    runs, several = [], members.bit_count() > 1
    while members:
        first = (members & -members).bit_length() - 1
        beyond = members + (1 << first)
        last = (beyond & -beyond).bit_length() - 2
        runs.append(f"{first}-{last}" if last > first else str(first))
        members &= beyond
    listed = ", ".join(runs[:_MOST_NAMED]) + ", ..." * (len(runs) > _MOST_NAMED)
    return f"{noun}{'s' * several} {listed}" + (f" {verb}{'s' * (not several)}" if verb else "")
