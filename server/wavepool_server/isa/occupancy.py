"""How many waves of a kernel a compute unit holds at a time."""

from .targets import Target


def _rounded(count: int, granule: int) -> int:
    return -(-max(count, 1) // granule) * granule


def of(target: Target, wave_size: int, work_items: int, vgprs: int, sgprs: int, lds_bytes: int) -> tuple[int, str]:
    """The number, and what keeps it from being more. Only whole workgroups are resident, and always at least one."""
    family, waves = target.architecture, -(-work_items // wave_size)
    simds, widening = family.simds_per_compute_unit, wave_size // target.wave_size
    registers = _rounded(vgprs * widening, target.vgpr_granule)
    groups = {
        "waves": family.waves_per_compute_unit // waves,
        "vgprs": simds * (target.vgprs_per_simd // registers) // waves,
    }
    if family.sgprs_per_simd and family.sgpr_granule:
        groups["sgprs"] = simds * (family.sgprs_per_simd // _rounded(sgprs, family.sgpr_granule)) // waves
    if lds_bytes:
        groups["lds"] = family.lds_bytes // _rounded(lds_bytes, family.lds_granule)
    if waves > 1:
        groups["workgroups"] = family.workgroups_per_compute_unit
    limit = min(groups, key=groups.__getitem__)
    return max(groups[limit], 1) * waves, limit
