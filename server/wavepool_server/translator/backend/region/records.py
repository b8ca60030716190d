"""Joins accesses to neighbouring fields of each lane's record, so that they move as one piece of up to 16 bytes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import chain, groupby, pairwise, product
from typing import NamedTuple

from ....ir.graph import Node
from ....ir.ops import Op
from ....ir.values import U32, U64, Value
from ....isa.block import Space
from ...host import CHUNK
from ...rewrite.folding import is_constant
from .guards import spans
from .parts import Located, Part

_PIECE = 16  # bytes


class Field(NamedTuple):
    offset: int
    size: int
    data: Sequence[Node] = ()  # of a store

    @property
    def end(self) -> int:
        return self.offset + self.size


def pieces_to_load(parts: Iterable[Part]) -> dict[tuple[object, int, Field], Field]:
    """By a part's key, chunk and field: the piece that holds that, where it holds others too."""
    records, found = defaultdict(set), dict[tuple[object, int, Field], Field]()
    for part in parts:
        if part.transfer.op is Op.LOAD and part.is_in_record and part.transfer.size >= 4:
            records[part.key, part.chunk].add(Field(part.offset, part.transfer.size))
    for record, fields in records.items():
        groups: list[list[Field]] = []
        for field in sorted(fields):
            if not groups or field.end > groups[-1][0].offset + _PIECE or (field.offset - groups[-1][0].offset) % 4:
                groups.append([])
            groups[-1].append(field)
        for group in (each for each in groups if len(each) > 1):
            piece = Field(group[0].offset, max(field.end for field in group) - group[0].offset)
            found |= {(*record, field): piece for field in group}
    return found


def go_on(stores: Sequence[Located], coming: Sequence[Part]) -> bool:
    """Whether more fields of the stores' records are about to be stored, and all is simple enough for `apart`."""
    waiting = [part for part, _ in stores]
    keys = {part.key for part in waiting if part.is_in_record}
    return any(part.transfer.op is Op.STORE and part.key in keys for part in coming) and all(
        part.form and part.transfer.space == Space.GLOBAL and is_constant(part.effect.where, 1)
        for part in (*waiting, *coming)
    )


def apart(loads: Iterable[Located], stores: Iterable[Located]) -> Iterator[Node]:
    """Conditions that loads read nothing that waiting stores will write. They compare host addresses, since memory can
    have two of the GPU's."""

    def extents(accesses: Iterable[Located]) -> Iterable[tuple[Node, tuple[int, int]]]:
        return spans(
            (at.start.node, (at.further, at.further + part.stride * (CHUNK - 1) + part.transfer.size))
            for part, at in accesses
            if part.transfer.space == Space.GLOBAL
        ).items()

    for (load, (first, end)), (store, (least, limit)) in product(extents(loads), extents(stores)):
        yield (Value(load, U64) - Value(store, U64) + (end - least) >= end - first + limit - least).node


def joined(stores: Sequence[Located], conditions: list[Node] | None) -> Iterator[Located]:
    """In order; but stores that follow each other to the fields of one record go a chunk at a time, in pieces.

    Where a wave spans rows of an image, that takes `conditions` that they lie apart.
    """
    by_transfer = [list(each) for _, each in groupby(stores, lambda store: store[0].transfer)]
    for _, alike in groupby(by_transfer, lambda each: [(store[0].chunk, store[0].key) for store in each]):
        transfers = list(alike)
        chunks = list(zip(*transfers, strict=True))
        fields = [
            sorted((Field(p.offset, p.transfer.size, p.effect.data) for p, _ in each), key=_start) for each in chunks
        ]
        rows = _rows(chunks, fields) if len(transfers) > 1 else []
        if not rows or (len(rows) > 1 and conditions is None):
            yield from chain.from_iterable(transfers)
            continue
        for (_, end), (start, _) in pairwise(rows):
            assert conditions is not None
            conditions.append((end <= start).node)
        for ((part, at), *_), own in zip(chunks, fields, strict=True):
            for piece in _pieces_to_store(own, three=part.stride == 3 and is_constant(part.effect.where, 1)):
                effect = part.effect._replace(access=part.effect.access._replace(size=piece.size), data=[*piece.data])
                yield part._replace(effect=effect), at._replace(further=at.further + piece.offset - part.offset)


def _start(field: Field) -> int:
    return field.offset


def _rows(chunks: Sequence[Sequence[Located]], fields: Sequence[Sequence[Field]]) -> list[tuple[Value, Value]]:
    """If all lanes store the same fields of rows of records, and no byte of a row twice: the host addresses at which
    each row starts and ends. Within a row any order will do."""
    stride, rows, following = chunks[0][0][0].stride, list[tuple[Value, Value]](), None
    for stores, own in zip(chunks, fields, strict=True):
        (part, at), least = stores[0], own[0].offset
        if not all(each.is_in_record and each.stride == stride for each, _ in stores):
            return []
        if own[-1].end - least > stride or any(a.end > b.offset for a, b in pairwise(own)):
            return []
        assert part.form
        start = at.start + (at.further + least - part.offset)
        first = rows.pop()[0] if following == (part.form.base, least) else start
        rows.append((first, start + CHUNK * stride))
        following = part.form.base, least + CHUNK * stride
    return rows


def _pieces_to_store(fields: list[Field], *, three: bool) -> Iterator[Field]:
    """`three` is whether a piece may have three bytes."""
    while fields:
        first, count = fields[0], 1
        for length, (before, field) in enumerate(pairwise(fields), 2):
            size, is_small = field.end - first.offset, first.size < 4
            if field.offset != before.end or size > (4 if is_small else _PIECE) or (field.size < 4) != is_small:
                break
            count = length if size != 3 or three else count
        some, fields = fields[:count], fields[count:]
        data = [dword for field in some for dword in field.data]
        if first.size < 4 and count > 1:
            parts = (Value(each.data[0], U32) & (1 << 8 * each.size) - 1 for each in some)
            shifts = (8 * (each.offset - first.offset) for each in some)
            data = [reduce(Value.__or__, map(Value.__lshift__, parts, shifts)).node]
        yield Field(first.offset, some[-1].end - first.offset, data)
