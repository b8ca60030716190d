"""The VOP3P instructions: packed pairs, mixed precision and dot products, with every selection and negation."""

import operator

from isa.assembly import registers
from isa.formats import (
    DEFAULT,
    F16,
    F32,
    FLUSHING,
    I32,
    TOWARD_ZERO,
    U32,
    Int,
    Mode,
    Packed,
    Tame,
    fma,
    insert,
    join,
    ones,
    split,
)
from isa.harness import Row
from isa.rows.floats import BRAINS, HALVES, dot, unfused
from isa.rows.inputs import cases, partial, sampled, seeded, tried, words
from isa.rows.operations import OPERATIONS
from isa.rows.vector import evaluate

SINGLES_FLUSHED = Mode(denormal_32=0)


def coins(rng, count):
    return [rng.getrandbits(1) for _ in range(count)]


def waves(chip, types, count=192):
    """Yields the inputs of each lane, and the registers that hold them. Sources are in v4, v8 and v12."""
    inputs = cases(tuple(types), count)
    for start in range(0, count, chip.lanes):
        chunk = inputs[start : start + chip.lanes]
        given = {registers("v", 4 + 4 * at, t.width): [each[at] for each in chunk] for at, t in enumerate(types)}
        if start + chip.lanes == count:
            given["exec"] = partial(chip, seeded(start))
        yield chunk, given


def pairs(chip, name):
    operation = OPERATIONS[name.replace("_pk", "")]
    count, width, real = len(operation.sources), operation.result.width, operation.result in (F16, F32)
    types = [Packed(t, 2) for t in operation.sources]
    result, *sources = (registers("v", 4 * at, 2 * width) for at in range(count + 1))
    for form in range(5 if real else 3):
        if form and not sampled(0.3, chip, name, form):
            continue
        rng = seeded(name, form)
        selects = [coins(rng, count), coins(rng, count)] if form else [[0] * count, [1] * count]
        negations = [coins(rng, count) if form and real else [0] * count for _ in range(2)]
        clamp = form == 2 and (real or operation.saturates)
        mode = {3: FLUSHING, 4: Mode(TOWARD_ZERO, TOWARD_ZERO)}.get(form, DEFAULT)
        text = f"{name} {result}, {', '.join(sources)} op_sel:{selects[0]} op_sel_hi:{selects[1]}"
        text += f" neg_lo:{negations[0]} neg_hi:{negations[1]}" * real + " clamp" * clamp

        def half(bits, select, negate, mode=mode, clamp=clamp):
            chosen = zip(bits, select, negate, strict=True)
            chosen = tuple(split(each, width, 2)[high] ^ minus << width - 1 for each, high, minus in chosen)
            return evaluate(operation, mode, chosen, clamp, 0)[0]

        for chunk, given in waves(chip, types):
            expect = [join(width, map(half, [bits] * 2, selects, negations)) for bits in chunk]
            yield Row(text, given, expect={result: expect}, mode=mode)


def mixed(chip, name):
    """op_sel_hi makes a source f16, and op_sel then picks its half."""
    for form in range(4):
        rng = seeded(name, form)
        narrow = [[0, 0, 0], [1, 1, 1], [1, 1, 0], coins(rng, 3)][form]
        high, absolute, negate = ([bit * (form > 0) for bit in coins(rng, 3)] for _ in range(3))
        high, clamp = list(map(operator.mul, high, narrow)), form == 3
        sources = ["-" * negate[at] + ("v{}", "|v{}|")[absolute[at]].format(4 + 4 * at) for at in range(3)]
        text = f"{name} v0, {', '.join(sources)} op_sel:{high} op_sel_hi:{narrow}" + " clamp" * clamp
        for chunk, given in waves(chip, [Packed(F16, 2) if each else F32 for each in narrow]):
            old, expect = words(chip, rng), []
            for before, bits in zip(old, chunk, strict=True):
                values = [
                    F16.decode(each >> 16 * high[at] & ones(16))
                    if narrow[at]
                    else F32.decode(each, DEFAULT if "fma" in name else FLUSHING)
                    for at, each in enumerate(bits)
                ]
                values = [(abs(each) if absolute[at] else each) * (-1) ** negate[at] for at, each in enumerate(values)]
                exact = (
                    fma(*values)
                    if "fma" in name
                    else F32.rounded(unfused(F32)(SINGLES_FLUSHED, *values), SINGLES_FLUSHED)
                )
                if name.endswith("f32"):
                    expect.append(F32.encode(exact, clamp=clamp))
                else:  # the pseudocode rounds twice
                    rounded = F16.encode(F32.rounded(exact), clamp=clamp)
                    expect.append(insert(before, 16 * ("hi" in name), 16, rounded))
            yield Row(text, given, v0=old, expect={"v0": expect})


def integer_dot(chip, name):
    count, kind = int(name[5]), name.rsplit("_", 1)[1].rstrip("0123456789")
    total = U32 if kind == "u" else I32
    for signs in [(0, 0), (0, 1), (1, 0), (1, 1)] if kind == "iu" else [(kind == "i",) * 2]:
        types = [*(Packed(Int(32 // count, bool(sign)), count) for sign in signs), total]
        for clamp in (False, True):
            text = f"{name} v0, v4, v8, v12" + f" neg_lo:{[*signs, 0]}" * (kind == "iu") + " clamp" * clamp
            for chunk, given in waves(chip, types):
                sums = (dot(*(t.decode(each) for t, each in zip(types, bits, strict=True))) for bits in chunk)
                yield Row(text, given, expect={"v0": [total.encode(each, clamp=clamp) for each in sums]})


def float_dot(chip, name):
    pair = BRAINS if "bf16" in name else HALVES
    types = [pair, pair, Tame(8, 23)]
    for tail, low, high, last in [
        ("", 1, 1, 1),
        (" neg_lo:[1,0,0] neg_hi:[0,0,0]", -1, 1, 1),
        (" neg_lo:[0,0,1] neg_hi:[0,1,0]", 1, -1, -1),
    ]:
        for chunk, given in waves(chip, types):
            values = ([t.decode(each) for t, each in zip(types, bits, strict=True)] for bits in chunk)
            sums = [F32.encode(dot([a[0] * low, a[1] * high], b, c * last)) for a, b, c in values]
            yield Row(f"{name} v0, v4, v8, v12{tail}", given, expect={"v0": sums})


def rows(chip):
    for name, encodings in tried(chip).items():
        if "vop3p" not in encodings:
            continue
        if name == "v_pk_mov_b32":
            for first, second in [(0, 0), (0, 1), (1, 0), (1, 1)]:
                text = f"{name} v[0:1], v[4:5], v[8:9] op_sel:[{first},{second}]"
                yield Row(text, v4=4, v5=5, v8=8, v9=9, exec=0xF0F, expect={"v0": 4 + first, "v1": 8 + second})
        elif name.startswith("v_pk_"):
            yield from pairs(chip, name)
        elif "_mix" in name:
            yield from mixed(chip, name)
        elif name.startswith("v_dot") and not name.startswith("v_dot4_f32"):
            yield from (float_dot if "f32" in name else integer_dot)(chip, name)
