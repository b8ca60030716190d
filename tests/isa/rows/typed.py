"""Buffer loads and stores that convert: the format comes from the descriptor, or from the instruction (tbuffer)."""

import itertools
import math
from fractions import Fraction

from isa.assembly import registers
from isa.formats import F16, F32, About, field, insert, join, ones, signed
from isa.harness import WINDOW, Row
from isa.rows.access import active_lanes
from isa.rows.buffer import descriptor
from isa.rows.inputs import EVERYTHING, partial, seeded, tried, words

NUMBERS = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "FLOAT"]
# Components are named from the highest. Each has CDNA's data format, then the first of gfx1030's and gfx1100's formats.
LAYOUTS = {
    "8": (1, 1, 1),
    "16": (2, 7, 7),
    "8_8": (3, 14, 14),
    "32": (4, 20, 20),
    "16_16": (5, 23, 23),
    "10_11_11": (6, 36, 30),
    "2_10_10_10": (9, 50, 36),
    "8_8_8_8": (10, 56, 42),
    "32_32": (11, 62, 48),
    "16_16_16_16": (12, 65, 51),
    "32_32_32": (13, 72, 58),
    "32_32_32_32": (14, 75, 61),
}


def numbers(layout):
    return {"32": NUMBERS[4:], "16": NUMBERS, "10": NUMBERS[6:]}.get(layout[:2], NUMBERS[:6])


def encoded(chip, layout, number):
    """The descriptor's format field, and the assembler's name for it."""
    cdna, rdna2, rdna3 = LAYOUTS[layout]
    if chip.gcn:
        code = cdna << 3 | (7 if number == "FLOAT" else NUMBERS.index(number))
        return code, f"BUF_DATA_FORMAT_{layout},BUF_NUM_FORMAT_{number}"
    return (rdna2 if chip.generation == 10 else rdna3) + numbers(layout).index(number), f"BUF_FMT_{layout}_{number}"


def component(bits, width, number):
    value = signed(bits, width) if number[0] == "S" else bits
    if number == "FLOAT":  # the 10- and 11-bit floats are f16 without the sign and the last bits
        return F32.decode(bits) if width == 32 else F16.decode(bits << (0 if width == 16 else 15 - width))
    if number.endswith("NORM"):
        return float(max(Fraction(value, ones(width - (number[0] == "S"))), -1))
    return value if number.endswith("INT") else float(value)


def converting(chip, name, layout, number, swizzle):
    rng, store, half = seeded(name, layout, number), "store" in name, "d16" in name
    widths, count = [int(each) for each in reversed(layout.split("_"))], len(name.rsplit("_", 1)[1])
    starts, size, real = [0, *itertools.accumulate(widths)], sum(widths) // 8, F16 if half else F32
    whole = number.endswith("INT")

    def draw(width):
        """Stores get only values that the format holds exactly, and that it holds in one way."""
        bits = rng.choice((0, 1, ones(width), ones(width - 1), 1 << width - 1, *[rng.getrandbits(width)] * 5))
        unclear = math.isnan(component(bits, width, number)) or (number == "SNORM" and bits == 1 << width - 1)
        return 0 if store and unclear else bits

    def register_bits(value):
        if whole:
            return value & ones(real.width)
        if value != value:
            return real.any_nan
        return real.encode(About(value) if number.endswith("NORM") and not store and abs(value) != 1 else value)

    elements = [[draw(width) for width in widths] for _ in range(chip.lanes)]
    stored = [sum(bits << start for bits, start in zip(lane, starts, strict=False)) for lane in elements]
    room = 32 if chip.target == "gfx803" else real.width  # which gives each half a register
    data, active, records = registers("v", 8, room * count), partial(chip, rng), chip.lanes - 5
    old, held = words(chip, rng, 32 * -(-room * count // 32)), []
    typed = name.startswith("t")
    # Zero, one, or a component from 4 on. A tbuffer instruction ignores the descriptor's and fills up with zeros.
    selects = [7, 1, 0, 4] if swizzle else [4, 5, 6, 7][: len(widths)] + [0, 0, 0, int(not typed)][len(widths) :]
    for lane, element in enumerate(elements):
        values = [component(bits, width, number) for bits, width in zip(element, widths, strict=True)]
        choices = [0, 1, None, None, *values]
        parts = [register_bits(choices[select]) for select in selects[:count]]
        kept = old[lane] * (store or not chip.clears_d16)
        if "_hi_" in name:
            held.append(insert(kept, 16, 16, parts[0]))
        elif room > real.width:
            held.append(join(16, (half for part in parts for half in (part, 0))))
        else:
            held.append(join(real.width, [*parts, *[field(kept, 16 * count, 16)] * (half and count % 2)]))
    code, spelled = encoded(chip, layout, number)
    unit = 32 if chip.generation == 8 else 1  # which counts bytes
    resource = descriptor(
        chip,
        0,
        unit * (records if store else 64),
        stride=32,
        check=1,
        form=None if typed else code,
        select=join(3, selects),
    )
    text = f"{name} {data}, v2, s[4:7], {chip.no_offset}" + f" format:[{spelled}]" * typed + " idxen offset:16"
    given = {"s[4:7]": resource, "v2": list(range(chip.lanes)), "exec": active}
    if store:
        changes = {(32 * lane + 16, size): stored[lane] for lane in active_lanes(chip, active) if lane < records}
        return Row(text, {**given, data: held}, expect={"global": changes})
    memory = b"".join((bits << 128).to_bytes(32, "little") for bits in stored).ljust(WINDOW, b"\0")
    return Row(text, {**given, data: old, "global": memory}, expect={data: held})


def rows(chip):
    for name in tried(chip):
        if "buffer" not in name or "format" not in name:
            continue
        formats = [(layout, number) for layout in LAYOUTS for number in numbers(layout)]
        if "store" in name:
            formats = [each for each in formats if each[0].count("_") + 1 == len(name.rsplit("_", 1)[1])]
        if "d16" in name:  # those whose every value survives in sixteen bits
            formats = [
                (layout, number)
                for layout, number in formats
                if layout[0] == "8" or (layout[:2] == "16" and number in NUMBERS[4:]) or layout[:2] == "10"
            ]
        if name.startswith("t"):  # each format is a handler of its own
            formats = seeded(chip, name).sample(formats, min(len(formats), 8 if EVERYTHING else 1))
        elif not EVERYTHING:
            formats = seeded(chip, name).sample(formats, min(len(formats), 10))
        for layout, number in formats:
            yield converting(chip, name, layout, number, swizzle=False)
        if name.startswith("buffer_load"):
            yield converting(chip, name, "8_8_8_8", "SSCALED", swizzle=True)
