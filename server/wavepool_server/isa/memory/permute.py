"""The LDS instructions that move data between lanes without touching memory. An inactive lane supplies zero."""

from ...ir.values import U32, Value, select
from ..block import Shared
from ..registry import Step, meaning

FFT, ROTATE, QUAD = 0xE000, 0xC000, 0x8000  # where ds_swizzle_b32's kinds of pattern start


def _offered(step: Step, role: str) -> Shared:
    return step.block.share(select(step.block.active, step.read(role, inactive=True)[0], 0))


def _named_lane(step: Step, address: Value) -> Value:
    """Some families permute each half of a wave64 on its own."""
    reach = min(step.architecture.permute_reach, step.block.wave_size)
    return address + step.number("offset") >> 2 & reach - 1 | step.block.per_lane(lambda lane: lane & -reach)


@meaning("ds_bpermute_b32")
def gather(step: Step) -> None:
    step.set("vdst", _offered(step, "data").at(_named_lane(step, step.get("addr"))))


@meaning("ds_bpermute_fi_b32")
def gather_from_any(step: Step) -> None:
    """Inactive lanes supply their values too."""
    step.set("vdst", step.block.share(step.read("data", inactive=True)[0]).at(_named_lane(step, step.get("addr"))))


@meaning("ds_permute_b32")
def scatter(step: Step) -> None:
    """Where several lanes send to one, the highest wins."""
    block, nobody = step.block, 64
    receivers = block.share(select(block.active, _named_lane(step, step.read("addr", inactive=True)[0]), nobody))
    sender = U32(nobody)
    for lane in range(block.wave_size):
        sender = select(receivers.at(lane) == block.lane, lane, sender)
    step.set("vdst", select(sender == nobody, 0, _offered(step, "data").at(sender)))


def swizzled_lane(pattern: int, lane: int) -> int:
    own, mask = lane & 31, pattern & 31
    if pattern >= FFT:
        other = int(f"{own:05b}"[::-1], 2) >> mask.bit_count() | own & mask
    elif pattern >= ROTATE:
        distance = pattern >> 5 & 31
        other = own & mask | (own - distance if pattern & 0x400 else own + distance) & ~mask
    elif pattern >= QUAD:
        other = own & ~3 | pattern >> 2 * (own & 3) & 3
    else:
        other = (own & mask | pattern >> 5) ^ pattern >> 10
    return lane & 32 | other & 31


@meaning("ds_swizzle_b32")
def swizzle(step: Step) -> None:
    step.set("vdst", _offered(step, "addr").at(lambda lane: swizzled_lane(step.modifier("pattern"), lane)))
