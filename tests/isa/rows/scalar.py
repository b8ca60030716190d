"""The scalar ALU: results and SCC at the edges, EXEC-saving forms and relative indexing."""

import operator

from isa.assembly import registers
from isa.formats import I16, I32, I64, U32, U64, Int, field, join, ones, signed, split
from isa.harness import Row
from isa.rows.inputs import cases, partial, seeded, tried

RELATIONS = {"eq": operator.eq, "lg": operator.ne, "gt": operator.gt, "ge": operator.ge, "lt": operator.lt}
RELATIONS["le"] = operator.le
LOGIC = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
    **dict.fromkeys(("andn1", "and_not0"), lambda a, b: ~a & b),
    **dict.fromkeys(("orn1", "or_not0"), lambda a, b: ~a | b),
    **dict.fromkeys(("andn2", "and_not1"), lambda a, b: a & ~b),
    **dict.fromkeys(("orn2", "or_not1"), lambda a, b: a | ~b),
}
NONZERO, KEPT = "SCC is whether the result is not zero", "SCC stays"
CORNERS = [0, 1, -1, 0x7FFF_FFFF, 0x8000_0000, 0x4000_0021]
WORD, SIGNED = Int(32, edges=CORNERS), Int(32, True, CORNERS)
LONG = Int(64, edges=[0, 1, -1, 1 << 63, 1 << 32, 0x8765_4321_0FED_CBA9])
SHIFT = Int(32, edges=[0, 1, 31, 32, 63, 64, -1])
FIELD = Int(32, edges=[0, 0x1_001F, 0x8_0004, 0x20_0000, 0x10_0018, 0x3F_0001, 0x40_0000, 0xFF88_FFE4])


def binary(bits, width):
    return f"{bits & ones(width):0{width}b}"


def first_set(bits, width):
    return binary(bits, width)[::-1].find("1")


def leading_zeros(bits, width):
    return binary(bits, width).find("1")


def leading_signs(value, width):
    return leading_zeros(~value if value < 0 else value, width)


def reverse(bits, width):
    return int(binary(bits, width)[::-1], 2)


def extract(value, start, width, is_signed):
    return width and (signed(value >> start, width) if is_signed else field(value, start, width))


def overflow(total):
    return total, not I32.low <= total <= I32.high


def carry(total):
    return total, not 0 <= total <= U32.high


def models():
    """Yields (names, result's width, source types, SCC's rule, function). Without a rule the function gives SCC."""
    two, signed_two = (WORD, WORD), (SIGNED, SIGNED)
    yield "s_add_u32 s_add_co_u32", 32, two, None, lambda a, b, **_: carry(a + b)
    yield "s_sub_u32 s_sub_co_u32", 32, two, None, lambda a, b, **_: carry(a - b)
    yield "s_addc_u32 s_add_co_ci_u32", 32, two, None, lambda a, b, scc, **_: carry(a + b + scc)
    yield "s_subb_u32 s_sub_co_ci_u32", 32, two, None, lambda a, b, scc, **_: carry(a - b - scc)
    yield "s_add_i32 s_add_co_i32", 32, signed_two, None, lambda a, b, **_: overflow(a + b)
    yield "s_sub_i32 s_sub_co_i32", 32, signed_two, None, lambda a, b, **_: overflow(a - b)
    yield "s_absdiff_i32", 32, signed_two, NONZERO, lambda a, b, **_: abs(signed(a - b, 32))
    yield "s_abs_i32", 32, (I32,), NONZERO, lambda a, **_: abs(a)
    yield "s_mul_i32", 32, signed_two, KEPT, lambda a, b, **_: a * b
    yield "s_sext_i32_i8", 32, (U32,), KEPT, lambda a, **_: signed(a, 8)
    yield "s_sext_i32_i16", 32, (U32,), KEPT, lambda a, **_: signed(a, 16)
    yield "s_bitreplicate_b64_b32", 64, (U32,), KEPT, lambda a, **_: join(2, (3 * bit for bit in split(a, 1, 32)))
    for by in range(1, 5):
        yield f"s_lshl{by}_add_u32", 32, two, None, lambda a, b, by=by, **_: carry((a << by) + b)
    for name in ("ll", "lh", "hl", "hh"):
        low, high = (16 * (letter == "h") for letter in name)
        yield f"s_pack_{name}_b32_b16", 32, two, KEPT, lambda a, b, x=low, y=high, **_: join(16, (a >> x, b >> y))
    for kind, pair in (("u32", two), ("i32", signed_two)):
        yield f"s_min_{kind}", 32, pair, None, lambda a, b, **_: (min(a, b), a < b)
        yield f"s_max_{kind}", 32, pair, None, lambda a, b, tie, **_: (max(a, b), a > b or (a == b and tie))
        yield f"s_mul_hi_{kind}", 32, pair, KEPT, lambda a, b, **_: a * b >> 32
        for name, relation in RELATIONS.items():
            yield f"s_cmp_{name}_{kind}", 0, pair, None, lambda a, b, test=relation, **_: (0, test(a, b))
    for name, function in (("add_nc", operator.add), ("sub_nc", operator.sub), ("mul", operator.mul)):
        yield f"s_{name}_u64", 64, (LONG, LONG), KEPT, lambda a, b, function=function, **_: function(a, b)
    yield "s_cmp_eq_u64", 0, (LONG, LONG), None, lambda a, b, **_: (0, a == b)
    yield "s_cmp_lg_u64", 0, (LONG, LONG), None, lambda a, b, **_: (0, a != b)
    yield from by_width(32, U32, I32, WORD)
    yield from by_width(64, U64, I64, LONG)


def by_width(n, bits, number, few):
    few_signed = Int(n, True, few.edges)
    for name, function in LOGIC.items():
        yield f"s_{name}_b{n}", n, (few, few), NONZERO, lambda a, b, function=function, **_: function(a, b)
    yield f"s_mov_b{n}", n, (bits,), KEPT, lambda a, **_: a
    yield f"s_cmov_b{n}", n, (bits,), KEPT, lambda a, scc, old, **_: a if scc else old
    yield f"s_cselect_b{n}", n, (few, few), KEPT, lambda a, b, scc, **_: a if scc else b
    yield f"s_not_b{n}", n, (bits,), NONZERO, lambda a, **_: ~a
    yield f"s_brev_b{n}", n, (bits,), KEPT, lambda a, **_: reverse(a, n)
    yield f"s_wqm_b{n}", n, (bits,), NONZERO, lambda a, **_: join(4, (15 * bool(q) for q in split(a, 4, n // 4)))
    yield f"s_quadmask_b{n}", n, (bits,), NONZERO, lambda a, **_: join(1, map(bool, split(a, 4, n // 4)))
    yield f"s_bcnt0_i32_b{n}", 32, (bits,), NONZERO, lambda a, **_: n - a.bit_count()
    yield f"s_bcnt1_i32_b{n}", 32, (bits,), NONZERO, lambda a, **_: a.bit_count()
    yield f"s_ff0_i32_b{n}", 32, (bits,), KEPT, lambda a, **_: first_set(~a, n)
    yield f"s_ff1_i32_b{n} s_ctz_i32_b{n}", 32, (bits,), KEPT, lambda a, **_: first_set(a, n)
    yield f"s_flbit_i32_b{n} s_clz_i32_u{n}", 32, (bits,), KEPT, lambda a, **_: leading_zeros(a, n)
    tail = "_i64" * (n == 64)
    yield f"s_flbit_i32{tail} s_cls_i32{tail}", 32, (number,), KEPT, lambda a, **_: leading_signs(a, n)
    yield f"s_bitset0_b{n}", n, (SHIFT,), KEPT, lambda a, old, **_: old & ~(1 << a % n)
    yield f"s_bitset1_b{n}", n, (SHIFT,), KEPT, lambda a, old, **_: old | 1 << a % n
    yield f"s_bitcmp0_b{n}", 0, (few, SHIFT), None, lambda a, b, **_: (0, not field(a, b % n, 1))
    yield f"s_bitcmp1_b{n}", 0, (few, SHIFT), None, lambda a, b, **_: (0, field(a, b % n, 1))
    yield f"s_lshl_b{n}", n, (few, SHIFT), NONZERO, lambda a, b, **_: a << b % n
    yield f"s_lshr_b{n}", n, (few, SHIFT), NONZERO, lambda a, b, **_: a >> b % n
    yield f"s_ashr_i{n}", n, (few_signed, SHIFT), NONZERO, lambda a, b, **_: a >> b % n
    yield f"s_bfm_b{n}", n, (SHIFT, SHIFT), KEPT, lambda a, b, **_: ones(a % n) << b % n
    yield f"s_bfe_u{n}", n, (few, FIELD), NONZERO, lambda a, b, **_: extract(a, b % n, field(b, 16, 7), False)
    yield f"s_bfe_i{n}", n, (few_signed, FIELD), NONZERO, lambda a, b, **_: extract(a, b % n, field(b, 16, 7), True)


def arithmetic(chip):
    tie = chip.since_gfx940 or chip.generation >= 11  # their manuals have s_max set SCC on a tie; the older ones do not
    for names, width, types, rule, function in models():
        if not tried(chip).keys() & names.split():
            continue
        rng = seeded(names)
        sources = [registers("s", 4 + 2 * at, each.width) for at, each in enumerate(types)]
        result = [registers("s", 2, width)] * (width > 0)
        for bits in cases(types, 20 if len(types) == 1 else 62):
            scc, old = rng.getrandbits(1), rng.getrandbits(64)
            values = [each.decode(operand) for each, operand in zip(types, bits, strict=True)]
            value = function(*values, scc=scc, old=old, tie=tie)
            value, flag = value if rule is None else (value, scc if rule is KEPT else value & ones(width) != 0)
            given = {**dict(zip(sources, bits, strict=True)), "s[2:3]": old, "scc": scc}
            expect = {**dict.fromkeys(result, value), "scc": int(flag)}
            for name in names.split():
                yield Row(f"{name} {', '.join(result + sources)}", given, expect=expect)


def immediates():
    for k in (0, 1, 0x7FFF, 0x8000, 0xFFFF):
        extended = I16.decode(k)
        for at, bits in enumerate([*CORNERS, k, extended]):
            value, scc = I32.decode(bits), at % 2
            total, overflowed = overflow(value + extended)
            outcomes = {
                "s_movk_i32": {"s2": extended},
                "s_cmovk_i32": {"s2": extended if scc else value},
                "s_addk_i32": {"s2": total, "scc": overflowed},
                "s_addk_co_i32": {"s2": total, "scc": overflowed},
                "s_mulk_i32": {"s2": value * extended},
            }
            for name, relation in RELATIONS.items():
                outcomes[f"s_cmpk_{name}_i32"] = {"scc": relation(value, extended)}
                outcomes[f"s_cmpk_{name}_u32"] = {"scc": relation(U32.decode(bits), k)}
            for name, expect in outcomes.items():
                yield Row(f"{name} s2, {k:#x}", s2=bits, scc=scc, expect=expect)


def exec_masks(chip):
    """The 32-bit forms change only the low half of EXEC; in wave32 the high half is not looked at."""
    rng = seeded("saveexec")
    for n in (32, 64):
        source, result = registers("s", 4, n), registers("s", 2, n)
        for name, function in LOGIC.items():
            some = partial(chip, rng)
            for a, old in [(0, 0), (-1, -1), (0, -1), (-1, 0), (some, some), (~some, some), (rng.getrandbits(n), some)]:
                a, old = a & ones(n), old & ones(chip.lanes)
                new = function(a, old) & ones(n)
                given = {source: a, "exec": old, "scc": rng.getrandbits(1)}
                expect = {"exec": old >> n << n | new, "scc": new != 0}
                before = "s_mov_b32 exec_hi, 0\n" * (n > chip.lanes)
                yield Row(f"{before}s_{name}_saveexec_b{n} {result}, {source}", given, expect={**expect, result: old})
                yield Row(f"{before}s_{name}_wrexec_b{n} {result}, {source}", given, expect={**expect, result: new})


def relative():
    for m0 in (0, 2, 20):
        one, pair = f"s{4 + m0}", f"s[{4 + m0}:{5 + m0}]"
        yield Row("s_movrels_b32 s2, s4", {one: 0x1234}, m0=m0, expect={"s2": 0x1234})
        yield Row("s_movrels_b64 s[2:3], s[4:5]", {pair: 7 << 40 | 9}, m0=m0, expect={"s[2:3]": 7 << 40 | 9})
        yield Row("s_movreld_b32 s4, s2", s2=0x1234, m0=m0, expect={one: 0x1234})
        yield Row("s_movreld_b64 s[4:5], s[2:3]", {"s[2:3]": 7 << 40 | 9}, m0=m0, expect={pair: 7 << 40 | 9})
        yield Row("s_movrelsd_2_b32 s0, s4", {one: 0x1234}, m0=0xFC03_FC00 | m0, expect={"s3": 0x1234})


def rows(chip):
    yield from arithmetic(chip)
    yield from immediates()
    yield from exec_masks(chip)
    yield from relative()
