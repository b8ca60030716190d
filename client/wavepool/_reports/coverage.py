"""Line and branch coverage of device code, and its LCOV form."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from wavepool._reports.sources import printable

Record = tuple[str, Sequence[int], Sequence[int]]
"""A file, and its lines and branches as the protocol has them."""


class Coverage:
    def __init__(self) -> None:
        self._lines: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._branches: defaultdict[str, Counter[tuple[int, int, int]]] = defaultdict(Counter)

    def add(self, file: str, lines: Sequence[int], branches: Sequence[int]) -> None:
        self._lines[file].update(dict(zip(lines[::2], lines[1::2], strict=True)))
        for line, number, *ways in zip(*(branches[n::4] for n in range(4)), strict=True):
            self._branches[file].update({(line, number, way): count for way, count in enumerate(ways)})

    def records(self) -> Iterator[Record]:
        for file, lines in self._lines.items():
            branches = self._branches[file]
            ways = (
                (line, number, count, branches[line, number, 1])
                for (line, number, way), count in branches.items()
                if not way
            )
            yield file, [*itertools.chain(*lines.items())], [*itertools.chain(*ways)]

    def lcov(self) -> str:
        text = []
        for file, lines in sorted(self._lines.items()):
            branches = self._branches[file]
            text += ["TN:", f"SF:{printable(file)}"]
            for line, own in itertools.groupby(sorted(branches), key=lambda branch: branch[0]):
                for index, key in enumerate(own):
                    text.append(f"BRDA:{line},{index // 2},{index % 2},{branches[key] if lines[line] else '-'}")
            text += [f"BRF:{len(branches)}", f"BRH:{sum(map(bool, branches.values()))}"]
            text += (f"DA:{line},{count}" for line, count in sorted(lines.items()))
            text += [f"LF:{len(lines)}", f"LH:{sum(map(bool, lines.values()))}", "end_of_record"]
        return "".join(f"{line}\n" for line in text)
