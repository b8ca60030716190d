"""Parses AMDGPU code objects, versions 2 to 6, without mapping or running anything.

Addresses are relative to the load base. Whatever `parse` returns lies inside the image, so the loader need not check.
"""

import struct
from dataclasses import dataclass
from typing import NamedTuple

from wavepool.errors import InvalidCodeObject
from wavepool_server.loader import layout, metadata, relocatable
from wavepool_server.loader.elf import EM_AMDGPU, Elf
from wavepool_server.loader.layout import Relocation, Segment, Symbol
from wavepool_server.loader.metadata import Fields
from wavepool_server.loader.names import demangle, plain_name
from wavepool_server.loader.target_id import TargetId

MAX_KERNARG_BYTES = 1 << 20

_ET_REL, _ET_DYN = 1, 3
_OS_ABI_HSA = 64
_DESCRIPTOR = struct.Struct("<III4xq32xH6x")
# Version 2's amd_kernel_code_t. All that a wave's start depends on is at the same offset as in a descriptor.
_HEADER = struct.Struct("<16xq32xIII4xQ176x")

_HOST_MACHINES = {3: "x86", 21: "ppc64", 62: "x86-64", 183: "AArch64", 190: "NVIDIA CUDA", 243: "RISC-V"}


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
    vgprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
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


def describe_machine(elf: Elf) -> str:
    return _HOST_MACHINES.get(elf.machine, f"machine {elf.machine}")


def parse(data: bytes | memoryview) -> CodeObject:
    """Raises InvalidCodeObject, and nothing else, for any input that is not a loadable code object."""
    elf = Elf(memoryview(data))
    _check_header(elf)
    elf, segments, symbols, relocations, notes = (relocatable.link if elf.type == _ET_REL else layout.of_shared_object)(
        elf
    )
    entries, printf_formats = metadata.read(notes)
    kernels = _kernels(entries, symbols, segments)
    for name, kernel in kernels.items():
        if name in symbols and (symbol := symbols[name]).has_header:  # the function is what follows the header
            size = max(0, symbol.address + symbol.size - kernel.entry)
            symbols[name] = symbol._replace(address=kernel.entry, size=size)
    return CodeObject(
        elf=elf,
        version=elf.abi_version + 2,
        target=TargetId.of_object(elf).processor,
        size=segments[-1].address + segments[-1].size,
        segments=segments,
        symbols=symbols,
        relocations=relocations,
        kernels=kernels,
        printf_formats=tuple(printf_formats),
    )


def _check_header(elf: Elf) -> None:
    if elf.machine != EM_AMDGPU:
        raise InvalidCodeObject(f"a host object for {describe_machine(elf)}, not an AMDGPU code object")
    if elf.os_abi != _OS_ABI_HSA:
        raise InvalidCodeObject(f"built for OS ABI {elf.os_abi}, not for HSA: use the triple amdgcn-amd-amdhsa")
    if elf.type not in (_ET_REL, _ET_DYN):
        raise InvalidCodeObject(f"ELF type {elf.type}, but a code object is a shared or relocatable object")
    if elf.abi_version > 4:
        raise InvalidCodeObject(f"code object version {elf.abi_version + 2}; versions 2 to 6 are supported")


def _kernels(described: list[Fields], symbols: dict[str, Symbol], segments: tuple[Segment, ...]) -> dict[str, Kernel]:
    entries = {entry.get(".symbol", str): entry for entry in described}
    for name, symbol in symbols.items():
        if symbol.has_header or (name.endswith(".kd") and symbol.exported and symbol.size == _DESCRIPTOR.size):
            entries.setdefault(name, Fields({}))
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


def _descriptor(symbol: Symbol, segments: tuple[Segment, ...]) -> tuple[int, ...]:
    if not symbol.has_header:
        return _DESCRIPTOR.unpack(layout.stored(segments, symbol.address, _DESCRIPTOR.size, "its descriptor"))
    header = layout.stored(segments, symbol.address, _HEADER.size, "its header")
    distance, properties, scratch_bytes, lds_bytes, kernarg_bytes = _HEADER.unpack(header)
    if properties >> 7 & 7:
        raise InvalidCodeObject("it asks for the grid's workgroup counts in registers, which hardware does not provide")
    dynamic_stack = properties >> 20 & 1
    if properties >> 17 & 3 != 1 and (scratch_bytes or dynamic_stack):
        raise InvalidCodeObject("its private_element_size is not 4 bytes, the only one that is supported")
    return lds_bytes, scratch_bytes, kernarg_bytes, distance, properties & 0x7FF | dynamic_stack << 11


def _kernel(entry: Fields, symbol: Symbol, segments: tuple[Segment, ...]) -> Kernel:
    lds_bytes, scratch_bytes, kernarg_bytes, distance, properties = _descriptor(symbol, segments)
    start = symbol.address + distance
    if start % 4 or not any(s.executable and s.address <= start < s.address + s.size for s in segments):
        raise InvalidCodeObject(f"its entry point, {start:#x}, is not at an instruction")
    # A descriptor may leave the size at 0, for "unspecified".
    kernarg_bytes = max(kernarg_bytes, entry.get(".kernarg_segment_size", int, 0))
    if kernarg_bytes > MAX_KERNARG_BYTES:
        raise InvalidCodeObject(f"{kernarg_bytes} bytes of arguments; the limit is {MAX_KERNARG_BYTES}")
    required = tuple(entry.items(".reqd_workgroup_size", int))
    if len(required) not in (0, 3):
        raise InvalidCodeObject("metadata field .reqd_workgroup_size must have three numbers")
    return Kernel(
        name=symbol.name.removesuffix(".kd"),
        descriptor=symbol.address,
        entry=start,
        kind=entry.get(".kind", str, "normal"),
        lds_bytes=lds_bytes,
        scratch_bytes=scratch_bytes,
        kernarg_bytes=kernarg_bytes,
        kernarg_align=entry.get(".kernarg_segment_align", int, 16),
        wave_size=32 if properties & 1 << 10 else 64,
        dynamic_stack=bool(properties & 1 << 11),
        max_workgroup=entry.get(".max_flat_workgroup_size", int, 1024),
        required_workgroup=required if any(required) else None,
        uniform_workgroups=bool(entry.get(".uniform_work_group_size", int, 0)),
        vgprs=entry.get(".vgpr_count", int, 0),
        sgprs=entry.get(".sgpr_count", int, 0),
        vgpr_spills=entry.get(".vgpr_spill_count", int, 0),
        sgpr_spills=entry.get(".sgpr_spill_count", int, 0),
        arguments=tuple(_argument(argument, kernarg_bytes) for argument in entry.items(".args", Fields)),
    )


def _argument(entry: Fields, kernarg_bytes: int) -> Argument:
    offset, size = entry.get(".offset", int), entry.get(".size", int)
    if offset + size > kernarg_bytes:
        raise InvalidCodeObject(f"the argument at byte {offset} ends past the {kernarg_bytes} bytes of arguments")
    return Argument(
        offset=offset,
        size=size,
        kind=entry.get(".value_kind", str),
        name=entry.label(".name"),
        type_name=entry.label(".type_name"),
        pointee_align=entry.get(".pointee_align", int, 1),
    )
