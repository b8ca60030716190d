"""The agents that a session offers."""

from dataclasses import dataclass

from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool_server.isa.targets import TARGETS, Target

MAX_AGENTS_PER_TARGET = 16
MAX_SCRATCH_BYTES = 128 << 10  # for each work-item


def _chip(target: Target) -> pb.Chip:
    architecture = target.architecture
    return pb.Chip(
        family=architecture.title,
        target_id=target.name + target.features,
        generic_target=target.generic or "",
        product=target.product,
        chip_id=target.chip_id,
        wave_sizes=architecture.wave_sizes,
        shader_engines=target.shader_engines,
        shader_arrays_per_engine=target.shader_arrays_per_engine,
        simds_per_compute_unit=architecture.simds_per_compute_unit,
        workgroups_per_compute_unit=architecture.workgroups_per_compute_unit,
        vgprs_per_simd=target.vgprs_per_simd,
        vgpr_granule=target.vgpr_granule,
        sgprs_per_simd=architecture.sgprs_per_simd or 0,
        sgpr_granule=architecture.sgpr_granule or 0,
        lds_granule=architecture.lds_granule,
        lds_banks=architecture.lds_banks,
        l1_bytes=architecture.l1_bytes,
        l2_bytes=target.l2_bytes,
        l3_bytes=target.l3_bytes,
        clock_mhz=target.clock_mhz,
        half_arithmetic=architecture.half_arithmetic,
    )


_CHIPS = {name: _chip(target) for name, target in TARGETS.items()}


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
            chip=_CHIPS[target.name],
        )


def offer(per_target: int, compute_units: int) -> list[Agent]:
    if per_target > MAX_AGENTS_PER_TARGET:
        raise InvalidArgument(f"a session has at most {MAX_AGENTS_PER_TARGET} agents of a target, not {per_target}")
    targets = TARGETS.values()
    return [Agent(f"{target.name}:{index}", target, compute_units) for target in targets for index in range(per_target)]
