"""The agents that a session offers."""

from dataclasses import dataclass

from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool_server.isa.targets import TARGETS, Target

MAX_AGENTS_PER_TARGET = 16
MAX_SCRATCH_BYTES = 128 << 10  # for each work-item

_FIRST_TARGET = "gfx942"  # what a client gets if it names none


@dataclass(frozen=True, eq=False)
class Agent:
    name: str
    target: Target
    compute_units: int

    def describe(self) -> pb.Agent:
        target = self.target
        return pb.Agent(
            name=self.name,
            target=target.name,
            wave_size=target.wave_size,
            compute_units=self.compute_units,
            lds_bytes=target.lds_bytes,
            cache_line_bytes=target.cache_line_bytes,
            timestamp_hz=target.timestamp_hz,
            max_workgroup_size=target.max_workgroup_size,
            max_scratch_bytes=MAX_SCRATCH_BYTES,
            waves_per_compute_unit=target.waves_per_compute_unit,
        )


def offer(per_target: int, compute_units: int) -> list[Agent]:
    if per_target > MAX_AGENTS_PER_TARGET:
        raise InvalidArgument(f"a session has at most {MAX_AGENTS_PER_TARGET} agents of a target, not {per_target}")
    targets = sorted(TARGETS.values(), key=lambda target: target.name != _FIRST_TARGET)
    return [Agent(f"{target.name}:{index}", target, compute_units) for target in targets for index in range(per_target)]
