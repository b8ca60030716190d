"""Floats in scalar registers. Each instruction computes what its vector namesake does, and clears a high half."""

from isa.formats import DEFAULT, FLUSHING, TOWARD_ZERO, Mode, join
from isa.harness import Row
from isa.rows.inputs import cases, tried
from isa.rows.operations import OPERATIONS
from isa.rows.vector import ROUNDED, evaluate

LITERAL = 0xC030_0000


def of(name, operation, mode):
    for bits in cases(operation.sources, 60):
        bits = tuple(LITERAL if at == operation.literal else each for at, each in enumerate(bits))
        places = [hex(LITERAL) if at == operation.literal else f"s{4 + at}" for at in range(len(bits))]
        if operation.accumulates:
            places[-1] = "s2"
        given = {"exec": 0, "scc": bits[0] & 1}
        for place, t, each in zip(places, operation.sources, bits, strict=True):
            if place[0] == "s":
                given[place] = each if t.width > 16 else join(16, (0x1234, each)[:: 1 if "_hi_" in name else -1])
        value, flag = evaluate(operation, mode, bits, False, 0)
        expect = (
            {"scc": int(flag)}
            if operation.flag
            else {"s2": join(operation.result.width, [value, 0][: 32 // operation.result.width])}
        )
        operands = ["s2"] * (not operation.flag) + places[: -1 if operation.accumulates else None]
        yield Row(f"{name} {', '.join(operands)}", given, expect=expect, mode=mode)


def in_a_hot_loop():
    """A rare case, met for the first time when the loop has been translated, and with no lane active."""
    loop = "1: s_cmp_eq_u32 s3, 1\ns_cselect_b32 s4, 0x7f000000, 1.0\ns_cvt_i32_f32 s2, s4\n"
    loop += "s_sub_u32 s3, s3, 1\ns_cmp_lg_u32 s3, 0\ns_cbranch_scc1 1b"
    return Row(loop, s3=300_000, exec=0, expect={"s2": 0x7FFF_FFFF, "s3": 0, "s4": 0x7F00_0000, "scc": 0})


def rows(chip):
    yield in_a_hot_loop()
    for name in tried(chip):
        vector = "v_" + name.removeprefix("v_").removeprefix("s_").replace("_hi_", "_")
        if name.startswith(("s_", "v_s_")) and ("f16" in name or "f32" in name):
            others = [FLUSHING, Mode(TOWARD_ZERO, TOWARD_ZERO)] if ROUNDED.fullmatch(vector) else []
            for mode in (DEFAULT, *others):
                yield from of(name, OPERATIONS[vector], mode)
