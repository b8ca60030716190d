"""What each kernel executed."""

import os
from collections.abc import Iterable
from dataclasses import dataclass

from wavepool._reports.sources import printable, source_line
from wavepool.v1 import session_pb2 as pb

_SHOWN = 10


@dataclass(frozen=True)
class ProfileRow:
    name: str
    executions: int
    """By whole waves."""
    lane_utilisation: float
    file: str | None = None
    line: int | None = None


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

    def __str__(self) -> str:
        runs = f"{self.dispatches:,} dispatch{'' if self.dispatches == 1 else 'es'}"
        lines = [
            f"{printable(self.kernel)}: {runs}, {self.executions:,} wave instructions, "
            f"lane utilisation {self.lane_utilisation:.1%}"
        ]
        places = "hottest lines" if any(row.file for row in self.places) else "hottest instructions (-g gives lines)"
        for title, rows in (("instruction mix", self.instructions), (places, self.places)):
            lines.append(f"  {'executed':>14} {'share':>6} {'lanes':>6}  {title}")
            lines += map(self._format, rows[:_SHOWN])
        return "\n".join(lines)

    def _format(self, row: ProfileRow) -> str:
        name = row.name
        if row.file and row.line:
            name = f"{os.path.basename(row.file)}:{row.line}  {source_line(row.file, row.line)}".rstrip()
        share = row.executions / max(1, self.executions)
        return f"  {row.executions:>14,} {share:>6.1%} {row.lane_utilisation:>6.1%}  {printable(name)}"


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
            )
            for row in source
        )

    executions = sum(row.executions for row in message.instructions)
    overall = utilisation(sum(row.lanes for row in message.instructions), executions)
    return KernelProfile(
        message.kernel, message.dispatches, executions, overall, rows(message.instructions), rows(message.places)
    )
