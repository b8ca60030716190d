"""Every vector operation, on edge and seeded values in each lane, and then in each form that it has: the other
encoding, scalar and constant operands, modifiers, 16-bit halves, SDWA, DPP, dual issue and floating-point modes."""

import re
from functools import lru_cache
from typing import NamedTuple

from isa.assembly import registers
from isa.formats import (
    DEFAULT,
    DOWN,
    F16,
    F32,
    F64,
    FLUSH_INPUTS,
    FLUSH_RESULTS,
    FLUSHING,
    TOWARD_ZERO,
    UP,
    Float,
    Int,
    Mode,
    Tame,
    field,
    insert,
    one_of,
    ones,
    scale,
    signed,
)
from isa.harness import Row
from isa.rows import lanes
from isa.rows.floats import Raw
from isa.rows.inputs import cases, mask, opcodes, partial, sampled, seeded, tried, words
from isa.rows.integers import Shift
from isa.rows.operations import BIT, OPERATIONS

SHARE = 0.04  # of each operation's further forms, in an ordinary run
SELECTS = {"BYTE_0": (0, 8), "BYTE_1": (8, 8), "BYTE_2": (16, 8), "BYTE_3": (24, 8), "WORD_0": (0, 16)}
SELECTS |= {"WORD_1": (16, 16), "DWORD": (0, 32)}
INLINE = {"0.5": 0.5, "-0.5": -0.5, "1.0": 1.0, "-1.0": -1.0, "2.0": 2.0, "-2.0": -2.0, "4.0": 4.0, "-4.0": -4.0}
UNFUSED_F16 = re.compile("v_(mad|mac|madmk|madak|mad_legacy)_f16")
# Operations whose result is the exact one, rounded as the mode says.
ROUNDED = re.compile(r"v_(add|sub|subrev|mul|fma|fmac|fmaak|fmamk|ldexp)_f\d+|v_cvt_f\d+_(f\d+|[iu](16|32))")
DENORMALS = re.compile(
    r"v_(min|max|min3|max3|med3|floor|ceil|trunc|frexp_mant|cmp_(lt|eq|neq))_f\d+|" + ROUNDED.pattern
)


class Operand(NamedTuple):
    text: str
    given: dict
    bits: list  # what each lane's operation sees


@lru_cache(maxsize=1 << 18)
def evaluate(operation, mode, bits, clamp, factor):
    """(expected bits, mask bit) of one lane."""
    mode = operation.modes(mode) if operation.modes else mode
    value = operation.function(mode, *[t.decode(each, mode) for t, each in zip(operation.sources, bits, strict=True)])
    value, flag = value if operation.flag else (value, 0)
    if factor:
        value = operation.result.rounded(value, mode)
        value = operation.result.rounded(scale(value, factor), mode) + 0.0  # which makes -0 into +0
    return operation.result and operation.result.encode(value, mode, clamp), flag


class Form:
    """One instruction being put together, with inputs for each lane. It starts with every source in a VGPR."""

    def __init__(self, chip, operation, wide, inputs, rng):
        self.chip, self.operation, self.wide, self.rng = chip, operation, wide, rng
        self.suffix = "_e64" * wide if len(opcodes(chip.target)[operation.name]) > 1 else ""
        self.mode = FLUSHING if UNFUSED_F16.fullmatch(operation.name) else DEFAULT
        self.tail, self.clamp, self.factor, self.result_start = "", False, 0, 0
        self.exec = self.enabled = ones(chip.lanes)
        self.operands = [self.vector(at, list(column)) for at, column in enumerate(zip(*inputs, strict=True))]
        self.place = self.usual_place
        if operation.literal:
            t = operation.sources[operation.literal]
            self.constant(operation.literal, hex(t.encode(-2.75)), t.encode(-2.75))

    @property
    def named(self):
        """The sources that can be any kind of operand."""
        sources = self.operation.sources[: -1 if self.operation.accumulates else None]
        return [at for at, t in enumerate(sources) if t is not BIT and at != self.operation.literal]

    def vector(self, at, bits, start=0, width=None):
        """A source in a VGPR, as a field among random bits if it is narrow."""
        t = self.operation.sources[at]
        if t is BIT:
            name = self.chip.mask(20) if self.wide and "div_fmas" not in self.operation.name else "vcc"
            return Operand(name, {name: mask(bits)}, bits)
        accumulator = self.operation.accumulates and at == len(self.operation.sources) - 1
        name, width = registers("v", 0 if accumulator else 4 + 4 * at, t.width), width or t.width
        held = bits
        if width < 32:
            hole = ~(ones(width) << start)
            held = [junk & hole | field(each, 0, width) << start for junk, each in zip(self.junk, bits, strict=True)]
        return Operand(name + self.half(t, start), {name: held}, bits)

    def half(self, t, start):
        return (".l", ".h")[start // 16] if t.width == 16 and self.chip.generation >= 11 else ""

    @property
    def junk(self):
        return words(self.chip, self.rng)

    def constant(self, at, text, bits, given=()):
        self.operands[at] = Operand(
            text, dict(given), [bits & ones(self.operation.sources[at].width)] * self.chip.lanes
        )

    def usual_place(self, old, result):
        name = self.operation.name
        if self.operation.result.width > 16:
            return result
        if name == "v_sat_pk_u8_i16" and self.chip.generation == 10:  # its manual has zeros; RDNA's rule, old bits
            return one_of(insert(0, 0, 16, result), insert(old, 0, 16, result))
        # CDNA's older 16-bit instructions clear the upper half. Those that take op_sel, and all of RDNA's, keep it.
        # So do v_mac, v_madak and v_madmk: the manuals say otherwise, but Mesa's compiler relies on it.
        newer = list(opcodes(self.chip.target)[name]) == ["vop3"] or UNFUSED_F16.fullmatch(name)
        clears = self.chip.gcn and ("legacy" in name or not newer or self.chip.generation < 9)
        return insert(0 if clears else old, self.result_start, 16, result)

    def row(self):
        chip, operation = self.chip, self.operation
        given = {"exec": self.exec}
        for operand in self.operands:
            given |= operand.given
        lanes_bits = zip(*(operand.bits for operand in self.operands), strict=True)
        outcomes = [evaluate(operation, self.mode, bits, self.clamp, self.factor) for bits in lanes_bits]
        texts, expect = [], {}
        if operation.result:
            name = registers("v", 0, operation.result.width)
            old = given.setdefault(name, words(chip, self.rng, max(32, operation.result.width)))
            texts.append(name + self.half(operation.result, self.result_start))
            expect[name] = [
                self.place(old[lane], result) if self.enabled >> lane & 1 else old[lane]
                for lane, (result, _) in enumerate(outcomes)
            ]
        if operation.flag:
            flags = mask(flag for _, flag in outcomes) & self.exec & self.enabled
            if re.match("v_cmps?x", operation.name):
                expect["exec"] = flags
            if chip.gcn or "exec" not in expect:
                texts.append(chip.mask(16) if self.wide else "vcc")
                expect[texts[-1]] = flags
        hidden = operation.accumulates or "div_fmas" in operation.name
        texts += [operand.text for operand in self.operands[: -1 if hidden else None]]
        text = f"{operation.name}{self.suffix} {', '.join(texts)}{self.tail}"
        return Row(text, given, expect=expect, mode=self.mode)


def is_float(t):
    return isinstance(t, Float | Raw) and not isinstance(t, Tame)


def scalar_source(form):
    at = form.rng.choice(form.named) if form.wide else 0
    width = form.operation.sources[at].width
    if width > 64 or (form.chip.gcn and BIT in form.operation.sources) or (form.chip.gcn and form.operation.literal):
        return False  # CDNA reads one scalar value an instruction
    bits = form.rng.choice(form.operands[at].bits)
    name = registers("s", 4, width)
    form.constant(at, name, bits, {name: bits | (0xA5A5_0000 if width == 16 else 0)})
    return True


def inline_constant(form):
    at = form.rng.choice(form.named) if form.wide else 0
    t = form.operation.sources[at]
    if not (is_float(t) or isinstance(t, Int)) or isinstance(t, Shift):
        return False
    if (is_float(t) or t.width > 16) and form.rng.random() < 0.6:
        text = form.rng.choice(list(INLINE))
        form.constant(at, text, {16: F16, 32: F32, 64: F64}[t.width].encode(INLINE[text]))
    else:
        number = form.rng.choice((-16, -1, 0, 1, 33, 64))
        form.constant(at, str(number), number)
    return True


def literal(form):
    at = form.rng.choice(form.named) if form.wide else 0
    t = form.operation.sources[at]
    if form.operation.literal or t.width > 64 or isinstance(t, Tame) or hasattr(t, "element"):
        return False
    if form.chip.gcn and (form.wide or BIT in form.operation.sources):
        return False
    bits = 0x4321 if t.width == 16 else 0x4012_3456
    form.constant(at, hex(bits), bits << 32 if t.width == 64 and is_float(t) else bits)
    return True


def signs(form):
    """abs and neg, on every source that is a float."""
    chosen = [at for at in form.named if is_float(form.operation.sources[at]) or "cndmask" in form.operation.name]
    for at in chosen:
        text, given, bits = form.operands[at]
        sign = 1 << form.operation.sources[at].width - 1
        absolute, negate = form.rng.choice([(0, 1), (1, 0), (1, 1)])
        text = "-" * negate + (f"|{text}|" if absolute else text)
        form.operands[at] = Operand(text, given, [each & ~(sign * absolute) ^ sign * negate for each in bits])
    return bool(chosen)


def modifiers(form):
    return form.wide and signs(form)


def clamp(form):
    operation = form.operation
    form.clamp, form.tail = True, " clamp"
    form.mode = form.mode._replace(dx10_clamp=form.rng.choice((0, 1, 1)))
    loose = re.search("cube|div_fixup|frexp|legacy_f32|dx9|dot|fp8|bf8|bf16|trig|mullit", operation.name)
    return form.wide and (
        (operation.saturates and form.chip.generation > 7) or (is_float(operation.result) and not loose)
    )


def output_modifier(form):
    """It works only with IEEE mode and denormal results off."""
    form.factor, form.tail = form.rng.choice([(1, " mul:2"), (2, " mul:4"), (-1, " div:2")])
    form.mode = FLUSHING._replace(ieee=0)
    return form.wide and ROUNDED.fullmatch(form.operation.name)


def halves(form):
    chip, operation = form.chip, form.operation
    narrow = [at for at in form.named if operation.sources[at].width == 16]
    result = operation.result and operation.result.width == 16
    named_halves = chip.generation >= 11
    if not named_halves:
        only_wide = list(opcodes(chip.target)[operation.name]) == ["vop3"]
        if not only_wide or "legacy" in operation.name or chip.generation < 9:
            return False
    if not narrow and not result:
        return False
    high = form.rng.sample(narrow, form.rng.randint(1, len(narrow))) if narrow else []
    result_high = result and not operation.accumulates and (not high or form.rng.random() < 0.5)
    for at in narrow:
        form.operands[at] = form.vector(at, form.operands[at].bits, 16 * (at in high))
    form.result_start = 16 * bool(result_high)
    if not named_halves:
        form.tail = f" op_sel:{[int(at in high) for at in form.named] + [int(bool(result_high))]}"
    return True


def extension(form, word):
    encodings = opcodes(form.chip.target)[form.operation.name]
    return any(word in flags for encoding, flags in encodings.items() if (encoding == "vop3") == form.wide)


def sdwa(form):
    operation, rng = form.operation, form.rng
    if not extension(form, "sdwa") or re.search("fp8|bf8", operation.name):
        return False
    form.suffix, selects = "_sdwa", ""
    for at in form.named:
        t = operation.sources[at]
        select = rng.choice([name for name, (_, width) in SELECTS.items() if width >= 16 or not is_float(t)])
        start, width = SELECTS[select]
        extend = isinstance(t, Int) and rng.random() < 0.5 and not re.search("cndmask|class", operation.name)
        bits = form.operands[at].bits
        operand = form.vector(at, bits, start, min(width, t.width))
        seen = [(signed(each, width) if extend else field(each, 0, width)) & ones(t.width) for each in bits]
        form.operands[at] = Operand(f"sext({operand.text})" if extend else operand.text, operand.given, seen)
        selects += f" src{at}_sel:{select}"
    if operation.result:
        exact = isinstance(operation.result, Int) and not re.search("pkrtz|rpi", operation.name)
        fitting = [name for name, (_, width) in SELECTS.items() if width == operation.result.width]
        narrower = [name for name, (_, width) in SELECTS.items() if width <= operation.result.width]
        select = rng.choice(narrower if exact else fitting)
        unused = rng.choice(["PAD", "PRESERVE"] + ["SEXT"] * exact)
        start, width = SELECTS[select]

        def place(old, bits):
            if unused == "SEXT":
                return signed(bits, width) << start
            return insert(old * (unused == "PRESERVE"), start, width, bits)

        form.place, selects = place, f" dst_sel:{select} dst_unused:UNUSED_{unused}{selects}"
    form.tail = selects
    if "cndmask" not in operation.name:
        signs(form)
    return True


def shuffle(form, control):
    text, given, bits = form.operands[0]
    sources, form.enabled = control.sources(form.chip, form.exec)
    form.operands[0] = Operand(text, given, [0 if source is None else bits[source] for source in sources])
    form.suffix, form.tail = "_e64_dpp" if form.wide else "_dpp", f" {control.text}"
    return True


def dpp(form):
    # The manuals leave open what a mask holds for a lane that DPP turns off, and 64 bits take one control only.
    wide = any(t.width > 32 for t in (*form.operation.sources, form.operation.result) if t)
    controls = lanes.controls(form.chip, every_lane=form.operation.flag)
    controls = [each for each in controls if not wide or "newbcast" in each.text]
    if not extension(form, "dpp") or not controls or re.search("fp8|bf8", form.operation.name):
        return False
    shuffle(form, form.rng.choice(controls))
    if "cndmask" not in form.operation.name:
        signs(form)
    return True


def dpp8(form):
    return extension(form, "dpp8") and shuffle(form, lanes.eight([form.rng.randrange(8) for _ in range(8)], fetch=1))


def in_mode(pattern, mode):
    def variant(form):
        form.mode = mode
        if form.chip.generation < 9 and re.search("min|max|med", form.operation.name) and mode.ieee:
            return False  # these never flush
        return pattern.fullmatch(form.operation.name)

    variant.__name__ = repr(mode)
    return variant


VARIANTS = [scalar_source, inline_constant, literal, modifiers, clamp, output_modifier, halves, sdwa, dpp, dpp8]
MODES = [in_mode(ROUNDED, Mode(way, way)) for way in (UP, DOWN, TOWARD_ZERO)]
MODES += [in_mode(DENORMALS, Mode(denormal_32=way, denormal_wide=way)) for way in (0, FLUSH_INPUTS, FLUSH_RESULTS)]
MODES += [in_mode(re.compile(r"v_(add|mul|fma)_f\d+"), mode) for mode in (Mode(UP, DOWN, 0, 3), Mode(DOWN, 0, 3, 0))]
MODES += [in_mode(re.compile(r"v_(min|max|min3|max3|med3|minmax|maxmin)_f\d+"), Mode(ieee=0))]
MODES += [in_mode(re.compile(r"v_(add|mul|fma)_f16|v_cvt_(f16|pk_fp8|pk_bf8)_f32"), Mode(f16_overflow=1))]


def trials(chip, operation, wide, variant, count):
    """Rows of one text, over `count` cases. The last runs with some lanes off."""
    inputs = cases(operation.sources, count)
    for start in range(0, count, chip.lanes):
        rng = seeded(operation.name, wide, variant and variant.__name__)
        form = Form(chip, operation, wide, inputs[start : start + chip.lanes], rng)
        if start + chip.lanes == count:
            form.exec = partial(chip, seeded(operation.name))
        if variant and not variant(form):
            return
        yield form.row()


def operation_of(chip, name):
    """Before gfx9, the plain 32-bit sums carry. OCP's 8-bit floats have rows of their own."""
    if match := chip.generation < 9 and re.fullmatch("v_(add|sub|subrev)_[iu]32", name):
        return OPERATIONS[f"v_{match[1]}_co_u32"]._replace(name=name)
    return None if chip.target != "gfx942" and re.search("fp8|bf8", name) else OPERATIONS.get(name)


def operations(chip):
    for name, encodings in tried(chip).items():
        operation = operation_of(chip, name)
        if not operation or "vop3p" in encodings:
            continue
        widths = [encoding == "vop3" for encoding in encodings]
        usual = seeded(chip, operation.name).choice(widths)
        count = 384 if len(operation.sources) > 1 or len(operation.sources[0].edges) > 100 else 192
        share = SHARE / 8 if operation.name.startswith("v_cmp") else SHARE
        for wide in widths:
            if wide == usual or sampled(share, chip, operation.name):
                yield from trials(chip, operation, wide, None, count)
            for variant in VARIANTS:
                if sampled(share, chip, operation.name, wide, variant.__name__):
                    yield from trials(chip, operation, wide, variant, 128)
        for variant in MODES:
            if sampled(2 * share, chip, operation.name, variant.__name__):
                yield from trials(chip, operation, usual, variant, count)


def dual_issue(chip):
    """Each opcode in each half. Each half's first source is the other's destination: both read before either writes."""
    halves = [name for name in opcodes(chip.target) if name.startswith("v_dual_")]
    second_only = ("v_dual_add_nc_u32", "v_dual_lshlrev_b32", "v_dual_and_b32")
    firsts = [name for name in halves if name not in second_only]
    for at, second in enumerate(halves if chip.lanes == 32 else []):
        rng, names = seeded(second), (firsts[(at + 5) % len(firsts)], second)
        pair = [OPERATIONS.get(name.replace("_dual", "")) or OPERATIONS["v_dot2acc_f32_f16"] for name in names]
        dots = any("dot" in name for name in names)
        for trial in range(4):
            given = {
                f"v{n}": [rng.choice(F32.edges) if trial < 2 else F32.random(rng) for _ in range(32)]
                for n in (0, 1, 4, 5, 6, 7)
            }
            given |= {"vcc": rng.getrandbits(32), "exec": partial(chip, rng) if trial % 2 else ones(32)}
            texts, expect = [], {}
            for side, (name, operation) in enumerate(zip(names, pair, strict=True)):
                sources = [f"v{4 + side}" if dots else f"v{1 - side}", f"v{6 + side}"][: len(operation.sources)]
                if operation.literal:
                    sources.insert(operation.literal, "0x40490fdb")
                    if operation.literal == 1:
                        sources[2] = f"v{6 + side}"
                texts.append(f"{name} v{side}, {', '.join(sources)}")
                sources += [f"v{side}"] * operation.accumulates + ["vcc"] * (BIT in operation.sources)
                if "dot" in name:
                    operation = DUAL_DOTS[name[-4:].lstrip("_")]
                    for source, t in zip(sources, operation.sources, strict=True):
                        given[source] = [t.random(rng) for _ in range(32)]
                columns = {**given, "0x40490fdb": [0x40490FDB] * 32, "vcc": [given["vcc"] >> n & 1 for n in range(32)]}
                inputs = zip(*(columns[source] for source in sources), strict=True)
                expect[f"v{side}"] = [evaluate(operation, DEFAULT, bits, False, 0)[0] for bits in inputs]
            yield Row(" :: ".join(texts), given, expect=expect)


DUAL_DOTS = {"f16": OPERATIONS["v_dot2acc_f32_f16"]}
DUAL_DOTS["bf16"] = DUAL_DOTS["f16"]._replace(sources=(*OPERATIONS["v_dot2_bf16_bf16"].sources[:2], Tame(8, 23)))


def truth_tables(chip):
    rng = seeded("bitop3")
    for width, table in [(32, 0x96), (32, 0xE8), (32, 0x1B), (32, 0xCA), (32, 0), (16, 0x6C), (16, 0xFE)]:
        old, a, b, c = (words(chip, rng) for _ in range(4))
        outcomes = [
            mask(table >> 4 * field(x, n, 1) + 2 * field(y, n, 1) + field(z, n, 1) & 1 for n in range(width))
            for x, y, z in zip(a, b, c, strict=True)
        ]
        expect = {"v0": [insert(before, 0, width, each) for before, each in zip(old, outcomes, strict=True)]}
        yield Row(f"v_bitop3_b{width} v0, v1, v2, v3 bitop3:{table}", v0=old, v1=a, v2=b, v3=c, expect=expect)


def rows(chip):
    yield from truth_tables(chip)
    yield from operations(chip)
    yield from dual_issue(chip)
