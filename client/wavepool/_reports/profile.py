"""What each kernel executed."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from wavepool._reports.sources import printable, source_line
from wavepool.v1 import session_pb2 as pb

_SHOWN = 10
_SUMS = ("lds_conflict_cycles", "bytes_requested", "bytes_moved")
_FACTS = (
    "target operations vgprs sgprs vgpr_spills sgpr_spills lds_bytes scratch_bytes waves_per_compute_unit limited_by"
)


@dataclass(frozen=True)
class ProfileRow:
    name: str
    executions: int
    """By whole waves."""
    lane_utilisation: float
    file: str | None = None
    line: int | None = None
    lds_conflict_cycles: int = 0
    """Beyond those that the same LDS instructions would take with no conflict."""
    bytes_requested: int = 0
    """The distinct bytes of device memory that each vector access asked for."""
    bytes_moved: int = 0
    """The whole cache lines that those touch."""


@dataclass(frozen=True)
class KernelProfile:
    kernel: str
    dispatches: int
    executions: int
    lane_utilisation: float
    """The share of a wave's lanes that were active, over all the instructions executed."""
    instructions: tuple[ProfileRow, ...]
    """By mnemonic, most executed first."""
    places: tuple[ProfileRow, ...]
    """The most executed source lines, or instructions where there is no debug information."""
    target: str = ""
    lds_conflict_cycles: int = 0
    bytes_requested: int = 0
    bytes_moved: int = 0
    operations: int = 0
    """Floating-point arithmetic and the terms of matrix and dot products, over all lanes. A multiply-add is two."""
    # These are of the last dispatch.
    vgprs: int = 0
    sgprs: int = 0
    vgpr_spills: int = 0
    sgpr_spills: int = 0
    lds_bytes: int = 0
    scratch_bytes: int = 0
    waves_per_compute_unit: int = 0
    limited_by: str = ""
    """What keeps more waves out: "waves", "vgprs", "sgprs", "lds" or "workgroups"."""
    listing: tuple[ProfileRow, ...] = ()
    """With `profile_html`: each instruction that ran, in order of address."""

    @property
    def operations_per_byte(self) -> float | None:
        """Of the bytes moved."""
        return self.operations / self.bytes_moved if self.bytes_moved else None

    def summary(self) -> list[str]:
        runs = f"{self.dispatches:,} dispatch{'' if self.dispatches == 1 else 'es'}"
        intensity = "" if self.operations_per_byte is None else f", {self.operations_per_byte:.3g} operations per byte"
        return [
            f"{runs}, {self.executions:,} wave instructions, lane utilisation {self.lane_utilisation:.1%}",
            f"{self.vgprs} VGPRs ({self.vgpr_spills} spilled), {self.sgprs} SGPRs ({self.sgpr_spills} spilled), "
            f"{self.lds_bytes:,} bytes of LDS, {self.scratch_bytes:,} of scratch",
            f"{self.waves_per_compute_unit} waves per compute unit, limited by {printable(self.limited_by)}",
            f"{self.lds_conflict_cycles:,} cycles of LDS bank conflicts",
            f"{self.bytes_requested:,} bytes requested and {self.bytes_moved:,} moved{intensity}",
        ]

    def __str__(self) -> str:
        first, *rest = self.summary()
        lines = [f"{printable(self.kernel)}: {first}", *(f"  {line}" for line in rest)]
        places = "hottest lines" if any(row.file for row in self.places) else "hottest instructions (-g gives lines)"
        for title, rows in (("instruction mix", self.instructions), (places, self.places)):
            lines.append(f"  {'executed':>14} {'share':>6} {'lanes':>6}  {title}")
            lines += map(self._format, rows[:_SHOWN])
        return "\n".join(lines)

    def _format(self, row: ProfileRow) -> str:
        name = row.name
        if row.file and row.line:
            name = f"{os.path.basename(row.file)}:{row.line}  {source_line(row.file, row.line)}".rstrip()
        costs = f"  [{row.lds_conflict_cycles:,} conflict cycles]" if row.lds_conflict_cycles else ""
        if row.bytes_moved > row.bytes_requested:
            costs += f"  [{row.bytes_requested:,} of {row.bytes_moved:,} bytes moved were wanted]"
        share = row.executions / max(1, self.executions)
        return f"  {row.executions:>14,} {share:>6.1%} {row.lane_utilisation:>6.1%}  {printable(name)}{costs}"


def decode(message: pb.KernelProfile) -> KernelProfile:
    def utilisation(lanes: int, executions: int) -> float:
        return lanes / max(1, executions * message.wave_size)

    def rows(source: Iterable[pb.ProfileRow]) -> tuple[ProfileRow, ...]:
        return tuple(
            ProfileRow(
                row.name,
                row.executions,
                utilisation(row.lanes, row.executions),
                row.source.file or None,
                row.source.line or None,
                *(getattr(row, name) for name in _SUMS),
            )
            for row in source
        )

    executions = sum(row.executions for row in message.instructions)
    overall = utilisation(sum(row.lanes for row in message.instructions), executions)
    facts = {name: getattr(message, name) for name in _FACTS.split()}
    facts |= {name: sum(getattr(row, name) for row in message.instructions) for name in _SUMS}
    return KernelProfile(
        message.kernel,
        message.dispatches,
        executions,
        overall,
        rows(message.instructions),
        rows(message.places),
        listing=rows(message.listing),
        **facts,
    )
