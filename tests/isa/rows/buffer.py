"""Buffer instructions: offsets, indices, swizzling and range checks, by each generation's descriptor."""

import re

from isa.assembly import registers
from isa.formats import join
from isa.harness import PRIVATE, WINDOW, Pointer, Row
from isa.rows.access import Atomic, Transfer, Where, active_lanes, atomic, contended, patterns, read, spread, transfer
from isa.rows.inputs import opcodes, partial, sampled, seeded, tried

STRUCTURED, INDEX_ONLY, UNCHECKED, RAW = range(4)  # RDNA's OOB_SELECT


def descriptor(chip, base, records, *, stride=0, check=RAW, index_stride=None, add_lane=False, form=None, select=0xFAC):
    """`index_stride` turns swizzling on, with elements of four bytes. The default format is one 32-bit value."""
    last = select | (form or (4 << 3 | 4 if chip.gcn else 20)) << 12 | add_lane << 23
    if add_lane and chip.generation in (8, 9):
        last &= ~(15 << 15)  # the data format's bits extend the stride
    if not chip.gcn:
        last |= check << 28 | (chip.generation == 10) << 24
    swizzle = 0
    if index_stride:
        swizzle = 1 << (62 if chip.generation >= 11 else 63)
        last |= (chip.generation < 9) << 19  # the element size
        last |= (index_stride.bit_length() - 4) << 21
    return Pointer(base + (stride << 48 | swizzle | records << 64 | last << 96))


def by_offset(chip, offsets, records=None):
    """With `records`, accesses that end past it are out of range, a dword at a time."""
    start = 0 if records else 16
    given = {
        "s[4:7]": descriptor(chip, 32, records or WINDOW),
        "s8": start,
        "v2": [each - 40 - start for each in offsets],
    }

    def at(lane, byte):
        return None if records and offsets[lane] - 32 + byte >= records else offsets[lane] + byte

    return Where("{}, v2, s[4:7], s8 offen offset:8", given, "global", at)


def others(chip, size, rng):
    """The ways of addressing beside a plain offset."""
    indices = rng.sample(range(64), chip.lanes)
    offsets = [rng.randrange(0, 17 - size, min(size, 4)) for _ in indices]
    both = {"v2": indices, "v3": offsets}
    for check in [STRUCTURED] + [INDEX_ONLY] * (not chip.gcn):
        given = {
            "s[4:7]": descriptor(chip, 32, 50 * (48 if chip.generation == 8 else 1), stride=48, check=check),
            **both,
        }

        def indexed(lane, byte):
            return 40 + 48 * indices[lane] + offsets[lane] + byte if indices[lane] < 50 else None

        yield Where(f"{{}}, v[2:3], s[4:7], {chip.no_offset} idxen offen offset:8", given, "global", indexed)
    given = {"s[4:7]": descriptor(chip, 32, WINDOW, stride=20, check=STRUCTURED), "v2": indices, "s8": 4}
    yield Where("{}, v2, s[4:7], s8 idxen", given, "global", lambda lane, byte: 36 + 20 * indices[lane] + byte)
    given = {"s[4:7]": descriptor(chip, 32, WINDOW, stride=24, check=UNCHECKED, add_lane=True)}
    yield Where(
        f"{{}}, off, s[4:7], {chip.no_offset} offset:4", given, "global", lambda lane, byte: 36 + 24 * lane + byte
    )
    for group in (8, 32) if size <= 4 else ():  # a swizzled access is at most one element

        def swizzled(lane, byte, group=group):
            (outer, inner), (element, rest) = divmod(indices[lane], group), divmod(offsets[lane] + byte, 4)
            return 32 + (outer * 16 + element * 4) * group + inner * 4 + rest

        given = {"s[4:7]": descriptor(chip, 32, WINDOW, stride=16, check=INDEX_ONLY, index_stride=group), **both}
        yield Where(f"{{}}, v[2:3], s[4:7], {chip.no_offset} idxen offen", given, "global", swizzled)
    if chip.generation == 7:  # the descriptor's size does not count
        given = {"s[4:7]": descriptor(chip, -(1 << 33), 0), "v[2:3]": [(1 << 33) + 32 * each for each in indices]}
        yield Where("{}, v[2:3], s[4:7], 4 addr64 offset:8", given, "global", lambda n, at: 12 + 32 * indices[n] + at)
    if not chip.architected_scratch:
        text = "{}, v3, s[80:83], s8 offen offset:8"  # the scalar offset counts bytes of the whole wave
        given = {"v3": offsets, "s8": 16 * chip.lanes}
        yield Where(text, given, "scratch", lambda lane, byte: PRIVATE * lane + 24 + offsets[lane] + byte)


def transfers(chip, name):
    size, rng = Transfer.of(name).size, seeded(name)
    for pattern, active in patterns(chip, name):
        if pattern != "unaligned":
            yield transfer(chip, name, by_offset(chip, spread(chip, rng, size, pattern)), active, rng)
    offsets = spread(chip, rng, size, "contiguous")
    yield transfer(chip, name, by_offset(chip, offsets, 32 + 20 * size + 4), -1, rng)
    # Compilers turn a lane off by giving it a huge offset.
    far = [each | (lane % 2) << 31 for lane, each in enumerate(offsets)]
    yield transfer(chip, name, by_offset(chip, far, 0x7FFF_FF00 - 64), -1, rng)
    for where in others(chip, size, rng):
        if sampled(0.2, chip, name, where.text) or "addr64" in where.text:
            yield transfer(chip, name, where, partial(chip, rng), rng)


def atomics(chip, name):
    kind, rng = Atomic.of(name), seeded(name)
    data = registers("v", 8, kind.type.width * kind.operands)
    where = by_offset(chip, spread(chip, rng, 8, "scattered"), records=1824)
    text = f"{name} {where.text.format(data)}"
    if "blind" not in opcodes(chip.target)[name]["mubuf"]:
        yield from atomic(chip, name, where, text + chip.returning, 8)
    if kind.operation not in ("csub", "subclamp", "condsub") and (kind.operation == "add" or sampled(0.15, chip, name)):
        yield from atomic(chip, name, where, text, None)
        yield from contended(chip, name, by_offset(chip, spread(chip, rng, 8, "shared")), text)


def to_lds(chip, name):
    kind, rng = Transfer.of(name), seeded(name)
    where = by_offset(chip, spread(chip, rng, 4, "scattered"), records=1824)
    memory, active = rng.randbytes(WINDOW), partial(chip, rng)
    size, step = (4, 4) if kind.size <= 4 else (kind.size, 16)
    loaded = {
        (264 + step * n, size): kind.loaded(read(memory, where, n, kind.size)) for n in active_lanes(chip, active)
    }
    given = {**where.given, "global": memory, "exec": active, "m0": 256}
    return Row(f"{name} {where.text.removeprefix('{}, ')} lds", given, expect={"lds": loaded})


def rows(chip):
    for name in tried(chip):
        if name.startswith("buffer_atomic"):
            yield from atomics(chip, name)
        elif re.match("buffer_(load|store)_(?!.*(format|lds))", name):
            yield from transfers(chip, name)
    data, active = seeded("lds").randbytes(WINDOW), partial(chip, seeded("lds"))
    copied = {(40 + 4 * n, 4): join(8, data[264 + 4 * n :][:4]) for n in active_lanes(chip, active)}
    given = {"s[4:7]": descriptor(chip, 32, WINDOW, stride=4, add_lane=True), "lds": data, "m0": 256, "exec": active}
    yield Row("buffer_store_lds_dword s[4:7], 0 offset:8 lds", given, expect={"global": copied})
    if chip.generation < 11:
        yield from (to_lds(chip, f"buffer_load_{size}") for size in ("dword", "ubyte", "ushort"))
    if chip.target == "gfx950":
        yield from (to_lds(chip, f"buffer_load_dwordx{count}") for count in (3, 4))
