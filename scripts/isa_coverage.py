"""Write into docs/isa.md how many of the opcodes that LLVM's disassembler knows are implemented, and which are not."""

import re
from pathlib import Path

from wavepool_server.isa import registry
from wavepool_server.isa.decoding import tables
from wavepool_server.isa.targets import FAMILIES

PAGE = Path(__file__).parents[1] / "docs" / "isa.md"
SECTION = re.compile(r"(?<=<!-- coverage -->\n).*(?=<!-- end of coverage -->)", re.DOTALL)


def coverage(family: str) -> tuple[int, list[str]]:
    """The number of mnemonics other than for graphics, and those that have no meaning."""
    names = {row.mnemonic for row in tables.rows(family) if not registry.is_graphics(row.encoding, row.mnemonic)}
    return len(names), sorted(name for name in names if not registry.has_meaning(family, name))


def updated(page: str) -> str:
    lines = ["| Family | Opcodes | Implemented | Missing |", "|---|---|---|---|"]
    for family in FAMILIES:
        count, missing = coverage(family)
        done = count - len(missing)
        lines.append(f"| {family} | {count} | {done} ({done / count:.1%}) | {', '.join(f'`{n}`' for n in missing)} |")
    return SECTION.sub("\n".join(lines) + "\n", page)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text("utf-8")), "utf-8")
