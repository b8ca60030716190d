"""v_div_scale, and the sequence that compilers build around it, which must give the correctly rounded quotient."""

import math
from fractions import Fraction

from isa.assembly import registers
from isa.formats import ANY, F32, F64, FLUSHING, scale
from isa.harness import Row
from isa.rows.inputs import cases, mask, partial, seeded


def scaling(t, value, below, above):
    """(result, flag), as AMD measured on gfx1100 (ROCm/rocm-systems, pull request 11613).

    The manuals' pseudocode has the same branches, but tests for denormal results where the hardware compares exponents.
    """
    step, far, tiny = (64, 96, 24) if t is F32 else (128, 768, 53)
    gap, exponent = t.exponent(above) - t.exponent(below), t.exponent(below)
    apart = abs(gap) >= far
    if below == 0 or above == 0:
        return t.nan, apart
    if gap >= far:
        powers = step, 0
    elif exponent >= 2 * t.bias - 1:
        powers = -step, 0 if apart else -step
    elif apart:
        powers = 0, step
    else:
        powers = (step * (exponent == 0 or t.exponent(above) <= tiny),) * 2
    return scale(value, powers[value != below]), apart


def operands(t, count):
    """Finite pairs other than zero, over the whole range of exponents."""
    rng, top = seeded(t.width), 2 * t.bias

    def draw():
        exponent = rng.choice((rng.randint(1, top), rng.randint(0, 60), rng.randint(top - 3, top), t.bias))
        return rng.choice((0, t.sign)) | exponent << t.fraction_bits | rng.getrandbits(t.fraction_bits) | 1

    return [(draw(), draw()) for _ in range(count)]


def boundaries(t):
    """64 pairs: exponents on either side of each threshold, and zeros."""
    far, tiny = (96, 24) if t is F32 else (768, 53)
    exponents = [0, tiny, tiny + 1, far + tiny, far + tiny + 1, 2 * t.bias - 2, 2 * t.bias - 1]
    values = [0] + [exponent << t.fraction_bits | 3 for exponent in exponents]
    return [(below, above ^ t.sign) for below in values for above in values]


def quotient(above, below):
    if above and below and math.isfinite(above) and math.isfinite(below):
        return Fraction(above) / Fraction(below)
    return above / below if below else above * math.copysign(math.inf, below)


def sequence(t):
    kind = f"f{t.width}"
    result, below, above = (registers("v", at, t.width) for at in (0, 4, 8))
    d, n, r, e = (registers("v", at, t.width) for at in (100, 102, 104, 106))
    refine = f"v_fma_{kind} {e}, -{d}, {r}, 1.0\nv_fma_{kind} {r}, {e}, {r}, {r}\n"
    correct = f"v_fma_f32 {e}, -{d}, {result}, {n}\nv_fma_f32 {result}, {e}, {r}, {result}\n"
    return f"""
        v_div_scale_{kind} {d}, vcc, {below}, {below}, {above}
        v_div_scale_{kind} {n}, vcc, {above}, {below}, {above}
        v_rcp_{kind} {r}, {d}
        {"ON" if t is F32 else ""}
        {refine * (1 if t is F32 else 2)}
        v_mul_{kind} {result}, {n}, {r}
        {correct * (t is F32)}
        v_fma_{kind} {e}, -{d}, {result}, {n}
        {"OFF" if t is F32 else ""}
        v_div_fmas_{kind} {result}, {e}, {r}, {result}
        v_div_fixup_{kind} {result}, {result}, {below}, {above}
    """


def rows(chip):
    for t in (F32, F64):
        result, below, above = (registers("v", at, t.width) for at in (0, 4, 8))
        pairs, flags = operands(t, 256) + boundaries(t), chip.mask(16)
        for start in range(0, len(pairs), chip.lanes):
            chunk = pairs[start : start + chip.lanes]
            active = partial(chip, seeded(start)) if start == 0 else -1
            given = {below: [b for b, _ in chunk], above: [a for _, a in chunk], "exec": active}
            for at, name in enumerate((below, above)):
                outcomes = [scaling(t, *map(t.decode, (pair[at], *pair))) for pair in chunk]
                expect = {
                    result: [t.encode(value) for value, _ in outcomes],
                    flags: mask(f for _, f in outcomes) & active,
                }
                yield Row(f"v_div_scale_f{t.width} {result}, {flags}, {name}, {below}, {above}", given, expect=expect)
        pairs = cases((t, t), 384) + operands(t, 640)
        modes = [({}, "", "")]
        if t is F32:  # with denormals off, compilers turn them on for the middle steps
            switch = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), {}"
            modes.append(({"mode": FLUSHING}, switch.format(3), switch.format(0)))
        for options, on, off in modes:
            text, mode = sequence(t).replace("ON", on).replace("OFF", off), tuple(options.values())
            for start in range(0, len(pairs), chip.lanes):
                chunk = pairs[start : start + chip.lanes]
                given = {below: [b for b, _ in chunk], above: [a for _, a in chunk]}
                exact = [t.encode(quotient(t.decode(a, *mode), t.decode(b, *mode)), *mode) for b, a in chunk]
                yield Row(text, given, expect={result: exact, "vcc": ANY}, **options)
