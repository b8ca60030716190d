"""Conversions to and from OCP's small floats, plain, scaled and stochastic, and dot products of them."""

import math
import re

from isa.assembly import registers
from isa.formats import BF16, DEFAULT, F16, F32, SMALL, Mode, insert, join, one_of, ones, split
from isa.harness import Row
from isa.rows.floats import dot, moved
from isa.rows.inputs import seeded, tried, words

WIDE = {"f32": F32, "f16": F16, "bf16": BF16}
CONVERSION = re.compile(r"v_cvt_(scalef32_)?(sr_)?(pk_|pk32_|2xpk16_)?([a-z]+\d+)_([a-z]+\d+)")
COUNTS = {None: 1, "pk_": 2, "pk32_": 32, "2xpk16_": 32}


def scales(chip, rng):
    """Each lane's scale and its register, of which only the exponent counts."""
    powers = [0, -127, 127, None] + [rng.randint(-6, 6) for _ in range(chip.lanes - 4)]
    bits = [rng.getrandbits(32) & 0x807F_FFFF | (255 if n is None else 127 + n) << 23 for n in powers]
    return [math.nan if n is None else 2.0**n for n in powers], bits


def near(small, wide, rng, scale):
    """Bits of a value around the small format's range: one of its own, a tie between two, or any."""
    if rng.random() < 0.1 or scale != scale:
        return rng.choice(wide.edges)
    below = rng.randrange(small.limit)
    low, high = small.sizes[below : below + 2]
    return wide.encode(rng.choice((-1, 1)) * scale * rng.choice((low, high, (low + high) / 2, rng.uniform(low, high))))


def half(chip, high=0):
    return (".l", ".h")[high] if chip.generation == 12 else ""


def narrowing(chip, name, part, mode):
    scaled, stochastic, pack, to, source = CONVERSION.fullmatch(name).groups()
    small, wide, count, rng = SMALL[to], WIDE[source], COUNTS[pack], seeded(name, part)
    factors, scale_bits = scales(chip, rng) if scaled else ([1.0] * chip.lanes, None)
    inputs = [[near(small, wide, rng, factor) for _ in range(count)] for factor in factors]
    apart = 2 if pack == "2xpk16_" or (pack == "pk_" and wide is F32 and not stochastic) else 1
    given = {
        registers("v", 16 + 16 * n, wide.width * count // apart): [join(wide.width, each[n::apart]) for each in inputs]
        for n in range(apart)
    }
    given |= ({"v8": words(chip, rng)} if stochastic else {}) | ({"v9": scale_bits} if scaled else {})
    sources, codes = list(given), []
    for lane, factor in enumerate(factors):
        noise, lane_codes = given["v8"][lane] if stochastic else 0, []
        for bits in inputs[lane]:
            value = wide.decode(bits) / factor
            lane_codes.append(small.encode_stochastically(value, noise) if stochastic else small.encode(value, mode))
            noise = (noise << 1 ^ 197 * (noise >> 31)) & ones(32)
        codes.append(join(small.width, lane_codes))
    width = small.width * count
    result, tail = registers("v", 0, width), ""
    if width < 32:
        part %= 32 // width
        given["v0"] = words(chip, rng)
        codes = [insert(old, width * part, width, each) for old, each in zip(given["v0"], codes, strict=True)]
        chosen = [0, 0, part % 2, part // 2] if width == 8 else [0] * len(sources) + [part]
        tail = f" op_sel:{chosen}" if chip.gcn else f" byte_sel:{part}" * (width == 8)
    text = f"{name} {result}{half(chip, part) if width == 16 else ''}, {', '.join(sources)}{tail}"
    return Row(text, given, expect={result: codes}, mode=DEFAULT if stochastic else mode)


def widening(chip, name, part):
    scaled, _, pack, to, source = CONVERSION.fullmatch(name).groups()
    small, wide, count, rng = SMALL[source], WIDE[to], COUNTS[pack], seeded(name, part)
    factors, scale_bits = scales(chip, rng) if scaled else ([1.0] * chip.lanes, 0)
    width = small.width * count
    held, part = words(chip, rng, max(width, 32)), part % max(32 // width, 1)
    if width <= 16:
        held[4:10] = [code * 0x0101_0101 for code in (0x7F, 0xFF, 0x80, 0x7C, 0x7E, 1)]
    values = [
        [moved(wide, small.decode(code) * factor) for code in split(bits >> width * part, small.width, count)]
        for bits, factor in zip(held, factors, strict=True)
    ]
    outcomes = [join(wide.width, map(wide.encode, each)) for each in values]
    result, source = registers("v", 16, wide.width * count), registers("v", 0, width)
    given = {source: held, "v9": scale_bits}
    if not scaled and chip.gcn:
        text = f"{name}_sdwa {result}, v0 src0_sel:{'BYTE' if width == 8 else 'WORD'}_{part}"
    elif not scaled:
        text = f"{name}_e64 {result}, v0" + (f" byte_sel:{part}" if width == 8 else half(chip, part))
    else:
        high = part % 2 * (wide.width * count == 16)
        text = f"{name} {result}, {source}, v9" + f" op_sel:[{part % 2},{part // 2},{high}]" * (width < 32)
        if wide.width * count == 16:
            given[result] = words(chip, rng)
            outcomes = [insert(old, 16 * high, 16, each) for old, each in zip(given[result], outcomes, strict=True)]
    return Row(text, given, expect={result: outcomes})


def stochastic_half(chip, name, high):
    """No noise cuts a value short, the most takes it to the next, and any other does either."""
    t, rng = WIDE[name.split("_")[3]], seeded(name)
    sizes = [t.encode(rng.uniform(-100, 100)) for _ in range(chip.lanes)]
    values = [F32.encode((t.decode(each) + t.decode(each + 1)) / 2) for each in sizes]
    noise = [(0, ones(32), rng.getrandbits(32))[lane % 3] for lane in range(chip.lanes)]
    outcomes = [(each, each + 1, one_of(each, each + 1))[lane % 3] for lane, each in enumerate(sizes)]
    expect = {"v0": [insert(0x1234_5678, 16 * high, 16, each) for each in outcomes]}
    return Row(f"{name} v0, v1, v2 op_sel:[0,0,{high}]", v0=0x1234_5678, v1=values, v2=noise, expect=expect)


def dot_product(chip, name):
    rng, types = seeded(name), [SMALL[each] for each in name.split("_")[3:]]
    a, b = ([[rng.randint(-4, 4) / 2 for _ in range(4)] for _ in range(chip.lanes)] for _ in types)
    given = {
        f"v{n}": [join(8, map(t.encode, each)) for each in x] for n, t, x in zip((1, 2), types, (a, b), strict=True)
    }
    sums = [F32.encode(dot(x, y, -3.0)) for x, y in zip(a, b, strict=True)]
    return Row(f"{name} v0, v1, v2, v3 neg_lo:[0,0,1]", given, v3=F32.encode(3.0), expect={"v0": sums})


def rows(chip):
    for name in tried(chip) if chip.target != "gfx942" else ():
        match, parts = CONVERSION.fullmatch(name), (1, 2) if "pk32" not in name else (0,)
        if name.startswith("v_dot4_f32"):
            yield dot_product(chip, name)
        elif match and match[4] in SMALL:
            yield from (narrowing(chip, name, part, Mode(f16_overflow=part // 2)) for part in parts)
        elif match and match[5] in SMALL:
            yield from (widening(chip, name, part) for part in parts)
        elif match and match[2]:
            yield from (stochastic_half(chip, name, high) for high in (0, 1))
