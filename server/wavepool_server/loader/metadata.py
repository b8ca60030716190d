"""Reads a code object's notes. Metadata is MessagePack from version 3 on, and YAML in version 2."""

import re
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import msgpack
import yaml

from wavepool.errors import InvalidCodeObject
from wavepool_server.loader.elf import cut, record, text

MAX_METADATA_BYTES = 32 << 20
MAX_METADATA_CONTAINERS = 1 << 19

_MAX_YAML_DEPTH = 16
_NOTE = struct.Struct("<III")
_MESSAGE_PACK, _YAML = (b"AMDGPU\0", 32), (b"AMD\0", 10)

_Value = TypeVar("_Value")


class Fields:
    """One map of the metadata. Vendors may add anything, so only what is asked for is checked."""

    def __init__(self, entries: Mapping[str, object]) -> None:
        self._entries = entries

    def get(self, key: str, kind: type[_Value], default: _Value | None = None) -> _Value:
        value = self._entries.get(key)
        return _checked(key, default if value is None else value, kind)

    def items(self, key: str, kind: type[_Value]) -> list[_Value]:
        return [_checked(key, item, kind) for item in self.get(key, list, [])]

    def label(self, key: str) -> str:
        """A name that only people read. Assemblers turn some into other types: an argument `N` becomes false."""
        value = self._entries.get(key)
        return value if isinstance(value, str) else ""


class Metadata(NamedTuple):
    kernels: list[Fields]
    printf_formats: list[str]


def read(note_sections: Sequence[memoryview]) -> Metadata:
    """Joined over the notes: linking several objects leaves one for each."""
    if sum(map(len, note_sections)) > MAX_METADATA_BYTES:
        raise InvalidCodeObject(f"more than {MAX_METADATA_BYTES} bytes of metadata")
    metadata, reader = Metadata([], []), _Reader()
    for kind, note in notes(note_sections):
        if kind in (_MESSAGE_PACK, _YAML):
            try:
                document = reader.message_pack(note) if kind == _MESSAGE_PACK else reader.yaml(note)
            except (ValueError, msgpack.UnpackException, yaml.YAMLError) as error:
                raise InvalidCodeObject(f"the metadata cannot be read: {error or type(error).__name__}") from None
            if not isinstance(document, Fields):
                raise InvalidCodeObject("the metadata is not a map")
            document = _upgraded(document) if kind == _YAML else document
            metadata.kernels.extend(document.items("amdhsa.kernels", Fields))
            metadata.printf_formats.extend(document.items("amdhsa.printf", str))
    return metadata


def notes(sections: Iterable[memoryview]) -> Iterator[tuple[tuple[bytes, int], memoryview]]:
    """Each note's owner and type, and its contents."""
    for section in sections:
        at = 0
        while at < len(section):
            name_size, size, kind = record(_NOTE, section, at, "a note's header")
            name = cut(section, at + _NOTE.size, name_size, "a note's name")
            at += _NOTE.size + (name_size + 3 & ~3)
            yield (bytes(name), kind), cut(section, at, size, "a note")
            at += size + 3 & ~3


def _checked(key: str, value: object, kind: type[_Value]) -> _Value:
    if kind is int and isinstance(value, _Scalar) and value.isascii() and value.isdigit() and len(value) <= 10:
        value = int(value)
    if not isinstance(value, kind) or (isinstance(value, int) and not 0 <= value < 1 << 32):
        raise InvalidCodeObject(f"metadata field {key} is missing or is not a valid {_KINDS[kind]}")
    return value


class _Scalar(str):
    """YAML's, which is a number or a string according to what the field should be."""


_KINDS: dict[type, str] = {int: "number", str: "string", list: "list", Fields: "map"}


class _Reader:
    """Builds documents of bounded size."""

    def __init__(self) -> None:
        self._containers = 0

    def message_pack(self, note: memoryview) -> object:
        return msgpack.unpackb(
            note,
            object_pairs_hook=self._map,
            list_hook=self._count,
            ext_hook=lambda code, data: None,
            strict_map_key=False,
            unicode_errors="replace",
            max_array_len=1 << 16,
            max_map_len=1 << 16,
        )

    def yaml(self, note: memoryview) -> object:
        """From the parser's events, since a loader would follow aliases and recurse without limit."""
        nested: list[list[object]] = [[]]
        for event in yaml.parse(text(note).rstrip("\0"), yaml.CBaseLoader):
            if isinstance(event, yaml.ScalarEvent):
                nested[-1].append(_Scalar(event.value))
            elif isinstance(event, yaml.CollectionStartEvent):
                nested.append([])
            elif isinstance(event, yaml.CollectionEndEvent):
                items = nested.pop()
                is_map = isinstance(event, yaml.MappingEndEvent)
                nested[-1].append(
                    self._map(zip(items[::2], items[1::2], strict=True)) if is_map else self._count(items)
                )
            if isinstance(event, yaml.AliasEvent) or len(nested) > _MAX_YAML_DEPTH:
                raise ValueError(f"it has an alias, or is nested more than {_MAX_YAML_DEPTH} deep")
        return next(iter(nested[0]), None)

    def _map(self, pairs: Iterable[tuple[object, object]]) -> Fields:
        return self._count(Fields({key: value for key, value in pairs if isinstance(key, str)}))

    def _count(self, container: _Value) -> _Value:
        self._containers += 1
        if self._containers > MAX_METADATA_CONTAINERS:
            raise ValueError(f"more than {MAX_METADATA_CONTAINERS} maps and arrays")
        return container


def _upgraded(document: Fields) -> Fields:
    """Version 2's metadata, under the later names."""
    kernels = []
    for kernel in document.items("Kernels", Fields):
        properties, attributes = (kernel.get(key, Fields, Fields({})) for key in ("CodeProps", "Attrs"))
        arguments, end = [], 0
        for argument in kernel.items("Args", Fields):
            offset, size = end + -end % max(argument.get("Align", int), 1), argument.get("Size", int)
            end = offset + size
            entries = {
                ".offset": offset,
                ".size": size,
                ".value_kind": _value_kind(argument.get("ValueKind", str)),
                ".name": argument.label("Name"),
                ".type_name": argument.label("TypeName"),
                ".pointee_align": argument.get("PointeeAlign", int, 1),
            }
            arguments.append(Fields(entries))
        entries = {
            ".symbol": kernel.get("Name", str),
            ".args": arguments,
            ".kernarg_segment_size": properties.get("KernargSegmentSize", int, 0),
            ".kernarg_segment_align": properties.get("KernargSegmentAlign", int, 16),
            ".max_flat_workgroup_size": properties.get("MaxFlatWorkGroupSize", int, 0) or 1024,
            ".reqd_workgroup_size": attributes.items("ReqdWorkGroupSize", int),
        }
        kernels.append(Fields(entries))
    return Fields({"amdhsa.kernels": kernels, "amdhsa.printf": document.items("Printf", str)})


def _value_kind(name: str) -> str:
    """`HiddenGlobalOffsetX` is `hidden_global_offset_x`."""
    return re.sub("(?<=.)(?=[A-Z])", "_", name.replace("MultiGrid", "Multigrid")).lower()
