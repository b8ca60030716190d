"""Work across lanes: DPP's controls, lane reads and writes, permutes, swizzles and counts, with lanes off."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from isa.formats import field, ones
from isa.harness import Row
from isa.rows.inputs import mask, partial, sampled, seeded, words
from isa.rows.scalar import first_set, reverse


class Control(NamedTuple):
    pattern: str
    source: Callable  # the lane that a lane reads, or None
    row_mask: int = 15
    bank_mask: int = 15
    bound: int = 0  # a lane without a source reads zero, instead of being off
    fetch: int = 0  # inactive lanes can be read

    @property
    def text(self):
        masks = f" row_mask:{self.row_mask:#x} bank_mask:{self.bank_mask:#x}" + " bound_ctrl:1" * self.bound
        return self.pattern + masks * ("dpp8" not in self.pattern) + " fi:1" * self.fetch

    def sources(self, chip, active):
        """Each lane's source, and the mask of lanes that write."""
        found = [self.source(lane) for lane in range(chip.lanes)]
        found = [None if each is None or not (self.fetch or active >> each & 1) else each for each in found]
        return found, mask(
            self.row_mask >> lane // 16 & self.bank_mask >> lane // 4 % 4 & 1 and (self.bound or source is not None)
            for lane, source in enumerate(found)
        )


def in_row(function):
    return lambda lane: lane - lane % 16 + function(lane % 16) if 0 <= function(lane % 16) < 16 else None


def eight(selectors, fetch=0):
    return Control(f"dpp8:{selectors}", lambda lane: lane - lane % 8 + selectors[lane % 8], bound=1, fetch=fetch)


def patterns(chip):
    for quad in ([1, 0, 3, 2], [3, 3, 0, 1]):
        yield f"quad_perm:{quad}", lambda lane, quad=quad: lane - lane % 4 + quad[lane % 4]
    for by in (1, 6, 15):
        yield f"row_shl:{by}", in_row(lambda at, by=by: at + by)
        yield f"row_shr:{by}", in_row(lambda at, by=by: at - by)
        yield f"row_ror:{by}", in_row(lambda at, by=by: (at - by) % 16)
        if chip.since_gfx90a or not chip.gcn:
            yield f"row_{'newbcast' if chip.gcn else 'share'}:{by}", in_row(lambda at, by=by: by)
        if not chip.gcn:
            yield f"row_xmask:{by}", in_row(lambda at, by=by: at ^ by)
    yield "row_mirror", lambda lane: lane ^ 15
    yield "row_half_mirror", lambda lane: lane ^ 7
    if chip.gcn:
        yield "wave_shl:1", lambda lane: lane + 1 if lane < 63 else None
        yield "wave_shr:1", lambda lane: lane - 1 if lane else None
        yield "wave_rol:1", lambda lane: (lane + 1) % 64
        yield "wave_ror:1", lambda lane: (lane - 1) % 64


@cache
def controls(chip, every_lane=False):
    if chip.generation == 7:
        return []
    found = []
    for pattern, source in patterns(chip):
        found.append(Control(pattern, source, bound=1))
        if not every_lane:
            found += [Control(pattern, source), Control(pattern, source, 0xD, 0x6, bound=len(found) % 2)]
        if not chip.gcn:
            found.append(Control(pattern, source, bound=int(every_lane), fetch=1))
    if chip.gcn and not every_lane:  # with the row masks that keep them to rows that have a source
        found.append(Control("row_bcast:15", lambda lane: lane - lane % 16 - 1 if lane > 15 else None, 0xA))
        found.append(Control("row_bcast:15", lambda lane: lane - lane % 16 - 1 if lane > 15 else None, 0xE))
        found.append(Control("row_bcast:31", lambda lane: 31 if lane > 31 else None, 0xC))
    return found


def swizzles():
    """(offset, the lane of its 32 that a lane reads)."""
    yield 0x80B1, lambda at: at ^ 1
    yield 0x801B, lambda at: at ^ 3
    for keep, set_, flip in [(31, 0, 16), (31, 0, 7), (0x18, 3, 0), (0, 31, 0), (0x15, 2, 9)]:
        yield flip << 10 | set_ << 5 | keep, lambda at, a=keep, o=set_, x=flip: (at & a | o) ^ x
    for by, fixed, right in [(1, 0, 0), (5, 0, 1), (3, 0x18, 0), (1, 1, 1)]:
        step = -by if right else by
        yield 0xC000 | right << 10 | by << 5 | fixed, lambda at, s=step, m=fixed: at & m | (at + s) & ~m & 31
    for fixed in (0, 0x10, 0x1F):
        yield 0xE000 | fixed, lambda at, m=fixed: reverse(at, 5) >> m.bit_count() | at & m


def with_exec(chip, active, rng):
    everyone, data, old, other = range(chip.lanes), words(chip, rng), words(chip, rng), words(chip, rng)
    given = {"exec": active, "v0": old, "v1": data, "v2": other}

    def live(lane):
        return data[lane] if active >> lane & 1 else 0

    eights = [eight([7, 0, 3, 3, 6, 1, 2, 5], fetch) for fetch in (0, 1)] * (not chip.gcn)
    for control in controls(chip) + eights:
        if sampled(0.3, chip, control.text) or "bcast:" in control.text or control in eights:
            sources, enabled = control.sources(chip, active)
            moved = [(0 if at is None else data[at]) if enabled >> n & 1 else old[n] for n, at in enumerate(sources)]
            yield Row(f"v_mov_b32_dpp v0, v1 {control.text}", given, expect={"v0": moved})
    yield Row("v_readfirstlane_b32 s2, v1", given, expect={"s2": data[max(first_set(active, 64), 0)]})
    yield Row("v_readlane_b32 s2, v1, 31", given, expect={"s2": data[31]})
    for select in (0, 17, 45, 63, 0xFFFF_FFC2):
        lane = select % chip.lanes
        yield Row("v_readlane_b32 s2, v1, s4", given, s4=select, expect={"s2": data[lane]})
        written = {"v0": [77 if at == lane else old[at] for at in everyone]}
        yield Row("v_writelane_b32 v0, s2, m0", given, s2=77, m0=select, expect=written, every_lane=True)
    for name, start in (("lo", 0), ("hi", 32)):
        counts = [other[at] + (data[at] & ones(at) >> start).bit_count() for at in everyone]
        yield Row(f"v_mbcnt_{name}_u32_b32 v0, v1, v2", given, expect={"v0": counts})

    # Before gfx12, RDNA permutes within each half of a wave64.
    span = 32 if chip.generation in (10, 11) else chip.lanes
    for offset in (0, 20):
        aims = [lane - lane % span + (other[lane] + offset) // 4 % span for lane in everyone]
        yield Row(f"ds_bpermute_b32 v0, v2, v1 offset:{offset}", given, expect={"v0": [live(aim) for aim in aims]})
        yield Row(f"ds_bpermute_fi_b32 v0, v2, v1 offset:{offset}", given, expect={"v0": [data[aim] for aim in aims]})
        pushed = {aims[lane]: data[lane] for lane in everyone if active >> lane & 1}  # the highest lane wins
        expect = {"v0": [pushed.get(lane, 0) for lane in everyone]}
        yield Row(f"ds_permute_b32 v0, v2, v1 offset:{offset}", given, expect=expect)
    for offset, source in swizzles():
        if offset >= 0xC000 and chip.generation < 9:
            continue
        expect = {"v0": [live(lane & 32 | source(lane % 32)) for lane in everyone]}
        yield Row(f"ds_swizzle_b32 v0, v1 offset:{offset:#x}", given, expect=expect)

    selectors = rng.getrandbits(64)
    for name, across in (("permlane16", 0), ("permlanex16", 16)):
        for fetch, bound in [(0, 0), (1, 0), (0, 1)]:
            sources = [lane & 48 ^ across | field(selectors, lane % 16 * 4, 4) for lane in everyone]
            moved = [data[at] if fetch or active >> at & 1 else 0 if bound else old[n] for n, at in enumerate(sources)]
            text = f"v_{name}_b32 v0, v1, s4, s5 op_sel:[{fetch},{bound}]"
            yield Row(text, {**given, "s[4:5]": selectors}, expect={"v0": moved})
            sources = [lane & 48 ^ across | other[lane] % 16 for lane in everyone]
            moved = [data[at] if fetch or active >> at & 1 else 0 if bound else old[n] for n, at in enumerate(sources)]
            yield Row(f"v_{name}_var_b32 v0, v1, v2 op_sel:[{fetch},{bound}]", given, expect={"v0": moved})
    for run in (16, 32) if active == ones(64) else ():  # the odd runs of v0 change places with the even ones of v1
        expect = {"v0": [data[n - run] if n & run else old[n] for n in everyone]}
        expect["v1"] = [data[n] if n & run else old[n + run] for n in everyone]
        yield Row(f"v_permlane{run}_swap_b32 v0, v1", given, expect=expect)
    swapped = [data[lane ^ 32] for lane in everyone] if chip.lanes == 64 else old
    yield Row("v_permlane64_b32 v0, v1", given, expect={"v0": swapped})
    yield Row("v_swap_b32 v0, v1", given, expect={"v0": data, "v1": old})


def rows(chip):
    rng = seeded("lanes")
    for active in (ones(chip.lanes), partial(chip, rng), ones(19), 1 << chip.lanes - 1, 0):
        yield from with_exec(chip, active, rng)
