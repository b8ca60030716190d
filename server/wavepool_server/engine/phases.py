"""Decides whether the region at a kernel's start goes on past its barriers, and chooses the phases if so."""

from ..translator.host import CHUNK
from ..translator.jobs import RegionJob
from .flow import Flow
from .selection import Profile, select

# No phase runs until all have been translated, by one translator. And long ones gain little.
_MOST_INSTRUCTIONS = 1200  # times chunks
_MOST_PHASES = 60  # the back end has a bit of a word for each


def add(flow: Flow, job: RegionJob, entry: int, profile: Profile, traps: frozenset[int]) -> RegionJob | None:
    """The job with phases, if they hold all that waves have been seen to run, up to their end. They would be of little
    use if every workgroup left them half way."""
    budget, parts = _MOST_INSTRUCTIONS * CHUNK // job.variant.wave_size, [job]
    for part in parts:
        leaders = [entry + part.offset + block.offset for block in part.blocks]
        budget -= part.instructions
        if budget < 0 or len(parts) > _MOST_PHASES or any(_leaks(flow, each, leaders, profile) for each in leaders):
            return None
        for barrier in filter(flow.is_barrier, (flow.offsets(leader)[-1] for leader in leaders)):
            onward = barrier + flow.step(barrier).size
            if profile(onward) and all(each.offset != onward - entry for each in parts):
                phase = select(flow, job.variant, onward, profile, job.start, traps=traps, is_phase=True)
                if phase is None:
                    return None
                parts.append(phase._replace(offset=onward - entry))
    ends = any(block.usages[-1].ends for part in parts for block in part.blocks)
    return job._replace(phases=tuple(parts[1:])) if ends and parts[1:] else None


def _leaks(flow: Flow, leader: int, leaders: list[int], profile: Profile) -> bool:
    """Whether waves have been seen to go from a block to code outside its phase, and not by a barrier."""
    last = flow.offsets(leader)[-1]
    step = flow.step(last)
    if step.stops:
        return not (step.is_barrier or step.usage.ends) and profile(last) is not None
    return any(each not in leaders and profile(each) for each in flow.branches(leader))
