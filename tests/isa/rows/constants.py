"""ALU rows again, with their inputs moved into registers just before: a translator then sees constants, and folds."""

import itertools

from isa.assembly import registers
from isa.formats import ANY, ones, split
from isa.harness import Row, parse_registers
from isa.rows import packed, scalar, vector
from isa.rows.inputs import sampled, seeded, tried

CASES = 8  # of one instruction, in one row
SCRAPS = {"v[0:15]": ANY._replace(unsettled=ones(512)), "s[0:23]": ANY, "vcc": ANY, "scc": ANY}


def dwords(name):
    file, first, count = parse_registers(name)
    return [f"{file}{first + at}" for at in range(count)]


def one_lane(chip, row, lane, free):
    """Code that gives every lane `lane`'s inputs, with the expectations for the copies of its results."""
    is_vector, lines, expect = row.text.startswith("v_"), [], {}

    def of_lane(name, value):
        if is_vector and not isinstance(value, list):
            return -(value >> lane & 1) & ones(chip.lanes)  # a lane mask
        return value[lane] if isinstance(value, list) else value

    for name, value in row.given.items():
        value = of_lane(name, value)
        if name == "scc":
            lines.append(f"s_cmp_lg_u32 {value}, 0")
        elif name != "exec":
            names = ["vcc_lo", "vcc_hi"][: chip.lanes // 32] if name == "vcc" else dwords(name)
            mover = "v_mov_b32" if name[0] == "v" and name != "vcc" else "s_mov_b32"
            lines += [
                f"{mover} {each}, {bits:#x}" for each, bits in zip(names, split(value, 32, len(names)), strict=True)
            ]
    lines.append(row.text)
    for name, value in row.expect.items():
        names = {"vcc": ["vcc_lo", "vcc_hi"][: chip.lanes // 32], "scc": ["src_scc"]}.get(name) or dwords(name)
        copies = [next(free) for _ in names]
        lines += [f"v_mov_b32 v{copy}, {each}" for copy, each in zip(copies, names, strict=True)]
        expect[registers("v", copies[0], 32 * len(copies))] = of_lane(name, value)
    return lines, expect


def folded(chip, rows):
    """One row out of a few cases of `rows`, which have the same text."""
    rows = [row for row in rows if row.given.get("exec", ones(chip.lanes)) == ones(chip.lanes)]
    rng, free, lines, expect = seeded(chip, rows[0].text), itertools.count(16), [], dict(SCRAPS)
    for _ in range(CASES):
        more, results = one_lane(chip, rng.choice(rows), rng.randrange(chip.lanes), free)
        lines += more
        expect |= results
    return Row("\n".join(lines), expect=expect, mode=rows[0].mode)


def rows(chip):
    groups = {}
    for row in itertools.chain(scalar.arithmetic(chip), packed.rows(chip)):
        if row.text.split()[0] in tried(chip) and "pk_mov" not in row.text:
            groups.setdefault((row.text, row.mode), []).append(row)
    for (text, _), group in groups.items():
        if sampled(0.02, chip, text):
            yield folded(chip, group)
    for name, encodings in tried(chip).items():
        operation = vector.operation_of(chip, name)
        if operation and "vop3p" not in encodings and "cmpx" not in name and sampled(0.02, chip, name):
            yield folded(chip, vector.trials(chip, operation, "vop3" in encodings, None, 384))
