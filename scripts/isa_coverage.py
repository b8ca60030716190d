"""Write into docs/isa.md the table of families: their chips, and how many of the opcodes that LLVM knows run."""

import re
from pathlib import Path

from wavepool_server.isa import registry
from wavepool_server.isa.decoding import tables
from wavepool_server.isa.families import FAMILIES, TARGETS

PAGE = Path(__file__).parents[1] / "docs" / "isa.md"
SECTION = re.compile(r"(?<=<!-- coverage -->\n).*(?=<!-- end of coverage -->)", re.DOTALL)


def coverage(family: str) -> tuple[int, list[str]]:
    """The number of mnemonics other than for graphics, and those that have no meaning."""
    names = {row.mnemonic for row in tables.rows(family) if not registry.is_graphics(row.encoding, row.mnemonic)}
    return len(names), sorted(name for name in names if not registry.has_meaning(family, name))


def updated(page: str) -> str:
    lines = ["| Family | Chips | Generic target | Wave sizes | Opcodes | Implemented | Refused |", "|---" * 7 + "|"]
    for family, architecture in FAMILIES.items():
        count, missing = coverage(family)
        chips = [each for each in TARGETS.values() if each.family == family and each.name != each.generic]
        cells = (
            architecture.title,
            ", ".join(sorted(chip.name for chip in chips)),
            chips[0].generic or "",
            ", ".join(map(str, architecture.wave_sizes)),
            str(count),
            f"{count - len(missing)} ({1 - len(missing) / count:.1%})",
            ", ".join(f"`{name}`" for name in missing),
        )
        lines.append(f"| {' | '.join(cells)} |")
    return SECTION.sub("\n".join(lines) + "\n", page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8")
