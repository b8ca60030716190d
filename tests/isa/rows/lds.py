"""LDS: loads and stores with one address and two, atomics with and without a result, and the counters."""

import re

from isa.assembly import registers
from isa.formats import join, split
from isa.harness import WINDOW, Row
from isa.rows.access import Atomic, Transfer, Where, active_lanes, atomic, contended, patterns, spread, transfer
from isa.rows.inputs import partial, seeded, tried, words


def addressing(offsets, store, step=40):
    text = ("v2, {}" if store else "{}, v2") + f" offset:{step}"
    return Where(text, {"v2": [each - step for each in offsets]}, "lds", lambda lane, at: offsets[lane] + at)


def transfers(chip, name):
    kind, rng = Transfer.of(name), seeded(name)
    for pattern, active in patterns(chip, name):
        yield transfer(chip, name, addressing(spread(chip, rng, kind.size, pattern), kind.store), active, rng)
    # The sum of address and offset wraps: compilers fold offsets whatever the sign of the base.
    yield transfer(chip, name, addressing(spread(chip, rng, kind.size, "scattered"), kind.store, 0xFFF0), -1, rng)


def two_addresses(chip, name):
    size, rng = int(name[-2:]) // 8, seeded(name)
    unit = size * (64 if re.search("st(ride)?64", name) else 1)
    first, second = (5, 2) if unit > size else (255, 130)
    loads, stores = not re.search("_(write|store_)", name), not re.search("_(read|load)", name)
    result, sources = registers("v", 4, 16 * size), [registers("v", at, 8 * size) for at in (8, 12)]
    text = f"{name} {', '.join([result] * loads + ['v2'] + sources * stores)} offset0:{first} offset1:{second}"
    for active, order in [(-1, range(64)), (partial(chip, rng), rng.sample(range(64), 64))]:
        memory, data = rng.randbytes(WINDOW), [words(chip, rng, 8 * size) for _ in sources]
        places = [[size * order[lane] + unit * step for step in (first, second)] for lane in range(chip.lanes)]
        given = {
            "lds": memory,
            "exec": active,
            "v2": [size * each for each in order],
            **dict(zip(sources, data, strict=True)),
        }
        expect = {}
        if loads:
            expect[result] = [join(8, b"".join(memory[at : at + size] for at in pair)) for pair in places]
        if stores:
            expect["lds"] = {(places[n][k], size): data[k][n] for n in active_lanes(chip, active) for k in (0, 1)}
        yield Row(text, given, expect=expect)


def atomics(chip, name):
    kind, rng = Atomic.of(name), seeded(name)
    width, returns = kind.type.width, "_rtn" in name
    data = [registers("v", 8 + at * width // 32, width) for at in range(kind.operands)]
    where = addressing(spread(chip, rng, 8, "scattered"), True)
    text = f"{name} " + f"{registers('v', 0, width)}, " * returns + where.text.format(", ".join(data))
    yield from atomic(chip, name, where, text, 0 if returns else None)
    if not returns:
        yield from contended(chip, name, addressing(spread(chip, rng, 8, "shared"), True), text)


def within_lds(chip, name):
    """The operand is a signed count of dwords away: in the offset, or in the address if the offset's top bit is set."""
    kind = Atomic.of(name)
    size, inputs = kind.type.width // 8, kind.inputs(192)
    for start, distance, offset in [(0, 256, 256), (64, -256, 0x8000 - 256), (128, -128, 0x8000)]:
        memory, chunk = bytearray(WINDOW), inputs[start:][: chip.lanes]
        places = [2048 + 8 * lane for lane in range(chip.lanes)]
        for at, (old, operand) in zip(places, chunk, strict=True):
            memory[at : at + size] = old.to_bytes(size, "little")
            memory[at + 4 * distance : at + 4 * distance + size] = operand.to_bytes(size, "little")
        addresses = [at | distance << 17 if offset == 0x8000 else at for at in places]
        changes = {(at, size): kind.apply(*bits) for at, bits in zip(places, chunk, strict=True)}
        yield Row(f"{name} v2 offset:{offset}", v2=addresses, lds=bytes(memory), expect={"lds": changes})


def rows(chip):
    some = partial(chip, seeded("lds"))
    for name in tried(chip):
        if not name.startswith("ds_"):
            continue
        if re.search("(read|write|xchg)2|_2addr", name):
            yield from two_addresses(chip, name)
        elif "_src2_" in name:
            yield from within_lds(chip, name)
        elif "_tr_" in name:
            continue
        elif "addtid" in name:
            where = Where("{} offset:300", {"m0": 0x1C_0040}, "lds", lambda lane, at: 364 + 4 * lane + at)
            yield transfer(chip, name, where, some, seeded(name))
        elif re.match("ds_(read|write|load|store)_", name):
            yield from transfers(chip, name)
        elif re.search(r"_([uibf](32|64)|b?f16)$", name) and not re.search("permute|swizzle|bvh", name):
            yield from atomics(chip, name)
    for name, sign in (("ds_append", 1), ("ds_consume", -1)):
        expect = {"v0": 1000, "lds": {(80, 4): 1000 + sign * some.bit_count()}}
        yield Row(f"{name} v0 offset:16", m0=64, exec=some, lds=bytes(80) + bytes(split(1000, 8, 4)), expect=expect)
