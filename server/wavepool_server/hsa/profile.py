"""Adds up what each kernel executed."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from wavepool.v1 import session_pb2 as pb
from wavepool_server.hsa.loader import LoadedKernel, Loader
from wavepool_server.loader.debug_info import Line

_MAX_KERNELS, _MAX_PLACES, _MAX_NAME = 100, 50, 300


@dataclass
class _Totals:
    """Places are looked up as they arrive, since the module may be unloaded before the report."""

    dispatches: int = 0
    places: dict[int, Line | str] = field(default_factory=dict)
    by_mnemonic: dict[Hashable, list[int]] = field(default_factory=dict)
    by_place: dict[Hashable, list[int]] = field(default_factory=dict)


class Profiler:
    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._kernels: dict[tuple[str, str, int], _Totals] = {}

    def add(self, kernel: LoadedKernel, rows: Iterable[tuple[int, str, int, int]]) -> None:
        key = (kernel.name, kernel.module.agent.target.name, kernel.info.wave_size)
        totals = self._kernels.setdefault(key, _Totals())
        totals.dispatches += 1
        for pc, mnemonic, executions, lanes in rows:
            if pc not in totals.places:
                totals.places[pc] = self._loader.line(pc) or f"{mnemonic} at {self._loader.where(pc)}"
            for table, name in ((totals.by_mnemonic, mnemonic), (totals.by_place, totals.places[pc])):
                sums = table.setdefault(name, [0, 0])
                sums[0] += executions
                sums[1] += lanes

    def report(self) -> pb.Profile:
        """The busiest kernels first."""
        ranked = sorted(self._kernels.items(), key=lambda item: -sum(row[0] for row in item[1].by_mnemonic.values()))
        return pb.Profile(
            kernels=[
                pb.KernelProfile(
                    kernel=name[:_MAX_NAME],
                    dispatches=totals.dispatches,
                    wave_size=wave_size,
                    instructions=_rows(totals.by_mnemonic, None),
                    places=_rows(totals.by_place, _MAX_PLACES),
                )
                for (name, _, wave_size), totals in ranked[:_MAX_KERNELS]
            ]
        )


def _rows(table: dict[Hashable, list[int]], limit: int | None) -> list[pb.ProfileRow]:
    rows = []
    for place, (executions, lanes) in sorted(table.items(), key=lambda item: -item[1][0])[:limit]:
        source = pb.SourceLine(file=place.file[:_MAX_NAME], line=place.line) if isinstance(place, Line) else None
        rows.append(pb.ProfileRow(name=str(place)[:_MAX_NAME], executions=executions, lanes=lanes, source=source))
    return rows
