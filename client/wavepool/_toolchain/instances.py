"""Instantiates templates that are named by their text, and keeps in the code object which symbol each became."""

import json
import re
import urllib.parse
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

from wavepool.errors import CompileError

_SECTION = ".wavepool.instances"
_NOTE = re.compile(rb'\{"wavepool\.instances": (\{[^\0]*\})\}\0')
_POINTER_BYTES = 8


def source(names: Sequence[str]) -> str:
    """Text to follow the program's: a table of each name's address."""
    addresses = "".join(f"  (const void *)&{name.strip().removeprefix('&')},\n" for name in names)
    return (
        '#line 1 "<instantiate>"\n'
        f'__attribute__((device, used, section("{_SECTION}"))) static const void *__wp_table[] = {{\n{addresses}}};\n'
    )


def symbols(relocatable: Path, names: Sequence[str]) -> dict[str, str]:
    """Read them from that table's relocations."""
    from elftools.elf.elffile import ELFFile
    from elftools.elf.relocation import RelocationSection
    from elftools.elf.sections import SymbolTableSection

    with open(relocatable, "rb") as file:
        elf = ELFFile(file)
        table = list(cast(SymbolTableSection, elf.get_section_by_name(".symtab")).iter_symbols())
        relocations = elf.get_section_by_name(".rela" + _SECTION)
        by_place = {(each["st_shndx"], each["st_value"]): each.name for each in table if each["st_size"]}
        found = {}
        for relocation in relocations.iter_relocations() if isinstance(relocations, RelocationSection) else ():
            symbol = table[relocation["r_info_sym"]]  # For a static one, this is its section.
            place = symbol["st_shndx"], symbol["st_value"] + relocation["r_addend"]
            found[relocation["r_offset"] // _POINTER_BYTES] = by_place.get(place, symbol.name)
    if sorted(found) != list(range(len(names))):
        raise CompileError(f"each of {', '.join(map(repr, names))} must name one kernel or variable")
    return {name: found[index] for index, name in enumerate(names)}


def link_flags(symbols: Mapping[str, str]) -> list[str]:
    note = json.dumps({"wavepool.instances": symbols})
    return [f"--package-metadata={urllib.parse.quote(note)}"] if symbols else []


def recorded(code: bytes) -> dict[str, str]:
    """What `link_flags` left in a code object, by names without their spaces."""
    try:
        noted = json.loads(match[1]) if (match := _NOTE.search(code)) else {}
    except (ValueError, RecursionError):
        return {}
    return {name.replace(" ", ""): str(symbol) for name, symbol in noted.items()}
