"""Parses AMDGPU code objects, versions 4 to 6, without mapping or running anything.

Addresses are relative to the load base. Whatever `parse` returns lies inside the image, so the loader need not check.
"""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgpack
from multi_demangle import DemangleOptions, demangle_symbol

from wavepool.errors import InvalidCodeObject
from wavepool_server.loader.elf import EM_AMDGPU, Elf, Strings, cut, record, records

MAX_IMAGE_BYTES = (1 << 32) - (1 << 16)  # A module occupies one 4 GiB slot of the address space.
MAX_SEGMENTS = 16
MAX_SYMBOLS = 1 << 19
MAX_RELOCATIONS = 1 << 20
MAX_METADATA_BYTES = 32 << 20
MAX_METADATA_CONTAINERS = 1 << 19
MAX_KERNARG_BYTES = 1 << 20

_ET_REL, _ET_DYN = 1, 3
_OS_ABI_HSA = 64
_PT_LOAD, _PT_DYNAMIC, _PT_NOTE = 1, 2, 4
_SHT_SYMTAB, _SHT_DYNSYM = 2, 11
_SHN_UNDEFINED, _SHN_ABSOLUTE = 0, 0xFFF1
_STT_OBJECT, _STT_FUNCTION = 1, 2
_STB_LOCAL, _STB_WEAK = 0, 2
_DT_RELA, _DT_RELASZ = 7, 8
_OTHER_RELOCATION_TABLES = {17: "DT_REL", 23: "DT_JMPREL", 36: "DT_RELR"}
_NT_AMDGPU_METADATA = 32
_RELATIVE64 = 13
# Relocation type: (bytes written, right shift). ABS32_LO, ABS32_HI, ABS64, ABS32, RELATIVE64.
_RELOCATION_FORMS = {1: (4, 0), 2: (4, 32), 3: (8, 0), 6: (4, 0), _RELATIVE64: (8, 0)}

_SYMBOL = struct.Struct("<IBxHQQ")
_RELA = struct.Struct("<QIIq")
_DYNAMIC = struct.Struct("<QQ")
_NOTE = struct.Struct("<III")
_DESCRIPTOR = struct.Struct("<III4xq32xH6x")

_HOST_MACHINES = {3: "x86", 21: "ppc64", 62: "x86-64", 183: "AArch64", 190: "NVIDIA CUDA", 243: "RISC-V"}
_PROCESSORS = {
    0x2A: "gfx803", 0x2C: "gfx900", 0x2D: "gfx902", 0x2E: "gfx904", 0x2F: "gfx906", 0x30: "gfx908", 0x31: "gfx909",
    0x32: "gfx90c", 0x33: "gfx1010", 0x34: "gfx1011", 0x35: "gfx1012", 0x36: "gfx1030", 0x37: "gfx1031",
    0x38: "gfx1032", 0x39: "gfx1033", 0x3D: "gfx1035", 0x3E: "gfx1034", 0x3F: "gfx90a", 0x40: "gfx940",
    0x41: "gfx1100", 0x42: "gfx1013", 0x43: "gfx1150", 0x44: "gfx1103", 0x45: "gfx1036", 0x46: "gfx1101",
    0x47: "gfx1102", 0x48: "gfx1200", 0x4A: "gfx1151", 0x4B: "gfx941", 0x4C: "gfx942", 0x4E: "gfx1201",
    0x4F: "gfx950", 0x51: "gfx9-generic", 0x52: "gfx10-1-generic", 0x53: "gfx10-3-generic", 0x54: "gfx11-generic",
    0x55: "gfx1152", 0x58: "gfx1153", 0x59: "gfx12-generic", 0x5F: "gfx9-4-generic",
}  # fmt: skip
_GENERIC_MEMBERS = {"gfx9-4-generic": ("gfx942", "gfx950"), "gfx10-3-generic": ("gfx103",), "gfx11-generic": ("gfx11",)}


class Segment(NamedTuple):
    address: int
    size: int  # What `data` does not cover is zero.
    data: memoryview
    writable: bool
    executable: bool


class Symbol(NamedTuple):
    name: str
    address: int
    size: int
    is_function: bool
    exported: bool


class Relocation(NamedTuple):
    """`size` bytes at `address` become `addend`, plus the load base or the external symbol, shifted right."""

    address: int
    size: int
    shift: int
    addend: int
    relative: bool
    external: str | None
    weak: bool

    def encode(self, base: int, externals: Mapping[str, int]) -> bytes:
        value = self.addend + (base if self.relative else 0)
        if self.external is not None:
            if self.external not in externals and not self.weak:
                raise InvalidCodeObject(f"undefined symbol {demangle(self.external)!r}")
            value += externals.get(self.external, 0)
        return (value >> self.shift & (1 << 8 * self.size) - 1).to_bytes(self.size, "little")


class Argument(NamedTuple):
    offset: int
    size: int
    kind: str  # The metadata's value kind: by_value, global_buffer, dynamic_shared_pointer, hidden_grid_dims, ...
    name: str
    type_name: str
    pointee_align: int

    @property
    def hidden(self) -> bool:
        return self.kind.startswith("hidden_")


class Kernel(NamedTuple):
    name: str  # The symbol, without ".kd".
    descriptor: int
    entry: int
    kind: str  # normal, init or fini
    lds_bytes: int
    scratch_bytes: int
    kernarg_bytes: int
    kernarg_align: int
    wave_size: int
    dynamic_stack: bool
    max_workgroup: int
    required_workgroup: tuple[int, ...] | None
    uniform_workgroups: bool
    arguments: tuple[Argument, ...]  # Hidden ones too. Empty for hand-written code without metadata.

    @property
    def demangled(self) -> str:
        return demangle(self.name)

    @property
    def plain_name(self) -> str:
        return plain_name(self.name)


@dataclass(frozen=True)
class CodeObject:
    elf: Elf
    version: int
    target: str
    size: int  # Of the loaded image.
    segments: tuple[Segment, ...]  # In rising order, without overlap, the writable ones last.
    symbols: dict[str, Symbol]  # Defined functions and variables, local ones too.
    relocations: tuple[Relocation, ...]
    kernels: dict[str, Kernel]
    printf_formats: tuple[str, ...]  # Of buffered printf, as the metadata lists them.

    @property
    def machine(self) -> int:
        return self.elf.flags & 0xFF

    @property
    def first_writable(self) -> int:
        return next((segment.address for segment in self.segments if segment.writable), self.size)

    @property
    def variables(self) -> dict[str, Symbol]:
        return {
            name: symbol
            for name, symbol in self.symbols.items()
            if not symbol.is_function and not (name.endswith(".kd") and name[:-3] in self.kernels)
        }


def demangle(name: str) -> str:
    """`void ns::scale<float>(float*)`. A name that is not C++, or would grow too long, stays as it is."""
    return demangle_symbol(name) if _is_mangled(name) else name


def plain_name(name: str) -> str:
    """`ns::scale<float>`."""
    return demangle_symbol(name, DemangleOptions.name_only()) if _is_mangled(name) else name


def _is_mangled(name: str) -> bool:
    return name.startswith("_Z") and len(name) <= 4096


def processor(elf: Elf) -> str:
    machine = elf.flags & 0xFF
    return _PROCESSORS.get(machine, f"AMDGPU processor {machine:#x}")


def runs_on(built_for: str, target: str) -> bool:
    return built_for == target or target.startswith(_GENERIC_MEMBERS.get(built_for, ()))


def describe_machine(elf: Elf) -> str:
    return _HOST_MACHINES.get(elf.machine, f"machine {elf.machine}")


def parse(data: bytes | memoryview) -> CodeObject:
    """Raises InvalidCodeObject, and nothing else, for any input that is not a loadable code object."""
    elf = Elf(memoryview(data))
    _check_header(elf)
    segments = _segments(elf)
    size = segments[-1].address + segments[-1].size
    exported = _symbol_table(elf, _SHT_DYNSYM)
    symbols = _defined(_symbol_table(elf, _SHT_SYMTAB), size, False) | _defined(exported, size, True)
    metadata = _metadata(elf)
    return CodeObject(
        elf=elf,
        version=elf.abi_version + 2,
        target=processor(elf),
        size=size,
        segments=segments,
        symbols=symbols,
        relocations=tuple(_relocations(elf, segments, exported)),
        kernels=_kernels(metadata, symbols, segments),
        printf_formats=tuple(_items(metadata, "amdhsa.printf", str)),
    )


def _check_header(elf: Elf) -> None:
    if elf.machine != EM_AMDGPU:
        raise InvalidCodeObject(f"a host object for {describe_machine(elf)}, not an AMDGPU code object")
    if elf.os_abi != _OS_ABI_HSA:
        raise InvalidCodeObject(f"built for OS ABI {elf.os_abi}, not for HSA: use the triple amdgcn-amd-amdhsa")
    if elf.type == _ET_REL:
        raise InvalidCodeObject("a relocatable object: link it first, with ld.lld -shared")
    if elf.type != _ET_DYN:
        raise InvalidCodeObject(f"ELF type {elf.type}, but a code object is a shared object")
    if not 2 <= elf.abi_version <= 4:
        raise InvalidCodeObject(f"code object version {elf.abi_version + 2}; versions 4 to 6 are supported")


def _segments(elf: Elf) -> tuple[Segment, ...]:
    headers = [header for header in elf.program_headers if header.type == _PT_LOAD and header.memory_size]
    if not 1 <= len(headers) <= MAX_SEGMENTS:
        raise InvalidCodeObject(f"{len(headers)} loadable segments; there must be 1 to {MAX_SEGMENTS}")
    segments: list[Segment] = []
    for header in headers:
        what = f"the segment at {header.address:#x}"
        data = cut(elf.data, header.offset, header.file_size, what)
        segment = Segment(header.address, header.memory_size, data, bool(header.flags & 2), bool(header.flags & 1))
        if len(data) > segment.size:
            raise InvalidCodeObject(f"{what} is larger in the file than in memory")
        if segment.address + segment.size > MAX_IMAGE_BYTES:
            raise InvalidCodeObject(f"{what} ends past the limit of {MAX_IMAGE_BYTES} bytes for a loaded image")
        if segments and segment.address < segments[-1].address + segments[-1].size:
            raise InvalidCodeObject(f"{what} overlaps or precedes the one before it")
        if segment.executable and (segment.writable or any(earlier.writable for earlier in segments)):
            raise InvalidCodeObject(f"{what} holds code, so it must be read-only and precede all writable data")
        if segment.executable and len(data) < segment.size:
            raise InvalidCodeObject(f"{what} holds code that is not in the file")
        segments.append(segment)
    return tuple(segments)


def _stored(segments: tuple[Segment, ...], address: int, size: int, what: str) -> memoryview:
    for segment in segments:
        start = address - segment.address
        if start >= 0 and start + size <= len(segment.data):
            return segment.data[start : start + size]
    raise InvalidCodeObject(f"{what}, at {address:#x}, is outside the loaded contents")


class _SymbolRow(NamedTuple):
    name: str
    type: int
    binding: int
    section: int
    value: int
    size: int


def _symbol_table(elf: Elf, section_type: int) -> list[_SymbolRow]:
    section = next((section for section in elf.sections if section.type == section_type), None)
    if section is None:
        if section_type == _SHT_DYNSYM:
            raise InvalidCodeObject("no dynamic symbol table")
        return []
    table = elf.contents(section)
    if len(table) > MAX_SYMBOLS * _SYMBOL.size:
        raise InvalidCodeObject(f"more than {MAX_SYMBOLS} symbols")
    names = Strings(elf.contents(elf.section(section.link)))
    return [
        _SymbolRow(names.at(name), info & 15, info >> 4, index, value, size)
        for name, info, index, value, size in records(_SYMBOL, table, "a symbol table")
    ]


def _defined(rows: list[_SymbolRow], image_size: int, dynamic: bool) -> dict[str, Symbol]:
    symbols = {}
    for row in rows:
        if row.section in (_SHN_UNDEFINED, _SHN_ABSOLUTE) or not row.name:
            continue
        # Hand-written assembly often exports data without giving it a type.
        if row.type in (_STT_OBJECT, _STT_FUNCTION) or (dynamic and row.type == 0):
            if row.value + row.size > image_size:
                raise InvalidCodeObject(f"symbol {row.name[:200]!r} ends outside the loaded image")
            exported = dynamic and row.binding != _STB_LOCAL
            symbols[row.name] = Symbol(row.name, row.value, row.size, row.type == _STT_FUNCTION, exported)
    return symbols


def _relocations(elf: Elf, segments: tuple[Segment, ...], symbols: list[_SymbolRow]) -> Iterator[Relocation]:
    tags = _dynamic_tags(elf)
    for tag, name in _OTHER_RELOCATION_TABLES.items():
        if tag in tags:
            raise InvalidCodeObject(f"{name} relocations are not supported, only DT_RELA")
    if _DT_RELA not in tags:
        return
    table = _stored(segments, tags[_DT_RELA], tags.get(_DT_RELASZ, 0), "the relocation table")
    if len(table) > MAX_RELOCATIONS * _RELA.size:
        raise InvalidCodeObject(f"more than {MAX_RELOCATIONS} relocations")
    for address, kind, index, addend in records(_RELA, table, "the relocation table"):
        if kind == 0:
            continue
        if kind not in _RELOCATION_FORMS:
            raise InvalidCodeObject(f"relocation type {kind}, at {address:#x}, is not supported")
        size, shift = _RELOCATION_FORMS[kind]
        if address + size > segments[-1].address + segments[-1].size:
            raise InvalidCodeObject(f"the relocation at {address:#x} is outside the loaded image")
        if kind == _RELATIVE64 or index == 0:
            yield Relocation(address, size, shift, addend, kind == _RELATIVE64, None, False)
        elif index >= len(symbols):
            raise InvalidCodeObject(f"the relocation at {address:#x} names symbol {index} of {len(symbols)}")
        elif (symbol := symbols[index]).section == _SHN_UNDEFINED:
            yield Relocation(address, size, shift, addend, False, symbol.name, symbol.binding == _STB_WEAK)
        else:
            yield Relocation(address, size, shift, addend + symbol.value, symbol.section != _SHN_ABSOLUTE, None, False)


def _dynamic_tags(elf: Elf) -> dict[int, int]:
    tags: dict[int, int] = {}
    if header := next((header for header in elf.program_headers if header.type == _PT_DYNAMIC), None):
        table = cut(elf.data, header.offset, header.file_size, "the dynamic segment")
        for tag, value in records(_DYNAMIC, table[: 1024 * _DYNAMIC.size], "the dynamic segment"):
            if tag == 0:
                break
            tags[tag] = value
    return tags


def _metadata_notes(elf: Elf) -> Iterator[memoryview]:
    headers = [header for header in elf.program_headers if header.type == _PT_NOTE]
    if sum(header.file_size for header in headers) > MAX_METADATA_BYTES:
        raise InvalidCodeObject(f"more than {MAX_METADATA_BYTES} bytes of metadata")
    for header in headers:
        notes, at = cut(elf.data, header.offset, header.file_size, "the note segment"), 0
        while at < len(notes):
            name_size, size, kind = record(_NOTE, notes, at, "a note's header")
            name = cut(notes, at + _NOTE.size, name_size, "a note's name")
            at += _NOTE.size + (name_size + 3 & ~3)
            if kind == _NT_AMDGPU_METADATA and name == b"AMDGPU\0":
                yield cut(notes, at, size, "the metadata")
            at += size + 3 & ~3


def _metadata(elf: Elf) -> dict[str, list[Any]]:
    """The lists that we use, joined over the notes: linking several objects leaves one note for each."""
    merged: dict[str, list[Any]] = {"amdhsa.kernels": [], "amdhsa.printf": []}
    containers = 0

    def count(container: Any) -> Any:
        nonlocal containers
        containers += 1
        if containers > MAX_METADATA_CONTAINERS:
            raise ValueError(f"more than {MAX_METADATA_CONTAINERS} maps and arrays")
        return container

    def refuse(code: int, data: bytes) -> None:
        raise ValueError(f"extension type {code}")

    for note in _metadata_notes(elf):
        try:
            document = msgpack.unpackb(
                note, object_hook=count, list_hook=count, ext_hook=refuse, max_array_len=1 << 16, max_map_len=256
            )
        except (ValueError, msgpack.UnpackException) as error:
            raise InvalidCodeObject(f"the metadata cannot be read: {error or type(error).__name__}") from None
        if not isinstance(document, dict):
            raise InvalidCodeObject("the metadata is not a map")
        for key, values in merged.items():
            values += _field(document, key, list, [])
    return merged


def _field(entry: Mapping[str, Any], key: str, kind: type, default: Any = None) -> Any:
    value = entry.get(key, default)
    if not isinstance(value, kind) or (isinstance(value, int) and not 0 <= value < 1 << 32):
        raise InvalidCodeObject(f"metadata field {key} is missing or is not a valid {kind.__name__}")
    return value


def _items(entry: Mapping[str, Any], key: str, kind: type) -> list[Any]:
    return [_field({key: item}, key, kind) for item in _field(entry, key, list, [])]


def _kernels(metadata: dict[str, Any], symbols: dict[str, Symbol], segments: tuple[Segment, ...]) -> dict[str, Kernel]:
    entries = {_field(entry, ".symbol", str): entry for entry in _items(metadata, "amdhsa.kernels", dict)}
    for name, symbol in symbols.items():
        if name.endswith(".kd") and symbol.exported and symbol.size == _DESCRIPTOR.size:
            entries.setdefault(name, {})
    kernels = {}
    for name, entry in entries.items():
        try:
            if name not in symbols:
                raise InvalidCodeObject("the metadata lists it, but it has no descriptor")
            kernel = _kernel(entry, symbols[name], segments)
        except InvalidCodeObject as error:
            raise InvalidCodeObject(f"kernel {name.removesuffix('.kd')[:200]!r}: {error}") from None
        kernels[kernel.name] = kernel
    return kernels


def _kernel(entry: dict[str, Any], symbol: Symbol, segments: tuple[Segment, ...]) -> Kernel:
    descriptor = _stored(segments, symbol.address, _DESCRIPTOR.size, "its descriptor")
    lds_bytes, scratch_bytes, kernarg_bytes, distance, properties = _DESCRIPTOR.unpack(descriptor)
    start = symbol.address + distance
    if start % 4 or not any(s.executable and s.address <= start < s.address + s.size for s in segments):
        raise InvalidCodeObject(f"its entry point, {start:#x}, is not at an instruction")
    # A descriptor may leave the size at 0, for "unspecified".
    kernarg_bytes = max(kernarg_bytes, _field(entry, ".kernarg_segment_size", int, 0))
    if kernarg_bytes > MAX_KERNARG_BYTES:
        raise InvalidCodeObject(f"{kernarg_bytes} bytes of arguments; the limit is {MAX_KERNARG_BYTES}")
    required = tuple(_items(entry, ".reqd_workgroup_size", int))
    if len(required) not in (0, 3):
        raise InvalidCodeObject("metadata field .reqd_workgroup_size must have three numbers")
    return Kernel(
        name=symbol.name.removesuffix(".kd"),
        descriptor=symbol.address,
        entry=start,
        kind=_field(entry, ".kind", str, "normal"),
        lds_bytes=lds_bytes,
        scratch_bytes=scratch_bytes,
        kernarg_bytes=kernarg_bytes,
        kernarg_align=_field(entry, ".kernarg_segment_align", int, 16),
        wave_size=32 if properties & 1 << 10 else 64,
        dynamic_stack=bool(properties & 1 << 11),
        max_workgroup=_field(entry, ".max_flat_workgroup_size", int, 1024),
        required_workgroup=required if any(required) else None,
        uniform_workgroups=bool(_field(entry, ".uniform_work_group_size", int, 0)),
        arguments=tuple(_argument(argument, kernarg_bytes) for argument in _items(entry, ".args", dict)),
    )


def _argument(entry: dict[str, Any], kernarg_bytes: int) -> Argument:
    offset, size = _field(entry, ".offset", int), _field(entry, ".size", int)
    if offset + size > kernarg_bytes:
        raise InvalidCodeObject(f"the argument at byte {offset} ends past the {kernarg_bytes} bytes of arguments")
    return Argument(
        offset=offset,
        size=size,
        kind=_field(entry, ".value_kind", str),
        name=_field(entry, ".name", str, ""),
        type_name=_field(entry, ".type_name", str, ""),
        pointee_align=_field(entry, ".pointee_align", int, 1),
    )
