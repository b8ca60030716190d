"""MFMA, its sparse forms, and WMMA: whole matrices multiplied by numpy, and dealt to lanes as the manuals lay them out.

Elements are small whole numbers, so that no sum depends on the order of adding; one trial has an infinity and a NaN.
"""

import re

import numpy as np

from isa.assembly import registers
from isa.formats import BF8, BF16, F16, F32, F64, FP8, I32, SMALL, Int, insert, join, split
from isa.harness import Row
from isa.rows.inputs import sampled, seeded, tried

ELEMENTS = {"f16": F16, "bf16": BF16, "f32": F32, "xf32": F32, "f64": F64, "fp8": FP8, "bf8": BF8, "i8": Int(8, True)}
ELEMENTS["i32"] = I32
SHAPE = re.compile(r"v_(mfma|smfmac)_(\w32|f64)_(\d+)x\d+x(\d+)_?(?:\d+b_)?([a-z]+\d+)(?:_(bf8|fp8))?(_1k)?")
# The lane whose B a lane uses, by BLGP.
GROUPS = [lambda n: n, lambda n: n % 32, lambda n: n % 32 + 32, lambda n: (n + 16) % 64]
GROUPS += [lambda n, first=first: first + n % 16 for first in (0, 16, 32, 48)]


def element(chip, name):
    return SMALL[name] if name in SMALL and chip.target != "gfx942" else ELEMENTS[name]


def in_halves(values, size, t):
    """Rather than eight registers' worth of K in a row, a lane holds four of its first half and four of its second."""
    if values.shape[1] * t.width != 256:
        return values
    return (
        values.reshape(-1, size, 2, values.shape[1] // 2)
        .transpose(1, 0, 2, 3)
        .reshape(size, 2, 64 // size, -1)
        .transpose(2, 0, 1, 3)
        .reshape(64, -1)
    )


def matrix(rng, t, shape, special=False):
    if isinstance(t, Int):
        return rng.integers(t.low, t.high, shape, endpoint=True)
    values = rng.integers(-4, 4, shape, endpoint=True).astype(float)
    if special and t.width > 8:
        values.flat[1], values.flat[-2] = np.inf, np.nan
    return values


def packed(t, values, clamp=False):
    """One lane's registers. Sums that come to zero may have either sign."""
    if isinstance(t, Int):
        return [join(t.width, (t.encode(each, clamp=clamp) for each in lane)) for lane in values.tolist()]
    codes = {each: t.encode(each) for each in np.unique(values[~np.isnan(values)]).tolist()}
    nan = t.width > 8 and t.infinity | t.quiet
    return [join(t.width, (codes.get(each, nan) for each in lane)) for lane in values.tolist()]


def results(t, values, clamp=False):
    if isinstance(t, Int):
        return packed(t, values, clamp)
    return [join(t.width, (t.encode(each + 0.0) for each in lane)) for lane in values.tolist()]


def product(a, b):
    with np.errstate(invalid="ignore"):
        return (a[..., :, None, :] * b[..., None, :, :]).sum(-1)


def output_places(size, blocks, double):
    """(lane, item) of each element of C and D, indexed by block, row and column."""
    block, row, column = np.indices((blocks, size, size))
    if double:
        return (column + 4 * block + 16 * row, 0 * row) if size == 4 else (column + 16 * (row % 4), row // 4)
    blocks_across = -(-64 // (size * size // 4))
    rows_across = 64 // blocks_across // size
    groups = size // (4 * rows_across)
    item = row % 4 + 4 * (row // (4 * rows_across) + groups * (block // blocks_across))
    return column + size * (row // 4 % rows_across + rows_across * (block % blocks_across)), item


def mfma(chip, name, form):
    family, total, size, depth, first, second, _ = SHAPE.fullmatch(name).groups()
    total, size, depth = ELEMENTS[total], int(size), int(depth)
    left, right, sparse = element(chip, first), element(chip, second or first), family == "smfmac"
    least = {"f32": 1, "f64": 1, "bf16": 4 if "_1k" in name or chip.since_gfx940 else 2, "xf32": 2}.get(first, 4)
    each = max(size * depth // 64, least)  # values of B in a lane
    blocks = 64 * each // (size * depth)
    rng, choose = np.random.default_rng(form), seeded(name, form)
    a, b = (
        matrix(rng, left, (64, each // (1 + sparse)), special=form == 1 and not sparse),
        matrix(rng, right, (64, each)),
    )
    c = matrix(rng, total, (64, blocks * size * size // 64))
    files = ["v", "v", "a" if form % 2 else "v"] if form < 2 else [choose.choice("va") for _ in range(3)]
    files[2] = files[2] if chip.since_gfx90a else "a"
    names = [registers(files[0], 0, left.width * a.shape[1]), registers(files[1], 4, right.width * each)]
    names.append(registers(files[2], 16, total.width * c.shape[1]))
    given = dict(zip(names, (packed(left, a), packed(right, in_halves(b, size, right)), packed(total, c)), strict=True))
    bits = total.width * c.shape[1]
    other = (18, 14)[size == 4] if form == 1 and bits == 128 else 48  # only four registers may overlap C in part
    destination = names[2] if form == 0 or sparse else registers(files[2], other, bits)
    last, tail, block_of = names[2], "", np.arange(blocks)
    if sparse:  # two of every four values of A are kept, each with a 2-bit position
        positions = np.sort(rng.permuted(np.tile(np.arange(4), (64, each // 4, 1)), axis=2)[..., :2]).reshape(64, -1)
        kept, a = a, np.zeros((64, each), a.dtype)
        np.put_along_axis(a, positions + np.arange(each // 2) // 2 * 4, kept, axis=1)
        which = form % (32 // each)
        given["v12"] = [
            insert(choose.getrandbits(32), which * each, each, join(2, lane)) for lane in positions.tolist()
        ]
        last, tail = "v12", f" abid:{which}"
    elif form == 2 and chip.since_gfx90a:
        last, c = ("1", np.ones_like(c)) if total is I32 else ("2.0", np.full_like(c, 2))
    elif form == 3 and total is F64:
        if chip.since_gfx940:
            tail, a, c = " neg:[1,0,1]", -a, -c
    elif form == 3:
        shared = choose.randint(min(1, blocks - 1), blocks.bit_length() - 1)
        source, pattern = choose.randrange(1 << shared), choose.randrange(1, 8)
        block_of, b = (block_of >> shared << shared) + source, b[[GROUPS[pattern](lane) for lane in range(64)]]
        tail = f" cbsz:{shared} abid:{source} blgp:{pattern}"
    # Lanes count rows first, then blocks, then stretches of K.
    a, b = (x.reshape(-1, blocks, size, each).transpose(1, 2, 0, 3).reshape(blocks, size, depth) for x in (a, b))
    d = c.copy()
    d[output_places(size, blocks, total is F64)] += product(a[block_of], b)
    text = f"{name} {destination}, {names[0]}, {names[1]}, {last}{tail}"
    return Row(text, given, expect={destination: results(total, d)})


def small_floats(chip, name, form):
    """A and B each have their own format. Each group of lanes has the scales for 32 values of K."""
    size, rng, choose = int(name.split("x")[1]), np.random.default_rng(form), seeded(name, form)
    formats = [(0, 4), (2, 1), (4, 3), (1, 0)][form]
    types = [list(SMALL.values())[each] for each in formats]
    a, b, c = (
        matrix(rng, types[0], (64, 32)),
        matrix(rng, types[1], (64, 32)),
        matrix(rng, F32, (64, size * size // 64)),
    )
    names = [
        registers("v", 0, 32 * types[0].width),
        registers("a", 8, 32 * types[1].width),
        registers("v", 16, 32 * c.shape[1]),
    ]
    given = {name: packed(t, in_halves(x, size, t)) for name, t, x in zip(names, types, (a, b), strict=False)}
    given[names[2]], scales = packed(F32, c), ""
    if "scale" in name:
        chosen, powers = (form, 3 - form), rng.integers(-2, 3, (2, 64))
        for at in (0, 1):
            given[f"v{12 + at}"] = [
                insert(choose.getrandbits(32), 8 * chosen[at], 8, 127 + n) for n in powers[at].tolist()
            ]
        a, b = a * 2.0 ** powers[0][:, None], b * 2.0 ** powers[1][:, None]
        scales = f", v12, v13 op_sel:{[n % 2 for n in chosen] + [0]} op_sel_hi:{[n // 2 for n in chosen] + [0]}"
    a, b = (x.reshape(-1, size, 32).transpose(1, 0, 2).reshape(1, size, -1) for x in (a, b))
    c[output_places(size, 1, False)] += product(a, b)
    text = f"{name} {names[2]}, {', '.join(names)}{scales} cbsz:{formats[0]} blgp:{formats[1]}"
    return Row(text, given, expect={names[2]: results(F32, c)})


def group_of(lanes, width, depth, sparse, k, matrix):
    """The 16 lanes that hold position `k` of A or B on gfx12, as AMD's matrix instruction calculator lists them."""
    if width == 16:
        run = 8 if sparse else 4
        return k // run % (lanes // 16)
    half, quarter = divmod(4 * k // depth, 2)
    narrow = width == 4 and depth == (32 if sparse else 16) and (matrix == "a" or not sparse)
    return half if lanes == 32 or narrow else half + 2 * quarter


def spread_wmma(chip, name, form):
    """Each element is in one lane, which holds its values in the order of K."""
    _, family, total, shape, *kinds = name.split("_")
    total, depth, sparse, tail = ELEMENTS[total], int(shape.split("x")[2]), family == "swmmac", ""
    if total is I32:
        left, right = (Int(int(kinds[0][2:]), bool(sign)) for sign in (form % 2, form // 2))
        tail = f" neg_lo:{[form % 2, form // 2, 0]}" + " clamp" * (form == 1)
    else:
        left, right = element(chip, kinds[0]), element(chip, kinds[-1])
    rng = np.random.default_rng(form)
    a, b, c = matrix(rng, left, (16, depth)), matrix(rng, right, (16, depth)), matrix(rng, total, (16, 16))
    if total is I32:
        c[0], c[1] = I32.high, I32.low
    elif total.width == 16:
        a, b = np.sign(a), np.sign(b)  # so that the sums fit
    kept = np.sort(rng.permuted(np.tile(np.arange(4), (16, depth // 4, 1)), axis=2)[..., : 2 if sparse else 4])
    kept = (kept + 4 * np.arange(depth // 4)[:, None]).reshape(16, -1).tolist()
    a = np.array([[x if k in kept[row] else 0 for k, x in enumerate(a[row])] for row in range(16)])

    def held(which, lane):
        positions = kept[lane % 16] if which == "a" else range(depth)
        return [k for k in positions if group_of(chip.lanes, left.width, depth, sparse, k, which) == lane // 16]

    everyone, given, names = range(chip.lanes), {}, []
    for first, which, t, x in ((0, "a", left, a), (4, "b", right, b)):
        names.append(registers("v", first, t.width * len(held(which, 0))))
        given[names[-1]] = [join(t.width, map(t.encode, x[n % 16, held(which, n)].tolist())) for n in everyone]
    if form == 3 and left.width == 16:
        tail, a = " neg_lo:[1,0,0] neg_hi:[1,0,0]", -a
    count = 256 // chip.lanes
    rows = [[8 * (n // 16 % 2) + 4 * (n // 32) + item for item in range(count)] for n in everyone]
    before, after = (np.array([x[rows[n], n % 16] for n in everyone]) for x in (c, c + product(a, b)))
    last = result = registers("v", 16, total.width * count)
    if sparse:
        bits = 2 * len(held("a", 0))
        key = form % (32 // bits)
        given["v12"] = [insert(0x9E37_79B9, key * bits, bits, join(2, held("a", n))) for n in everyone]
        last, tail = "v12", f" index_key:{key}" * bool(key) + tail
    text = f"{name} {result}, {', '.join(names)}, {last}{tail}"
    return Row(text, {**given, result: packed(total, before)}, expect={result: results(total, after, clamp=form == 1)})


def wmma(chip, name, form):
    """Every 16 lanes hold all of A, a row each, and all of B, a column each. Rows of C go to each 16 in turn."""
    _, _, total, _, kind = name.split("_")
    total, groups, tail = ELEMENTS[total], chip.lanes // 16, ""
    if total is I32:
        signs = [form % 2, form // 2]
        left, right = (Int(int(kind[2:]), bool(sign)) for sign in signs)
        tail = f" neg_lo:{[*signs, 0]}" + " clamp" * (form == 1)
    else:
        left = right = ELEMENTS[kind]
    rng = np.random.default_rng(form)
    a, b, c = matrix(rng, left, (16, 16), form == 1), matrix(rng, right, (16, 16)), matrix(rng, total, (16, 16))
    if total is I32:
        c[0], c[1] = I32.high, I32.low
    names = [registers("v", 0, 16 * left.width), registers("v", 8, 16 * left.width), registers("v", 16, 512 // groups)]
    given = {names[0]: packed(left, a) * groups, names[1]: packed(right, b) * groups}
    if form == 3 and total is not I32:
        tail, a = " neg_lo:[1,0,0] neg_hi:[1,0,0]", -a
    d = c + product(a, b)
    if form == 0:  # the last 16 lanes have a copy of their own, whose first column is the second again
        own = b[[1, *range(1, 16)]]
        given[names[1]][-16:] = packed(right, own)
        d[groups - 1 :: groups] = (c + product(a, own))[groups - 1 :: groups]
    if form == 2:  # likewise the second 16, of A, whose sixth row is the first again
        own = a[[0 if row == 5 else row for row in range(16)]]
        given[names[0]][16:32] = packed(left, own)
        d[1::groups] = (c + product(own, b))[1::groups]
    c, d = (x.reshape(-1, chip.lanes).T for x in (c, d))
    before, after = packed(total, c), results(total, d, clamp=form == 1)
    if total.width == 16:  # in the half of each register that op_sel names
        high, count = form % 2, 16 // groups
        tail = " op_sel:[0,0,1]" * high + tail
        before = [
            join(32, (insert(0x1234_5678, 16 * high, 16, each) for each in split(lane, 16, count))) for lane in before
        ]
        after = [
            join(32, (insert(0x1234_5678, 16 * high, 16, total.encode(each + 0.0)) for each in lane))
            for lane in d.tolist()
        ]
    text = f"{name} {names[2]}, {', '.join(names)}{tail}"
    return Row(text, {**given, names[2]: before}, expect={names[2]: after})


def rows(chip):
    for name in tried(chip):
        if re.match("v_(s?mfmac?|wmma|swmmac)_(?!ld)", name):
            usual = seeded(chip, name).randrange(4 if chip.generation == 12 or "f8f6" in name else 2)
            make = (
                small_floats if "f8f6" in name else mfma if chip.gcn else wmma if chip.generation == 11 else spread_wmma
            )
            for form in range(4):
                if form == usual or chip.target == "gfx1100" or sampled(0.15, chip, name, form):
                    yield make(chip, name, form)
    if chip.gcn:
        yield Row("v_accvgpr_write_b32 a3, v1", v1=lambda lane: lane, exec=0xF0F, expect={"a3": lambda lane: lane})
        yield Row("v_accvgpr_write_b32 a3, s1", s1=7, expect={"a3": 7}, on=("gfx90a", "gfx94", "gfx95"))
        yield Row("v_accvgpr_write_b32 a3, 1.0", expect={"a3": 0x3F80_0000})
        yield Row("v_accvgpr_read_b32 v1, a3", a3=lambda lane: ~lane, exec=0xF0F, expect={"v1": lambda lane: ~lane})
        yield Row("v_accvgpr_mov_b32 a1, a3", a3=lambda lane: ~lane, exec=0xF0F, expect={"a1": lambda lane: ~lane})
