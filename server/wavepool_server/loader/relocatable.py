"""Links one relocatable object, as `ld.lld -shared` would."""

from wavepool.errors import InvalidCodeObject
from wavepool_server.loader import layout
from wavepool_server.loader.elf import SHT_NOBITS, Elf, Section, records
from wavepool_server.loader.layout import ABSOLUTE_FORMS, RELA, Layout, Relocation, Segment, SymbolRow
from wavepool_server.loader.names import demangle

_SHT_RELA, _SHT_NOTE, _SHT_REL, _SHT_INIT_ARRAY, _SHT_FINI_ARRAY = 4, 7, 9, 14, 15
_WRITE, _ALLOC, _EXECUTE, _COMPRESSED = 1, 2, 4, 0x800
_KINDS = (0, _EXECUTE, _WRITE)  # the segments, in order
_SHN_LDS, _SHN_COMMON = 0xFF00, 0xFFF2
_PAGE = 4096
_ARRAYS = {_SHT_INIT_ARRAY: "init", _SHT_FINI_ARRAY: "fini"}
# By type, the bytes written and the right shift: REL32, REL64, REL32_LO and _HI; GOTPCREL, GOTPCREL32_LO and _HI.
_PC_RELATIVE = {4: (4, 0), 5: (8, 0), 10: (4, 0), 11: (4, 32)}
_THROUGH_GOT = {7: (4, 0), 8: (4, 0), 9: (4, 32)}
_BRANCH = 14  # REL16


def link(elf: Elf) -> Layout:
    return _Linker(elf).link()


class _Linker:
    def __init__(self, elf: Elf) -> None:
        if sum(len(elf.contents(section)) for section in elf.sections) > len(elf.data):
            raise InvalidCodeObject("the object's sections overlap")
        self._elf = elf
        self._symbols = layout.symbol_table(elf, layout.SHT_SYMTAB)
        self._addresses: dict[int, int] = {}  # of the loaded sections, by index
        self._linker_symbols = {f"__{name}_array_{edge}": 0 for name in _ARRAYS.values() for edge in ("start", "end")}
        self._end = 0
        self._got = 0  # a word for each symbol
        self._dynamic: dict[int, Relocation] = {}

    def link(self) -> Layout:
        elf = self._elf
        extents = [self._lay_out(kind) for kind in _KINDS]
        self._symbols = [self._resolve(symbol) for symbol in self._symbols]
        extents[-1] = (*extents[-1][:2], self._end)
        if self._end > layout.MAX_IMAGE_BYTES:
            raise InvalidCodeObject(
                f"the object is past the limit of {layout.MAX_IMAGE_BYTES} bytes for a loaded image"
            )
        if extents[-1][1] > 2 * len(elf.data) + (16 << 20):
            raise InvalidCodeObject("the alignment of the object's sections makes it far larger than its file")
        file = memoryview(bytearray(elf.data))  # relocated in place, debug sections too
        self._relocate(file)
        image = memoryview(bytearray(extents[-1][1]))
        linked = Elf(file)
        for index, address in self._addresses.items():
            contents = linked.contents(elf.sections[index])
            image[address : address + len(contents)] = contents
        segments = tuple(
            Segment(start, end - start, image[start:filled], kind == _WRITE, kind == _EXECUTE)
            for kind, (start, filled, end) in zip(_KINDS, extents, strict=True)
            if end > start
        )
        if not segments:
            raise InvalidCodeObject("the object holds no code or data")
        loaded = [
            symbol for symbol in self._symbols if symbol.section in self._addresses or symbol.section == _SHN_COMMON
        ]
        symbols = layout.defined(loaded, self._end, False)
        symbols |= layout.defined([symbol for symbol in loaded if symbol.binding != layout.STB_LOCAL], self._end, True)
        notes = tuple(elf.contents(section) for section in elf.sections if section.type == _SHT_NOTE)
        return Layout(linked, segments, symbols, tuple(self._dynamic.values()), notes)

    def _take(self, size: int, alignment: int) -> int:
        start = self._end + -self._end % max(alignment, 1)
        self._end = start + size
        return start

    def _lay_out(self, kind: int) -> tuple[int, int, int]:
        """Gives addresses to the sections of one segment. Returns its start, the end of its contents, and its end."""
        start = filled = self._take(0, _PAGE)
        sections = {
            index: section
            for name, index, section in sorted(self._elf.sections_with_names(), key=_order)
            if section.flags & _ALLOC and section.flags & (_WRITE | _EXECUTE) == kind
        }
        for index, section in sections.items():
            address = self._addresses[index] = self._take(section.size, section.alignment)
            if section.type != SHT_NOBITS or kind != _WRITE:
                filled = self._end
            if name := _ARRAYS.get(section.type):
                if not self._linker_symbols[f"__{name}_array_end"]:
                    self._linker_symbols[f"__{name}_array_start"] = address
                self._linker_symbols[f"__{name}_array_end"] = self._end
        if kind == 0:
            self._got = self._take(8 * len(self._symbols), 8)
            filled = self._end
        return start, filled, self._end

    def _resolve(self, symbol: SymbolRow) -> SymbolRow:
        if symbol.section == _SHN_LDS:
            raise InvalidCodeObject(
                f"{demangle(symbol.name)[:200]!r} is in LDS, but the compiler gave it no place there"
            )
        if symbol.section == _SHN_COMMON:  # whose value is its alignment
            return symbol._replace(value=self._take(symbol.size, symbol.value))
        if symbol.section == layout.SHN_UNDEFINED and symbol.name in self._linker_symbols:
            return symbol._replace(value=self._linker_symbols[symbol.name], section=-1)
        return symbol._replace(value=symbol.value + self._addresses.get(symbol.section, 0))

    def _relocate(self, file: memoryview) -> None:
        count = 0
        for table in self._elf.sections:
            if table.type == _SHT_REL:
                raise InvalidCodeObject(
                    "relocations without addends (SHT_REL) are not supported: link the object first"
                )
            if table.type != _SHT_RELA or (section := self._elf.section(table.info)).flags & _COMPRESSED:
                continue
            if (count := count + table.size // RELA.size) > layout.MAX_RELOCATIONS:
                raise InvalidCodeObject(f"more than {layout.MAX_RELOCATIONS} relocations")
            contents = file[section.offset : section.offset + len(self._elf.contents(section))]
            for offset, kind, index, addend in records(RELA, self._elf.contents(table), "a relocation table"):
                if kind:
                    self._apply(contents, self._addresses.get(table.info), offset, kind, index, addend)

    def _apply(self, contents: memoryview, start: int | None, offset: int, kind: int, index: int, addend: int) -> None:
        """`start` is the section's address, if it is loaded."""
        form = ABSOLUTE_FORMS.get(kind) or _PC_RELATIVE.get(kind) or _THROUGH_GOT.get(kind)
        if form is None and kind != _BRANCH:
            raise InvalidCodeObject(f"relocation type {kind} is not supported")
        size, shift = form or (2, 2)
        if offset + size > len(contents) or index >= len(self._symbols):
            raise InvalidCodeObject(f"the relocation at offset {offset:#x} is outside its section or names no symbol")
        symbol, address = self._symbols[index], (start or 0) + offset
        value = symbol.value + addend
        if kind in _THROUGH_GOT:
            self._defer(self._got + 8 * index, 8, 0, symbol, 0)
            value = self._got + 8 * index + addend - address
        elif kind not in ABSOLUTE_FORMS:
            if symbol.section == layout.SHN_UNDEFINED:
                raise InvalidCodeObject(
                    f"undefined symbol {demangle(symbol.name)[:200]!r}: link it with its definition"
                )
            value -= address + 4 * (kind == _BRANCH)
            if kind == _BRANCH and not -(1 << 17) <= value < 1 << 17:
                raise InvalidCodeObject(f"the branch at offset {offset:#x} cannot reach its target")
        elif start is not None:
            self._defer(address, size, shift, symbol, addend)
        contents[offset : offset + size] = (value >> shift & (1 << 8 * size) - 1).to_bytes(size, "little")

    def _defer(self, address: int, size: int, shift: int, symbol: SymbolRow, addend: int) -> None:
        """Leaves to the loader what depends on the load base, or on definitions from outside."""
        external = symbol.name if symbol.section == layout.SHN_UNDEFINED and symbol.name else None
        relative = symbol.section not in (layout.SHN_UNDEFINED, layout.SHN_ABSOLUTE)
        weak = symbol.binding == layout.STB_WEAK
        self._dynamic[address] = Relocation(address, size, shift, symbol.value + addend, relative, external, weak)


def _order(entry: tuple[str, int, Section]) -> tuple[bool, int, int]:
    """Constructors lie together in order of priority, as do destructors. What the file leaves out comes last."""
    name, _, section = entry
    priority = name.rpartition(".")[2][:9]
    ranked = section.type in _ARRAYS and priority.isascii() and priority.isdigit()
    return section.type == SHT_NOBITS, section.type * (section.type in _ARRAYS), int(priority) if ranked else 1 << 32
