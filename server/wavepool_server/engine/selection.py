"""Chooses the blocks that make up a region, and what it may assume of them."""

import heapq
from collections.abc import Callable
from functools import partial

from ..abi.layout import IRREGULAR, WINDOWED
from ..isa.block import Mode
from ..translator import jobs
from ..translator.frontend import control, starts
from ..translator.host import CHUNK, INTERLEAVED
from ..translator.jobs import BlockJob, RegionBlock, RegionJob, Seen, Start
from ..translator.tracing import allows_regions
from .flow import Flow

# A region has code for each chunk of a wave, where a block has a loop. Past this many nodes or gathers, it would take
# long to translate and overflow the host's cache of decoded instructions.
_MOST_NODES, _MOST_GATHERS = 20_000, 192
_NODES_OF_A_KERNEL = 7000  # for any number of chunks: so long a kernel is mostly in passes
_MOST_BLOCKS = 128
_LONG_RUN = 200  # nodes for each access, from which a block is mostly in passes
_MANY_GATHERS, _MANY_ACCESSES, _FEW_CHUNKS = 16, 8, 4
Profile = Callable[[int], Seen | None]
"""Of the instruction at an offset, or None if no wave has been seen there."""


def block(flow: Flow, variant: jobs.Variant, leader: int, profile: Profile) -> BlockJob:
    program, offsets = flow.program, flow.offsets(leader)
    code = bytes(program.code[leader : offsets[-1] + program.instruction(offsets[-1]).size])
    return BlockJob(variant, code, tuple(profile(each) or Seen() for each in offsets), flow.live_after(leader))


def select(
    flow: Flow,
    variant: jobs.Variant,
    entry: int,
    profile: Profile,
    start: Start | None = None,
    *,
    trusting: bool = True,
    whole: bool = False,
    traps: frozenset[int] = frozenset(),
    is_phase: bool = False,
) -> RegionJob | None:
    """The region that starts at `entry`. If `trusting`, it assumes that no wave will go where none has been seen.

    Unless it is to be `whole`, a loop's header gives just that loop, and a lone block gives none: except one
    with many gathers, or in a wave of few chunks many accesses. A block would wait for those of each chunk in turn.
    It would also leave to the runtime an access to several allocations, or by 64-bit addresses to LDS or scratch.
    A block with one of the `traps` is left out.
    """
    mode, whole = Mode.from_key(variant.mode), whole or start is not None
    irregular = start and not starts.is_regular(start, variant.wave_size)
    if irregular or mode.round32 or mode.round64 or not allows_regions(variant.probes):
        return None
    choose = partial(_choose, flow, variant, entry, profile, start, whole, traps, is_phase)
    chosen, unreached = choose(may_index=not variant.probes)
    # Indexing keeps many registers in the wave's state, which would slow a loop that has no need of it.
    indexing = {leader - entry for leader in chosen if flow.indexes(leader)}
    if indexing and any(map(indexing.isdisjoint, _loops(flow, entry, chosen).values())):
        chosen, unreached = choose(may_index=False)
    if not chosen:
        return None
    blocks, live = [], {0: flow.live_in(entry)}
    for leader in chosen:
        alone, successors = block(flow, variant, leader, profile), flow.branches(leader)
        live |= {each - entry: flow.live_in(each) for each in successors}
        relative = tuple(each - entry for each in successors)
        usages = tuple(flow.step(each).usage for each in flow.offsets(leader))
        blocks.append(RegionBlock(leader - entry, alone.code, alone.profile, relative, alone.live_after, usages))
    cold = tuple(sorted(each - entry for each in unreached)) if trusting else ()
    return RegionJob(variant, tuple(blocks), tuple(sorted(live.items())), cold, start)


def _choose(
    flow: Flow,
    variant: jobs.Variant,
    entry: int,
    profile: Profile,
    start: Start | None,
    whole: bool,
    traps: frozenset[int],
    is_phase: bool,
    *,
    may_index: bool,
) -> tuple[list[int], set[int]]:
    """The leaders of the region's blocks, if it is to have any, and their successors that no wave has reached."""
    chunks = variant.wave_size // CHUNK
    least_rank = 0 if is_phase else flow.rank(entry)  # a phase may go round the loop that its barrier is in

    def admits(leader: int) -> bool:
        """Blocks that were found before the entry are left out, and so the loops around it."""
        return flow.rank(leader) >= least_rank and traps.isdisjoint(flow.offsets(leader))

    def is_liftable(leader: int) -> bool:
        return flow.is_liftable(leader) and (may_index or not flow.indexes(leader))

    grow = partial(_grow, flow, entry, profile, _MOST_GATHERS // chunks, admits, is_liftable, not variant.probes)
    chosen, unreached, is_full = grow(_MOST_NODES // chunks)
    loops = _loops(flow, entry, chosen) if chosen else {}
    # A loop that is cut in pieces goes through the wave's state each time round, and the rest of a kernel that is cut
    # from its start knows nothing of its addresses. So these may take more, as may one long block.
    if is_full:
        budget = max(2 * _MOST_NODES // chunks, _NODES_OF_A_KERNEL if start and not variant.probes else 0)
        more, beyond, is_still_full = grow(budget)
        larger = _loops(flow, entry, more) if more else {}
        is_whole_kernel = start and not is_still_full and any(flow.step(flow.offsets(n)[-1]).usage.ends for n in more)
        if is_whole_kernel or not (chosen or start) or sum(map(len, larger.values())) > sum(map(len, loops.values())):
            chosen, unreached, loops, is_full = more, beyond, larger, is_still_full
    if 0 in loops and not whole:
        chosen, unreached = [each for each in chosen if each - entry in loops[0]], set()
    elif len(chosen) == 1:
        is_cut_short = start and is_full  # the first part of a long straight run is as fast in a block
        accesses = sum(flow.step(each).usage.accesses for each in flow.offsets(entry))
        is_dense = accesses >= _MANY_ACCESSES and chunks <= _FEW_CHUNKS and not variant.probes  # blocks trace faster
        is_needed = any(seen.window or seen.several for seen in map(profile, flow.offsets(entry)) if seen)
        gains = whole or is_dense or _scattered(flow, entry, profile) >= _MANY_GATHERS
        if not (is_needed or (gains and not is_cut_short)):
            return [], set()
    return chosen, unreached


def _loops(flow: Flow, entry: int, leaders: list[int]) -> dict[int, set[int]]:
    return control.analyse({each - entry: [to - entry for to in flow.branches(each)] for each in leaders}).loops


def _scattered(flow: Flow, leader: int, profile: Profile) -> int:
    """How many of a block's accesses go lane by lane."""
    return sum(seen.stride == IRREGULAR and not seen.bit_strides for seen in map(profile, flow.offsets(leader)) if seen)


def _grow(
    flow: Flow,
    entry: int,
    profile: Profile,
    gathers: int,
    admits: Callable[[int], bool],
    is_liftable: Callable[[int], bool],
    has_passes: bool,
    budget: int,
) -> tuple[list[int], set[int], bool]:
    """Also returns the successors that no wave has reached, and whether a block was left out for its size."""
    chosen: list[int] = []
    unreached: set[int] = set()
    is_full = False
    pending, found = [entry], {entry}
    while pending and len(chosen) < _MOST_BLOCKS:
        leader = heapq.heappop(pending)
        offsets = flow.offsets(leader)
        if not offsets or not admits(leader):
            continue
        if profile(leader) is None and not flow.needs_no_profile(leader):
            unreached.add(leader)
            continue
        steps = [flow.step(each) for each in offsets]
        nodes, scattered = sum(step.usual_nodes for step in steps), _scattered(flow, leader, profile)
        stores = sum(
            step.usage.accesses and not (step.usage.vector_writes or step.usage.scalar_writes) for step in steps
        )
        if has_passes and scattered >= _MANY_GATHERS * max(stores, 1):  # then they will be in passes
            scattered //= max(flow.program.wave_size // CHUNK // _FEW_CHUNKS, 1)
        if has_passes and nodes >= _LONG_RUN * (sum(step.usage.accesses for step in steps) + 1):
            nodes = nodes * INTERLEAVED * CHUNK // flow.program.wave_size
        windowed = any(seen.stride == WINDOWED for seen in map(profile, offsets) if seen)
        is_full |= nodes > budget
        if nodes > budget or scattered > gathers or windowed or not is_liftable(leader):
            continue
        budget, gathers = budget - nodes, gathers - scattered
        chosen.append(leader)
        for successor in set(flow.branches(leader)) - found:
            found.add(successor)
            heapq.heappush(pending, successor)
    return chosen, unreached, is_full
